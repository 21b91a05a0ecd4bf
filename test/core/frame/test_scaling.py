import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.core.compiled import Workers
from moving_bg_ros.core.frame.frame import Frame, to_pixels
from moving_bg_ros.core.frame.scaling import Scaling


@pytest.mark.parametrize(("size", "factor"), [((240, 320), 1), ((360, 480), 1.5), ((480, 640), 2), ((1080, 1920), 4)])
def test_usual_sizes(size, factor):
    assert Scaling(*size, 0).factor == factor


@given(st.integers(90, 2160), st.floats(1, 2), st.floats(1, 2))
def test_a_larger_frame_never_gets_much_less_to_work_on(height, aspect, growth):
    smaller, larger = (Scaling(int(height * by), int(height * aspect * by), 0).shape for by in (1, growth))
    assert np.prod(larger) > 0.9 * np.prod(smaller)


@given(st.integers(16, 300), st.integers(16, 300), st.sampled_from([1, 3]), st.integers(1, 90_000), st.integers(1, 3))
def test_a_working_pixel_is_the_mean_of_its_area(height, width, channels, working_pixels, threads):
    frame = np.random.default_rng(0).integers(200, 256, (height, width, channels), np.uint8)
    scaling = Scaling(height, width, working_pixels)

    def shares(count, side):
        covered = (np.arange(side + 1) / scaling.factor - np.arange(count)[:, None]).clip(0, 1)
        return np.diff(covered)

    (rows, columns), shrunk = scaling.shape, scaling.shrink(frame, Workers(threads))
    expected = np.einsum("ry,yxk,cx->rck", shares(rows, height), frame, shares(columns, width), optimize=True)
    assert np.abs(shrunk - expected).max() < 1.5 and abs(np.mean(shrunk - expected)) < 0.3
    assert scaling.boxes_in_input(np.array([(0, 0, columns, rows)])).tolist() == [[0, 0, width, height]]


@pytest.mark.parametrize("channels", [1, 3])
def test_the_colour_planes_lose_nothing(channels):
    pixels = np.random.default_rng(0).integers(0, 256, (19, 27, channels), np.uint8)
    assert np.array_equal(to_pixels(Frame.of(pixels).colour, 19, 27), pixels)
