"""Poses from tf, from `pose` and from `fix`."""

import cmath
import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from moving_bg_ros.io.earth import Earth
from moving_bg_ros.io.tf_poses import TfPoses, tf_namespaces

START_S, HOME = 100, Earth(47.4, 8.5)


def header(t, frame):
    return Fields(stamp=Fields(sec=START_S, nanosec=round(t * 1e9)), frame_id=frame)


def at(t):
    return START_S * 10**9 + round(t * 1e9)


def parts(x, y=0.0, z=0.0):
    return Fields(x=x, y=y, z=z), Fields(x=0, y=0, z=0, w=1)


def tf(t, parent, child, *place):
    translation, rotation = parts(*place)
    link = Fields(translation=translation, rotation=rotation)
    return Fields(transforms=[Fields(header=header(t, parent), child_frame_id=child, transform=link)])


def pose(t, *place, frame="map"):
    position, orientation = parts(*place)
    return Fields(header=header(t, frame), pose=Fields(position=position, orientation=orientation))


def fix(t, east_north, status=0, error_m=0.0):
    ((latitude, longitude),) = HOME.degrees([(east_north.real, east_north.imag)])
    place = {"latitude": latitude, "longitude": longitude, "altitude": 450.0}
    return Fields(
        header=header(t, "base_link"), status=Fields(status=status), position_covariance=[error_m**2], **place
    )


def mounted(*arguments, body="base_link", **named):
    poses = TfPoses(*arguments, **named)
    poses.add(tf(0, body, "optical", 0.5), static=True)
    return poses


@pytest.mark.parametrize(
    ("world", "body", "odometry"), [("map", "base_link", False), ("", "uav1/base_link", False), ("", "frame", True)]
)
def test_the_mounting_is_the_only_tf_that_a_pose_needs(world, body, odometry):
    poses = mounted(world, pose_topic="/pose", body=body)
    for message in (pose(0, 2, 0, 30), pose(0.2, 4, 0, 30)):
        poses.add_pose(Fields(header=message.header, child_frame_id=body, pose=message) if odometry else message)
    found = poses.find("optical", at(0.1))
    assert found.world_from_camera[:3, 3] == pytest.approx((3.5, 0, 30)) and (found.frame, found.stamp) == ("map", None)


def test_a_pose_changes_nothing_where_tf_reaches_the_world():
    poses = mounted("map")
    poses.add(tf(0, "map", "base_link", 1), static=False)
    poses.add_pose(pose(0.1, 50))
    assert poses.find("optical", at(0.1)).world_from_camera[0, 3] == 1.5


@pytest.mark.parametrize(
    ("poses", "message", "words"),
    [
        (mounted("map", pose_topic="/p"), None, "no pose has come on /p"),
        (mounted("odom"), pose(0, 1), "poses are in 'map', and tf does not join that to 'odom'"),
        (mounted("map", body="camera_link"), pose(0, 1), "of 'base_link', and tf does not join that to 'optical'"),
        (mounted("map"), pose(-0.6, 1), "ends 0.600 s before"),
    ],
)
def test_a_pose_that_cannot_be_used_says_why(poses, message, words):
    if message:
        poses.add_pose(message)
    assert words in poses.find("optical", at(0)).missing


def test_a_slow_link_gives_the_whole_chain_at_its_newest_stamp():
    poses = TfPoses("odom")
    for t in (0, 0.2):
        poses.add(tf(t, "base_link", "optical", 0, 0, -t), static=False)
    for t in (0, 0.25):
        poses.add(tf(t, "odom", "base_link", 10 * t), static=False)
    found = poses.find("optical", at(0.3))
    assert found.world_from_camera[:3, 3] == pytest.approx((2, 0, -0.2))
    assert (found.stamp, found.lag_s) == pytest.approx((START_S + 0.2, 0.2))


def test_each_link_comes_from_the_innermost_namespace_that_has_it():
    assert tf_namespaces("/r1/cam/image", "/r1/left/moving_bg") == ["/r1/cam", "/r1/left", "/r1", ""]
    poses = TfPoses("odom")
    poses.add(tf(0, "base_link", "optical", 0.5), static=True, rank=1)
    for t, x, rank in ((0.1, 70, 1), (0, 1, 0), (0.2, 3, 0), (0.1, 70, 1)):
        poses.add(tf(t, "odom", "base_link", x), static=False, rank=rank)
    assert poses.find("optical", at(0.1)).world_from_camera[0, 3] == pytest.approx(2.5)


def errors_m(poses, heading_deg, speed, by_tf, noise_m=0.0):
    """For each fix of a minute's travel, of a point 20 m ahead of the body. NaN while there is no place."""
    turn, rng, wander, errors = cmath.rect(1, -math.radians(heading_deg)), np.random.default_rng(0), 0j, []
    for t in np.arange(0, 60, 0.5):
        x, wander = speed * t, 0.99 * wander + 0.14 * noise_m * complex(*rng.normal(size=2))
        poses.add(tf(t, "odom", "base_link", x), static=False) if by_tf else poses.add_pose(pose(t, x))
        poses.add_fix(fix(t, x * turn + wander, error_m=noise_m))
        found = poses.find("optical", at(t))
        assert bool(found.earth) != bool(found.earth_missing)
        place = HOME.points(found.earth.degrees([(x + 20, 0)]))[0] if found.earth else (math.nan, 0)
        errors.append(abs(complex(*place) - wander - (x + 20) * turn))
    return np.array(errors)


@pytest.mark.parametrize("speed", [0, 10])
def test_an_autopilots_world_is_on_the_earth_from_the_first_fix(speed):
    assert errors_m(mounted("map"), 0, speed, by_tf=False).max() < 0.05


@pytest.mark.parametrize("heading_deg", [0, 30, -140])
@pytest.mark.parametrize(("noise_m", "tolerance_m"), [(0, 0.05), (1.5, 5)])
def test_odometry_is_on_the_earth_only_once_its_track_has_shown_north(heading_deg, noise_m, tolerance_m):
    errors = errors_m(mounted("odom", fix_topic="/fix"), heading_deg, 1.5, True, noise_m)
    assert np.isnan(errors[:3]).all() and np.isfinite(errors[60:]).all() and np.nanmax(errors) < tolerance_m


def test_a_world_that_was_taken_to_point_north_is_turned_by_its_track():
    assert errors_m(mounted("map"), 90, 2, by_tf=False)[4:].max() < 0.05


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (None, "no fix has come on /f"),
        (fix(0, 0j, status=-1), "no fix"),
        (fix(70, 0j), "70.0 s after"),
        (fix(-70, 0j), "clocks"),
    ],
)
def test_a_fix_that_cannot_be_used_says_why(message, words):
    poses = mounted("map", fix_topic="/f")
    poses.add_pose(pose(0, 1))
    if message:
        poses.add_fix(message)
    found = poses.find("optical", at(0))
    assert found.earth is None and words in found.earth_missing and not found.missing
