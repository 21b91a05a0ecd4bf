"""What Nav2 gets."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from moving_bg_ros import Calibration, Detection, Result, State
from moving_bg_ros.core.ground.view import GroundView
from moving_bg_ros.io.messages import MessageBuilder, track_row
from moving_bg_ros.io.results.bag_writer import _typestore
from moving_bg_ros.io.world_messages import WorldMessageBuilder

CONFIG = Path(__file__).parents[2] / "config"
AHEAD = np.array([(0, 0, 1, 0), (-1, 0, 0, 0), (0, -1, 0, 1.0), (0, 0, 0, 1)])
VIEW = GroundView(Calibration(320, 240, 250, 250, 160, 120), AHEAD, 0.0)


def cloud_of(*detections):
    messages = MessageBuilder(_typestore().types.__getitem__)
    header = messages.new("std_msgs/msg/Header", stamp=None, frame_id="optical")
    result = Result(State.OK, np.zeros((240, 320), np.uint8), detections, ground=VIEW)
    cloud = WorldMessageBuilder(messages, "/odom").obstacles(header, result)
    assert cloud.header.frame_id == "odom" and cloud.row_step == cloud.width * cloud.point_step == len(cloud.data)
    return cloud.data.view("<f4").reshape(-1, 3)


def walker(box, x):
    return Detection(box, 1, 1.0, (0, 0), position=(x, 0, 0), size=(0.6, 0.4, 1.7))


def test_a_small_object_in_the_sky_is_no_obstacle():
    assert cloud_of(Detection((0, 0, 9, 9), 1, 1.0, (0, 0))).shape == (0, 3)


def test_the_points_cover_the_footprint_at_a_height_that_both_examples_accept():
    points = cloud_of(walker((150, 85, 20, 85), 5))
    assert [points[:, 1].min(), *points.max(axis=0)[:2]] == pytest.approx([-0.2, 5.3, 0.2], abs=0.01)
    assert 3.8 < points[:, 0].min() < 4.7, "its box may have missed its feet"
    monitor, _, costmap = (yaml.safe_load(path.read_text()) for path in sorted(CONFIG.glob("nav2_*.yaml")))
    source = monitor["collision_monitor"]["ros__parameters"]["movers"]
    layer = costmap["local_costmap"]["local_costmap"]["ros__parameters"]["movers_layer"]["movers"]
    assert source["min_height"] < points[0, 2] < source["max_height"]
    assert layer["min_obstacle_height"] < points[0, 2] < layer["max_obstacle_height"]


def test_someone_too_near_to_show_their_feet_is_marked_nearer_too():
    assert 0.3 < cloud_of(walker((110, 0, 100, 240), 2.4))[:, 0].min() < 1


def test_in_a_world_as_large_as_utm_the_cloud_and_the_tracks_are_exact_to_a_centimetre():
    messages, pose, origin = MessageBuilder(_typestore().types.__getitem__), AHEAD.copy(), (690_123.21, 5_334_567.87, 0)
    pose[:3, 3] += origin
    found = replace(walker((150, 85, 20, 85), 5), position=np.add(origin, (5, 0, 0)))
    result = Result(State.OK, np.zeros((240, 320), np.uint8), (found,), ground=replace(VIEW, world_from_camera=pose))
    header = messages.new("std_msgs/msg/Header", stamp=None, frame_id="optical")
    cloud, tracks = WorldMessageBuilder(messages, "utm").obstacles(header, result), messages.tracks(header, result)
    in_world = cloud.data.view("<f4").reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3]
    assert cloud.header.frame_id == "optical" and np.abs(in_world - result.obstacles).max() < 0.01
    (field,) = (each for each in tracks.fields if each.name == "position_y")
    assert field.datatype == field.FLOAT64 and tracks.point_step == track_row(far_out=True).itemsize
    assert tracks.data[field.offset : field.offset + 8].copy().view("<f8") == pytest.approx(origin[1], abs=0.01, rel=0)
