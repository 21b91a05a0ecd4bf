"""Movers of two pixels, on ground that slides by one pixel a frame."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from moving_bg_ros import Detector
from training.simulator.filming import film
from training.simulator.scenes import SCENES, town

FRAMES = 24


def results_with(places, levels=25, **settings):
    """`places` gives the top left of each dot in a frame."""
    random, detector = np.random.default_rng(0), Detector(**settings)
    ground = cv2.resize(random.uniform(90, 150, (20, 30)), (360, 240), interpolation=cv2.INTER_CUBIC)
    for step in range(FRAMES):
        frame = ground[:, step : step + 320] + random.normal(0, 0.7, (240, 320))
        for x, y in places(step):
            frame[y : y + 2, x : x + 2] += levels
        yield detector.process(frame.round().astype(np.uint8), step / 30)


def crossing(step):
    return [(200 - step, 80 + step)]


@pytest.mark.parametrize("levels", [25, -25])
def test_one_that_crosses_the_ground_is_tracked(levels):
    for step, result in list(enumerate(results_with(crossing, levels)))[8:]:
        (found,), ((x, y),) = result.detections, crossing(step)
        assert found.id == 1 and found.centre == pytest.approx((x + 1, y + 1), abs=1.5)
        assert found.velocity == pytest.approx((0, 30), abs=8)
        assert result.mask[y : y + 2, x : x + 2].any()
        assert result.motion_of([(x, y, 2, 2)])[0] > 0.5 > result.motion_of([(x + 20, y, 2, 2)])[0]


def test_it_is_left_out_under_min_area():
    assert not any(result.detections for result in results_with(crossing, min_area=1e-3))


@pytest.mark.parametrize(
    "places",
    [
        pytest.param(lambda step: [(200 - step, 80)], id="a stone"),
        pytest.param(lambda step: [(200, 80)], id="dust on the lens"),
        pytest.param(lambda step: [(200 - 3 * step // 2, 80)], id="the top of a mast"),
        pytest.param(lambda step: np.random.default_rng(step).integers(20, 220, (10, 2)), id="glints"),
        pytest.param(lambda step: [(200 - step, y + step % 7) for y in range(0, 230, 7)], id="an aliased line"),
    ],
)
def test_dots_that_are_no_movers_are_not_reported(places):
    assert not any(result.detections for result in results_with(places))


@pytest.mark.parametrize("fps", [15, 30])
def test_the_dots_that_crawl_along_a_lanes_dashes_are_not_reported(fps):
    frames, detector = film(replace(SCENES["fly_over"]((320, 240)), world=town()), 30, fps), Detector()
    assert not any(detector.process(frame.image, frame.stamp).detections for frame in frames)
