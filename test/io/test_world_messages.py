"""What Nav2 gets."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from moving_bg_ros import Calibration, Detection, Result, State
from moving_bg_ros.ground import GroundView
from moving_bg_ros.io.messages import MessageBuilder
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


def test_an_object_without_a_place_is_no_obstacle():
    assert cloud_of(Detection((0, 0, 9, 9), 1, 1.0, (0, 0))).shape == (0, 3)


def test_the_points_cover_the_footprint_at_a_height_that_both_examples_accept():
    points = cloud_of(walker((145, 85, 30, 85), 5))
    assert [*points.min(axis=0)[:2], *points.max(axis=0)[:2]] == pytest.approx([4.7, -0.2, 5.3, 0.2])
    monitor, costmap = (yaml.safe_load(path.read_text()) for path in sorted(CONFIG.glob("nav2_*.yaml")))
    source = monitor["collision_monitor"]["ros__parameters"]["movers"]
    layer = costmap["local_costmap"]["local_costmap"]["ros__parameters"]["obstacle_layer"]["movers"]
    assert source["min_height"] < points[0, 2] < source["max_height"]
    assert layer["min_obstacle_height"] < points[0, 2] < layer["max_obstacle_height"]


def test_someone_too_near_to_show_their_feet_is_marked_nearer_too():
    assert 0.3 < cloud_of(walker((110, 0, 100, 240), 2.4))[:, 0].min() < 1
