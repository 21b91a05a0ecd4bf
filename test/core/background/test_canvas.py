import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moving_bg_ros.core.background.canvas import Canvas
from moving_bg_ros.core.background.warp import Warp, translation
from moving_bg_ros.core.compiled import Workers

SIZE = (80, 60)
seeded = settings(max_examples=25, deadline=None, derandomize=True)


def random_motion(random, shift):
    motion = np.eye(3)
    motion[:2] = cv2.getRotationMatrix2D((40, 30), random.normal(0, 2), random.normal(1, 0.02))
    motion[2, :2] = random.normal(0, 1e-4, 2)
    return translation(*random.normal(0, shift, 2)) @ motion


def covered(canvas, spans):
    columns = np.arange(canvas.shape[1])
    return (spans[:, :1] <= columns) & (columns < spans[:, 1:])


def mapped(matrix, pixels):
    return cv2.perspectiveTransform(np.argwhere(pixels)[None, :, ::-1].astype(float), matrix)[0]


@seeded
@given(seed=st.integers(0, 2**32), scale=st.sampled_from([1.0, 1.2, 2.0]), shift=st.sampled_from([0.3, 4, 30]))
def test_state_stays_on_its_spot_of_the_scene(seed, scale, shift):
    random, canvas, scene_from_frame = np.random.default_rng(seed), Canvas(SIZE, scale), np.eye(3)
    spots = canvas.add_layers((2,), np.float32)
    for _ in range(30):
        motion = random_motion(random, shift)
        scene_from_frame = scene_from_frame @ motion
        opened = np.logical_or(*(covered(canvas, spans) for spans in canvas.follow(motion)))
        view, known = covered(canvas, canvas.view), covered(canvas, canvas.known)
        scene_from_canvas = scene_from_frame @ np.linalg.inv(canvas.from_frame)
        if opened.any():
            spots.array[:, opened] = mapped(scene_from_canvas, opened).T
        assert not (view & ~known).any() and not (opened & ~view).any()
        assert not (view[[0, -1]].any() or view[:, [0, -1]].any())
        assert view.sum() > 0.6 * SIZE[0] * SIZE[1]
        assert np.abs(spots.array[:, known].T - mapped(scene_from_canvas, known)).max() < 3


@pytest.mark.parametrize(("scale", "remembers"), [(1.0, False), (1.2, True)])
def test_a_larger_canvas_remembers_what_has_just_left_the_view(scale, remembers):
    canvas = Canvas(SIZE, scale)
    canvas.follow(np.eye(3))
    canvas.follow(translation(5, 0))
    opened = sum(covered(canvas, spans).sum() for spans in canvas.follow(translation(-5, 0)))
    assert opened == (0 if remembers else 5 * covered(canvas, canvas.view).any(axis=1).sum())


def test_a_pan_of_any_length_loses_nothing_to_resampling():
    canvas, travelled = Canvas(SIZE, 1.2), np.zeros(2)
    spots = canvas.add_layers((2,), np.float32)
    for step in [(0, 0)] + [(1.3, -2.6)] * 100 + [(-3.1, 7.7)] * 50:
        travelled += step
        opened = np.logical_or(*(covered(canvas, spans) for spans in canvas.follow(translation(*step))))
        scene_from_canvas = translation(*travelled) @ np.linalg.inv(canvas.from_frame)
        spots.array[:, opened] = mapped(scene_from_canvas, opened).T
    view = covered(canvas, canvas.view)
    np.testing.assert_allclose(spots.array[:, view].T, mapped(scene_from_canvas, view), atol=1e-3)


@pytest.mark.parametrize(
    "motion",
    [translation(1e9, 0), np.diag([1e-3, 1e-3, 1]), np.zeros((3, 3)), [(1, 0, 0), (0, 1, 0), (-0.03, 0, 1)]],
    ids=["far", "zoomed", "singular", "past the horizon"],
)
def test_a_wild_motion_leaves_the_whole_frame_in_view(motion):
    canvas = Canvas(SIZE, 1.2)
    canvas.add_layers((), np.uint8)
    canvas.follow(np.eye(3))
    before = canvas.view
    canvas.follow(np.array(motion, float))
    assert np.array_equal(canvas.view, before)


@seeded
@given(seed=st.integers(0, 2**32), channels=st.sampled_from([1, 3]))
def test_warps_equal_plain_interpolation(seed, channels):
    random = np.random.default_rng(seed)
    image, motion = random.integers(0, 256, (60, 80, channels), np.uint8), random_motion(random, 5)
    x, y = np.moveaxis(mapped(motion, np.ones((50, 90))).reshape(50, 90, 2).clip(0, (79 - 1e-9, 59 - 1e-9)), -1, 0)
    left, top, across, down = x.astype(int), y.astype(int), x[..., None] % 1, y[..., None] % 1
    upper, lower = ((1 - across) * image[row, left] + across * image[row, left + 1] for row in (top, top + 1))
    expected = np.moveaxis((1 - down) * upper + down * lower, -1, 0)

    warp, box, inside = Warp(Workers(2)), (3, 2, 90, 47), np.s_[..., 2:47, 3:]
    from_image, from_planes = np.zeros((2, channels, 50, 90), np.uint8)
    nearest = np.zeros((50, 90), np.uint8)
    warp.image(image, motion, from_image, box)
    warp.planes(np.moveaxis(image, -1, 0).copy(), motion, from_planes, box)
    warp.mask(image[..., 0], motion, nearest, box)
    assert np.abs(from_image - expected)[inside].max() <= 4.5  # Positions are good to 1/128 of a pixel.
    assert np.array_equal(from_image, from_planes)
    assert not from_image[:, :2].any() and not from_image[..., :3].any()
    assert (nearest == image[np.rint(y).astype(int), np.rint(x).astype(int), 0])[inside].mean() > 0.999
