"""Poses that come at a fraction of the camera's rate, late, or rounded."""

import numpy as np
import pytest
from posed_films import FPS, flight

from moving_bg_ros import Detector, FrameError

SPOTS = [(40, 40, 10, 10), (155, 115, 10, 10), (270, 200, 10, 10)]


def errors_m(given):
    """Of some places, against those by each frame's own pose; infinite if there are none."""
    (calibration, frames), both = flight(), (Detector(), Detector())
    both[0].calibration = both[1].calibration = calibration
    errors = []
    for number, frame in enumerate(frames):
        true = both[0].process(frame.image, frame.stamp, frame.pose)
        result = both[1].process(frame.image, frame.stamp, **given(frames, number))
        if true.ground:
            off = np.linalg.norm(result.places_of(SPOTS)[0] - true.places_of(SPOTS)[0], axis=1).max()
            errors.append(np.nan_to_num(off, nan=np.inf))
    return errors


@pytest.mark.parametrize("held", [3, 7])
def test_a_pose_that_is_held_is_carried_forward(held):
    assert max(errors_m(lambda frames, number: {"pose": frames[number // held * held].pose})[held:]) < 0.4


def test_a_pose_that_is_held_once_has_not_jumped():
    assert max(errors_m(lambda frames, number: {"pose": frames[12 if 12 <= number < 16 else number].pose})) < 0.5


def test_a_late_pose_is_carried_forward_from_its_stamp():
    def given(frames, number):
        last = frames[max(number - 2, 0) // 3 * 3]
        return {"pose": last.pose, "pose_stamp": last.stamp}

    errors = errors_m(given)
    assert max(errors) < 1.0 and max(errors[5:]) < 0.3


def test_rounded_places_that_are_held_while_the_angles_go_on_pass():
    def given(frames, number):
        pose = frames[max(number - 1, 0)].pose.copy()
        pose[:3, 3] = frames[number // 3 * 3].pose[:3, 3].round(1)
        return {"pose": pose}

    assert max(errors_m(given)) < 1.5


def test_a_pose_that_is_too_old_is_not_used():
    detector = Detector()
    detector.calibration, frames = flight()
    results = [detector.process(each.image, each.stamp, frames[0].pose, pose_stamp=0.0) for each in frames[:FPS]]
    assert results[6].ground and results[-1].ground is None and "older than the frame" in results[-1].pose_reason
    with pytest.raises(FrameError, match="pose_stamp"):
        detector.process(frames[0].image, None, frames[0].pose, pose_stamp=0.0)
