import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros.io.transforms import MOST_FRAMES, MOST_SAMPLES, TransformBuffer, TransformError, quaternion_of

S, UNTURNED = 10**9, (0, 0, 0, 1)


def yaw(degrees):
    return 0, 0, math.sin(math.radians(degrees) / 2), math.cos(math.radians(degrees) / 2)


@pytest.fixture
def robot():
    buffer = TransformBuffer()
    buffer.add("/base", "/camera", 0, (1, 0, 2), UNTURNED, static=True)
    buffer.add("odom", "base", 21 * S, (4, 0, 0), yaw(-170))
    buffer.add("odom", "base", 20 * S, (2, 0, 0), yaw(170))
    buffer.add("map", "odom", 5 * S, (9, 9, 0), UNTURNED)
    buffer.add("dock", "plug", 0, (0, 0, 0), UNTURNED, static=True)
    return buffer


def test_a_chain_is_interpolated_the_short_way_round_whatever_is_stale_above_it(robot):
    pose = robot.lookup("odom", "camera", 20 * S + S // 2)
    np.testing.assert_allclose(pose[:3], [(-1, 0, 0, 2), (0, -1, 0, 0), (0, 0, 1, 2)], atol=1e-9)
    np.testing.assert_allclose(robot.lookup("camera", "/odom", 20 * S + S // 2) @ pose, np.eye(4), atol=1e-9)


def test_a_stamp_of_zero_means_the_latest(robot):
    assert np.array_equal(robot.lookup("odom", "base", 0), robot.lookup("odom", "base", 21 * S))


@pytest.mark.parametrize(
    ("target", "stamp_s", "words"),
    [
        ("odom", 21.1, "ends 0.100 s before.*late"),
        ("odom", 1000, "different clocks"),
        ("odom", 19, "begins 1.000 s after"),
        ("map", 20, "from 'map' to 'odom' ends"),
        ("odon", 20, "no frame 'odon'; it has base, camera"),
        ("dock", 0, "no chain"),
    ],
)
def test_a_failed_lookup_says_why(robot, target, stamp_s, words):
    with pytest.raises(TransformError, match=words):
        robot.lookup(target, "camera", round(stamp_s * S))


@pytest.mark.parametrize(
    ("child", "x", "rotation"),
    [("odom", 0, UNTURNED), ("", 0, UNTURNED), ("base", math.nan, UNTURNED), ("base", 0, (0,) * 4)],
)
def test_what_tf2_refuses_is_refused_and_changes_nothing(robot, child, x, rotation):
    with pytest.raises(TransformError):
        robot.add("odom", child, 21 * S, (x, 0, 0), rotation)
    assert robot.lookup("odom", "base", 21 * S)[0, 3] == 4


def test_a_loop_ends(robot):
    robot.add("camera", "base", 0, (0, 0, 0), UNTURNED, static=True)
    with pytest.raises(TransformError, match="loop"):
        robot.lookup("odom", "camera", 20 * S)


def test_time_that_starts_again_replaces_the_past(robot):
    robot.add("odom", "base", 2 * S, (7, 0, 0), UNTURNED)
    assert robot.lookup("odom", "camera", 0)[0, 3] == 8


def test_memory_is_bounded(robot):
    for number in range(2 * MOST_SAMPLES):
        robot.add("odom", "base", 30 * S + number, (0, 0, 0), UNTURNED)
        robot.add("odom", f"tag_{number}", 30 * S, (0, 0, 0), UNTURNED)
    assert len(robot._moving) <= MOST_FRAMES and len(robot._moving["base"]) == MOST_SAMPLES
    assert robot.lookup("odom", "camera", 0)[2, 3] == 2


@given(st.tuples(*[st.floats(-4, 4)] * 3))
def test_a_rotation_survives_its_quaternion(vector):
    rotation, buffer = cv2.Rodrigues(np.array(vector))[0], TransformBuffer()
    buffer.add("a", "b", 0, (0, 0, 0), quaternion_of(rotation), static=True)
    np.testing.assert_allclose(buffer.lookup("a", "b", 5)[:3, :3], rotation, atol=1e-9)
