"""With a calibration that is not the picture's, the places are right, or there are none and the reason names it."""

import functools
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import room

from moving_bg_ros import Calibration, Detector
from moving_bg_ros.evaluation.fly_over import fly_over

SIZE, FPS = (320, 240), 15


@functools.cache
def frames():
    return list(fly_over(110, SIZE))[::2]


def lens():
    return frames()[0].calibration


def flown(calibration, picture=lambda t, image: image, count=None):
    """`calibration` is one, or a function of the time."""
    detector, results = Detector(), []
    for frame in frames()[:count]:
        detector.calibration = calibration(frame.stamp) if callable(calibration) else calibration
        results.append(detector.process(picture(frame.stamp, frame.image), frame.stamp, frame.pose))
    return results


def zoomed(image, times):
    return cv2.warpAffine(image, cv2.getRotationMatrix2D((lens().cx, lens().cy), 0, times), SIZE, flags=cv2.INTER_CUBIC)


def focal_errors(results, zoom):
    pairs = zip(frames(), results, strict=False)
    return [abs(r.ground.calibration.fx / lens().fx / zoom(f.stamp) - 1) for f, r in pairs if r.ground]


def test_a_k_that_was_measured_on_binned_images_is_taken_for_those():
    plain, binned = (flown(each, count=8)[-1] for each in (lens(), replace(lens(), width=1280, height=960)))
    assert plain.ground and plain.detections and binned.detections == plain.detections


@pytest.mark.parametrize(
    "wrong",
    [
        Calibration(320, 240, 576, 576, 319.5, 239.5),  # K of the whole sensor
        Calibration(1280, 960, 576, 576, 319.5, 239.5),  # and of a third size
        Calibration(320, 240, 288, 288, 213, 120),  # of a wider mode
        Calibration(320, 180, 288, 288, 160, 90),
        Calibration(240, 320, 288, 288, 120, 160),  # The image was turned.
    ],
)
def test_a_calibration_of_another_size_or_shape_gives_no_places(wrong):
    last = flown(wrong, count=6)[-1]
    assert last.detections and last.ground is None and last.calibration is None and "calibration" in last.pose_reason


@pytest.mark.parametrize(
    ("k", "words"),
    [
        ((4.5, 4.5, 160, 120), "in pixels"),
        ((0.9, 1.2, 0.5, 0.5), "in pixels"),
        ((288, 288, 0, 0), "corner"),
        ((288, 288, 120, 160), "swapped"),
    ],
)
def test_a_calibration_that_no_camera_has_gives_no_places(k, words):
    last = flown(Calibration(*SIZE, *k), count=6)[-1]
    assert last.ground is None and "calibration" in last.pose_reason and words in last.pose_reason


@pytest.mark.parametrize(
    "right",
    [
        Calibration(1920, 1088, 1400, 1400, 1010, 500),
        Calibration(1280, 720, 900, 900, 1270, 715, cropped=True),
        Calibration(1280, 720, 900, 900, 640, 120),  # without its sky
    ],
)
def test_usual_and_cropped_lenses_fit(right):
    assert right.fitted_to(640, 360) == right.scaled_to(640, 360)


ZOOMS = {
    "none": lambda t: 1.0,
    "fast": lambda t: np.clip(math.exp(t - 0.7), 1, 2.5),
    "slow": lambda t: math.exp(0.08 * t),
    "in and out": lambda t: math.exp(max(0.6 - 0.6 * abs(t - 1.5), 0)),
    "at once": lambda t: 1.0 if t < 1 else 2.0,
}


@pytest.mark.parametrize("name", ZOOMS)
def test_a_zoom_is_followed(name):
    errors = focal_errors(flown(lens(), lambda t, image: zoomed(image, ZOOMS[name](t))), ZOOMS[name])
    assert len(errors) > 0.85 * len(frames()) and max(errors) < 0.07 and errors[-1] < 0.03


@pytest.mark.parametrize(("later_s", "times"), [(10, 1.6), (-10, 1)])
def test_a_standing_robots_zoom_is_followed_and_outlasts_a_gap_but_not_a_new_start(later_s, times):
    detector, focals = Detector(), []
    detector.calibration = room.LENS
    for number, t in enumerate(np.arange(20) / room.FPS):
        zoom = cv2.getRotationMatrix2D((room.LENS.cx, room.LENS.cy), 0, np.clip(math.exp(0.6 * (t - 0.3)), 1, 1.6))
        image = cv2.warpAffine(room.view(room.pose_at(), (), number)[0], zoom, (240, 180))
        pose = room.pose_at(0.002 * math.sin(2 * number))  # as a filter's wanders
        focals.append(detector.process(image, t + later_s * (number > 16), pose).calibration.fx / room.LENS.fx)
    assert (focals[16], focals[-1]) == pytest.approx((1.6, times), rel=0.05)


@pytest.mark.parametrize(("every_s", "late_s"), [(1e-6, 0), (1, 0), (1e-6, 0.3)])
def test_a_zoom_that_the_calibration_follows_is_not_counted_twice(every_s, late_s):
    zoom = ZOOMS["fast"]
    told = lambda t: lens().zoomed(zoom(t // every_s * every_s - late_s))  # noqa: E731
    results = flown(told, lambda t, image: zoomed(image, zoom(t)))
    assert results[-1].ground and focal_errors(results, zoom)[-1] < 0.01
    assert all(each.ground or "calibration" in each.pose_reason for each in results[6:])


@pytest.mark.parametrize("times", [0.5, 2])
def test_a_wrong_focal_length_is_named_once_the_drone_has_travelled(times):
    results = flown(lens().zoomed(times))
    assert all(each.ground is None and "focal length" in each.pose_reason for each in results[2 * FPS :])


def test_an_image_that_is_upside_down_is_named():
    results = flown(lens(), lambda t, image: image[::-1, ::-1], 2 * FPS)
    assert all(each.ground is None and "calibration" in each.pose_reason for each in results[FPS:])


@pytest.mark.parametrize(
    ("robot_m_s", "stop_s", "walker_m_s"), [(0, 0, 0.8), (0.05, 9, 0.8), (0.05, 1.9, 0.8), (0.8, 9, 0)]
)
def test_what_comes_close_to_a_robot_is_no_zoom(robot_m_s, stop_s, walker_m_s):
    detector = Detector()
    detector.calibration = room.LENS
    for number, t in enumerate(np.arange(24) / room.FPS):
        pose = room.pose_at(robot_m_s * min(t, stop_s))
        abreast = [room.Person(2.4 - walker_m_s * t, y) for y in (-0.5, 0, 0.5)]
        result = detector.process(room.view(pose, abreast, number)[0], t, pose)
        assert result.calibration == room.LENS
