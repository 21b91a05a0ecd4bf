"""The same simulated footage, as other cameras would deliver it."""

import functools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from films import film, run
from measuring import SIZE

from benchmarks.simulated import false_alarms_of
from moving_bg_ros import Detector, State
from moving_bg_ros.evaluation.metrics import Counts, box_counts
from training.simulator import filming
from training.simulator.fixtures import KINDS
from training.simulator.scenes import SCENES, town
from training.simulator.sensor import Sensor


def seen_through(change, frames=20, every=1):
    random = np.random.default_rng(0)
    clip = film("fly_over", 40, SIZE)[::every][:frames]
    return [replace(each, image=np.uint8(change(each.image, random).clip(0, 255))) for each in clip]


def counts(frames, results, scale=1.0):
    total = Counts()
    for frame, result in list(zip(frames, results, strict=True))[5:]:
        total += box_counts([np.divide(each.xywh, scale) for each in result.detections], list(frame.boxes.values()))
    return total


@functools.cache
def plain_f():
    frames = seen_through(lambda image, _: image)
    return counts(frames, run(Detector(), frames)).f


def banded(image, random):
    return image * (1 + 0.08 * np.sin(np.linspace(0, 19, len(image)) + random.uniform(0, 7)))[:, None, None]


CHANGES = {
    "dim": lambda image, _: image / 4,
    "hazy": lambda image, _: image * 0.3 + 120,
    "noisy": lambda image, random: image + random.normal(0, 4, image.shape),
    "flickering": banded,
}


@pytest.mark.parametrize("name", CHANGES)
def test_poor_light_keeps_most_of_the_score(name):
    frames = seen_through(CHANGES[name])
    results = run(Detector(), frames)
    assert counts(frames, results).f > 0.85 * plain_f() and results[-1].state is State.OK


@pytest.mark.parametrize("scale", [1.01, 1.3, 1.5, 2.2])
def test_any_size_keeps_most_of_the_score(scale):
    frames = seen_through(lambda image, _: cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))
    assert counts(frames, run(Detector(), frames), scale).f > 0.85 * plain_f()


@pytest.mark.parametrize("change", ["upside_down", "reversed", "half_rate"])
def test_no_direction_or_rate_is_favoured(change):
    frames = seen_through(lambda image, _: image, every=1 + (change == "half_rate"))
    if change == "upside_down":
        frames = [replace(each, image=each.image[::-1, ::-1], fine_ids=each.fine_ids[::-1, ::-1]) for each in frames]
    elif change == "reversed":
        frames = [replace(each, stamp=1 - each.stamp) for each in frames[::-1]]
    assert counts(frames, run(Detector(), frames)).f > 0.85 * plain_f()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_what_is_fixed_to_the_camera_is_no_object_and_does_not_hold_the_fit_back(kind, seed):
    shoot = replace(SCENES["fly_over"](SIZE), world=town(), sensor=Sensor(fixture=kind), seed=seed)
    frames = filming.film(shoot, 20, 15)
    results = run(Detector(), frames)
    assert np.mean([len(result.detections) for result in results[5:]]) <= 0.15 and results[-1].state is State.OK
    found, true = (
        cv2.perspectiveTransform(np.array([[(160.0, 120)]]), each[-1].homography) for each in (results, frames)
    )
    assert np.abs(found - true).max() < 0.15


@pytest.mark.parametrize(
    ("change", "word"),
    [
        (lambda image, random: image * 0.1 + 20 + random.normal(0, 2, image.shape), "dark"),
        (lambda image, random: image * 0.15 + 150 + random.normal(0, 4, image.shape), "flat"),
        (lambda image, _: cv2.GaussianBlur(image, (0, 0), 5), "blurred"),
        (lambda image, _: cv2.blur(image, (31, 1)), "blurred"),
    ],
)
def test_a_picture_that_would_hide_a_car_is_not_ok(change, word):
    for result in run(Detector(), seen_through(change, 9))[5:]:
        assert result.state is State.DEGRADED and word in result.reason


def test_snow_is_no_object_and_the_state_says_that_it_falls():
    frames = filming.film(replace(SCENES["fly_over"]((640, 480)), sensor=Sensor(snow=True), seed=1), 45, 30)
    results = run(Detector(), frames)
    assert counts(frames, results).precision > 0.9 and counts(frames, results).recall > 0.7
    assert all(result.state is State.DEGRADED and "snow" in result.reason for result in results[30:])


def test_vibration_keeps_most_of_the_score():
    frames = filming.film(replace(SCENES["fly_over"](SIZE), sensor=Sensor(vibration_px=1)), 20, 30)
    assert counts(frames, run(Detector(), frames)).f > 0.85 * plain_f()


def test_confidence_does_not_spread_over_a_roads_dashes():
    assert false_alarms_of("", seed=6) < 0.5
