import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.core.compiled import Workers
from moving_bg_ros.core.frame.frame import Frame, to_pixels
from moving_bg_ros.core.frame.scaling import Scaling


@pytest.mark.parametrize(("size", "factor"), [((240, 320), 1), ((480, 640), 2), ((1080, 1920), 4), ((4320, 7680), 14)])
def test_usual_sizes(size, factor):
    assert Scaling(*size, 0).factor == factor


@given(st.integers(16, 300), st.integers(16, 300), st.sampled_from([1, 3]), st.integers(1, 90_000), st.integers(1, 3))
def test_a_working_pixel_is_its_blocks_mean(height, width, channels, working_pixels, threads):
    frame = np.random.default_rng(0).integers(100, 256, (height, width, channels), np.uint8)
    scaling = Scaling(height, width, working_pixels)
    (rows, columns), factor = scaling.shape, scaling.factor
    blocks = frame[: rows * factor, : columns * factor].reshape(rows, factor, columns, factor, channels)
    assert np.abs(scaling.shrink(frame, Workers(threads)) - blocks.mean(axis=(1, 3))).max() <= 0.501
    assert scaling.box_in_input(0, 0, columns, rows) == (0, 0, width, height)


@pytest.mark.parametrize("channels", [1, 3])
def test_the_colour_planes_lose_nothing(channels):
    pixels = np.random.default_rng(0).integers(0, 256, (19, 27, channels), np.uint8)
    assert np.array_equal(to_pixels(Frame.of(pixels).colour, 19, 27), pixels)
