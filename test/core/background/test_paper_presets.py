"""The papers' models, alone and in the pipeline, on the synthetic fly-over."""

import itertools

import cv2
import numpy as np
import pytest
from films import film, run

from moving_bg_ros import Detector, Settings, State
from moving_bg_ros.core.background.codebook import Codebook
from moving_bg_ros.core.background.gmm import Gmm
from moving_bg_ros.core.background.vibe import Vibe
from moving_bg_ros.core.compiled import Workers
from moving_bg_ros.evaluation.metrics import Counts, box_counts, pixel_counts

PAPER_PRESETS = ["codebook", "dobm_vibe", "dobm_vibe_gray", "dobm_gmm"]
each_model = pytest.mark.parametrize("model_class", [Codebook, Vibe, Gmm])


def follow(model_class, frames, **chosen):
    """A model that is told the true camera motion, and its masks."""
    model, masks = model_class(np.atleast_3d(frames[0].image), Settings(**chosen), Workers(1)), []
    for frame in frames[1:]:
        masks.append(model.foreground(np.atleast_3d(frame.image), np.linalg.inv(frame.homography)))
        model.learn(masks[-1])
    return model, masks


def pixels_of(masks, frames):
    return sum((pixel_counts(mask, frame.mask) for mask, frame in zip(masks, frames, strict=True)), Counts())


@pytest.mark.parametrize("preset", PAPER_PRESETS)
def test_a_preset_finds_the_cars_and_the_cameras_motion(preset):
    frames, results = film("fly_over", 40)[20:], run(Detector(preset), film("fly_over", 40))[20:]
    pixels, boxes = pixels_of([result.mask for result in results], frames), Counts()
    corners = np.array([[(0, 0), (639, 0), (639, 479), (0, 479)]], float)
    for result, frame in zip(results, frames, strict=True):
        boxes += box_counts([each.xywh for each in result.detections], list(frame.boxes.values()))
        found, true = (cv2.perspectiveTransform(corners, each.homography) for each in (result, frame))
        assert np.abs(found - true).max() < 1
    # The cars of the first frame leave ghosts, which the papers' models are slow to forget.
    assert pixels.recall > 0.7 and pixels.precision > 0.3
    assert boxes.recall > 0.6 and boxes.precision > 0.3


@pytest.mark.parametrize("model", ["codebook", "vibe", "gmm"])
@pytest.mark.parametrize("register_to", ["previous", "background"])
@pytest.mark.parametrize("corners", ["shi_tomasi", "fast"])
@pytest.mark.parametrize("fit", ["ransac", "least_squares"])
def test_any_model_works_with_any_registration(model, register_to, corners, fit):
    frames = film("fly_over", 40)[:9]
    results = run(Detector("dobm_vibe", model=model, register_to=register_to, corners=corners, fit=fit), frames)
    pixels = pixel_counts(results[-1].mask, frames[-1].mask)
    assert results[-1].state is State.OK
    assert pixels.recall > 0.5 and pixels.precision > 0.2


@pytest.mark.parametrize("preset", PAPER_PRESETS)
def test_results_are_the_same_on_more_threads_and_after_a_reset(preset):
    frames, threaded = film("slow_zoom", 300, (240, 180))[:120:6], Detector(preset, threads=3)
    run(threaded, frames[5:9])
    threaded.reset()
    results = run(threaded, frames)
    for one, other in zip(run(Detector(preset), frames), results, strict=True):
        assert np.array_equal(one.mask, other.mask) and np.array_equal(one.homography, other.homography)
    assert results[-1].mask.any()


@each_model
@pytest.mark.parametrize("name", ["fly_over", "grey"])
def test_sensitivity_steadily_flags_more(model_class, name):
    flagged = [
        np.count_nonzero(follow(model_class, film(name, 5, (320, 240)), sensitivity=at)[1])
        for at in np.linspace(0, 1, 5)
    ]
    assert all(less < more for less, more in itertools.pairwise(flagged))


@each_model
def test_the_image_shows_the_scene_without_its_movers(model_class):
    frames = film("slow_zoom", 300, (240, 180))[:110]
    image, last = follow(model_class, frames)[0].image(), frames[-1]
    difference = cv2.absdiff(image, last.image).max(axis=2)
    assert image.shape == last.image.shape
    assert np.median(difference[last.mask == 0]) < 10 and np.median(difference[last.mask > 0]) > 30


@each_model
def test_a_dark_line_at_the_frames_edge_is_not_smeared_over_what_comes_into_view(model_class):
    frame = np.full((48, 64, 3), 150, np.uint8)
    frame[:, -1] = frame[-1] = 0
    model = model_class(frame, Settings(), Workers(1))
    for _ in range(30):
        mask = model.foreground(frame, np.array([(1, 0, 0.4), (0, 1, 0.7), (0, 0, 1)]))
        model.learn(mask)
        assert not mask.any()


@each_model
def test_an_object_at_the_frames_edge_is_marked_up_to_the_edge(model_class):
    frame = np.full((16, 16, 1), 50, np.uint8)
    model = model_class(frame.copy(), Settings(), Workers(1))
    frame[:8, :8] = 250
    assert np.array_equal(model.foreground(frame, np.eye(3)) > 0, frame[..., 0] == 250)
