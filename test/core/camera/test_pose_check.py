"""A robot drives between points in a hall, and its poses go wrong in the ways that real ones do."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from moving_bg_ros import Calibration
from moving_bg_ros.core.camera.pose import Pose
from moving_bg_ros.core.camera.pose_check import JUMP, NOT_OPTICAL, SLIP, PoseCheck
from moving_bg_ros.core.camera.pose_history import PoseHistory
from training.simulator.camera import looking

LENS, FPS = Calibration(320, 240, 250, 250, 160, 120), 20
POINTS = np.random.default_rng(0).uniform((0, -4, -2), (9, 4, 2), (900, 3)).clip((0, -4, 0))
OPTICAL_FROM_BODY = np.array([(0, -1, 0, 0), (0, 0, -1, 0), (1, 0, 0, 0), (0, 0, 0, 1)])


def driving(t, weave=0.3):
    pose, yaw = np.eye(4), weave * math.sin(3 * t)
    pose[:3, 3] = t, 0, 0.6
    pose[:3, :3] = looking(pose[:3, 3], pose[:3, 3] + (math.cos(yaw), math.sin(yaw), -0.2))
    return pose


def pixels(pose):
    seen = (POINTS - pose[:3, 3]) @ pose[:3, :3]
    return seen[:, :2] / np.maximum(seen[:, 2:], 1e-3) * 250 + (160, 120)


def doubts(given, true=driving, seconds=3, fixed=(), key_every=2):
    check, history, said = PoseCheck(), PoseHistory(), []
    for number, t in enumerate(np.arange(seconds * FPS) / FPS):
        since_key, is_key = (number - 1) % key_every + 1, number % key_every == 0
        corners, matches = pixels(true(t)), pixels(true(t - since_key / FPS))
        corners, matches = (np.vstack([each, *fixed]) for each in (corners, matches))
        seen = ((corners > 0) & (corners < (320, 240))).all(axis=1)
        camera = SimpleNamespace(corners=corners[seen], matches=matches[seen], weights=np.ones(seen.sum()))
        pose = history.update(None if (pose := given(t)) is None else Pose(pose, 0.0), np.eye(3), LENS, 1 / FPS)
        check.update(pose, camera, is_key, LENS, 1 / FPS, history.jumped)
        said.append(check.doubt)
    return said


@pytest.mark.parametrize("seed", range(3))
def test_noisy_poses_with_gaps_are_trusted(seed):
    random = np.random.default_rng(seed)

    def noisy(t):
        error = np.eye(4)
        error[:3, :3], error[:3, 3] = cv2.Rodrigues(random.normal(0, 0.004, 3))[0], random.normal(0, 0.01, 3)
        return driving(t) @ error if random.random() > 0.2 else None

    assert not any(doubts(noisy))


def test_a_bonnet_is_no_slipping_wheel():
    def straight(t):
        return driving(2 * t, 0)

    assert not any(doubts(straight, straight, 1, [(x, y) for x in range(10, 320, 6) for y in (215, 225, 235)]))


def test_a_body_frame_is_named_and_stays_doubted_at_rest():
    def stopping(t):
        return driving(min(t, 1))

    assert set(doubts(lambda t: stopping(t) @ OPTICAL_FROM_BODY, stopping)[5:]) == {NOT_OPTICAL}


def test_a_camera_on_its_side_is_doubted_until_it_moves():
    def on_its_side(t):
        return driving(max(t - 1, 0)) @ np.array([(0, -1, 0, 0), (1, 0, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)])

    said = doubts(on_its_side, on_its_side)
    assert set(said[:FPS]) == {NOT_OPTICAL} and not said[-1]


@pytest.mark.parametrize(("lag_s", "words"), [(0.2, "200 ms behind"), (-0.15, "150 ms ahead")])
def test_a_time_offset_is_measured(lag_s, words):
    said = doubts(lambda t: driving(t - lag_s))
    assert all(said[15:]) and words in said[-1]


@pytest.mark.parametrize("turn", [0.0, 0.2])
def test_a_jump_is_named_at_once_and_trust_returns(turn):
    jump = np.eye(4)
    jump[:3, :3], jump[1, 3] = cv2.Rodrigues(np.array([0, 0, turn]))[0], -turn if turn else 0.5
    said = doubts(lambda t: (jump if t >= 1 else np.eye(4)) @ driving(t))
    assert not any(said[:FPS]) and set(said[FPS:]) == {JUMP, ""} and said[FPS] and not said[-1]


def test_a_slipping_wheel_is_named():
    said = doubts(lambda t: driving(t, 0), lambda t: driving(min(t, 1), 0))
    assert not any(said[:FPS]) and set(said[FPS + 15 :]) == {SLIP}
