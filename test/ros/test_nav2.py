"""Our configs, in Nav2's own collision monitor and costmap. These are skipped where Nav2 is not installed."""

import math
import os

import numpy as np
import pytest
import yaml
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header

from moving_bg_ros.io.world_messages import POINT
from moving_bg_ros.ros.outputs import MESSAGES
from tools.nav2_harness import BASE, CONFIG, ODOM, Nav2, Speeds, monitor_config, program

IS_HUMBLE = os.environ.get("ROS_DISTRO") == "humble"
PLACE = np.array([40.0, -7.0, -1.5])  # far from the origin, and down a ramp
LETHAL = 100


def installed(package, name):
    try:
        return program(package, name)
    except LookupError:
        pytest.skip(f"needs {package}")


def show(nav2, *offsets, after_s=0.1):
    """A cloud with a walker at each of these places, from the robot."""
    nav2.move(nav2.now_s + after_s, PLACE)
    body = np.mgrid[-0.2:0.21:0.05, -0.2:0.21:0.05, 0.25:1].reshape(3, -1).T
    points = np.reshape([PLACE + (*each, 0) + body for each in offsets], (-1, 3))
    header = Header(stamp=nav2.stamp(nav2.now_s), frame_id=ODOM)
    nav2.obstacles.publish(MESSAGES.cloud(header, points.astype("<f4").ravel().view(POINT), is_dense=True))


def test_the_monitor_slows_stops_and_does_not_drive_on_blind(graph):
    installed("nav2_collision_monitor", "collision_monitor")
    with Nav2.collision_monitor(monitor_config()) as nav2:
        speeds = Speeds(nav2)
        for offsets, wanted in ([], 1.0), ([(2.5, 0)], 0.4), ([], 1.0), ([(1.2, 0)], 0.0):
            show(nav2, *offsets)
            assert speeds.allowed(1.0) == pytest.approx(wanted)
        nav2.move(nav2.now_s + 3, PLACE)
        assert speeds.allowed(1.0) == 0, "blindness must not lift a stop"
        show(nav2)
        nav2.move(nav2.now_s + 0.4, PLACE)
        assert speeds.allowed(1.0) == (1 if IS_HUMBLE else 0)  # There, the costmap halts the controller.


@pytest.mark.skipif(IS_HUMBLE, reason="Humble's monitor for movers takes no laser")
def test_a_lasers_walls_do_not_set_off_our_zones(graph):
    installed("nav2_collision_monitor", "collision_monitor")
    config = monitor_config() | {"scan": {"type": "scan", "topic": "scan"}, "observation_sources": ["scan", "movers"]}
    with Nav2.collision_monitor(config) as nav2:
        laser, speeds = nav2.create_publisher(LaserScan, "scan", 1), Speeds(nav2)
        show(nav2)
        header = Header(stamp=nav2.stamp(nav2.now_s), frame_id=BASE)
        laser.publish(LaserScan(header=header, angle_increment=math.radians(1), range_max=9.0, ranges=[0.7] * 360))
        assert speeds.allowed(1.0) == 1


def test_the_costmap_keeps_no_trail_and_nothing_of_a_dead_detector(graph):
    path = installed("nav2_costmap_2d", "nav2_costmap_2d")
    config = yaml.safe_load((CONFIG / "nav2_obstacle_layer.yaml").read_text())["local_costmap"]["local_costmap"]
    often = {"always_send_full_costmap": True, "update_frequency": 20.0, "publish_frequency": 100.0}
    with Nav2(path, config["ros__parameters"] | often) as nav2:
        nav2.until(lambda: "/costmap" in dict(nav2.get_topic_names_and_types()))
        nav2.listen(OccupancyGrid, "/costmap")

        def marked_after(*offsets, cloud=True):
            """The y of the marked cells, from the robot."""
            nav2.heard["/costmap"].clear()
            show(nav2, *offsets) if cloud else nav2.move(nav2.now_s + 0.1, PLACE)
            while not nav2.wait(lambda: len(nav2.heard["/costmap"]) > 1, 0.1):  # It publishes as its clock goes on.
                nav2.child.alive()
                nav2.move(nav2.now_s + 0.011, PLACE)
            grid = nav2.heard["/costmap"][-1]
            rows = np.flatnonzero(np.array(grid.data) == LETHAL) // grid.info.width
            return grid.info.origin.position.y + (rows + 0.5) * grid.info.resolution - PLACE[1]

        for y in np.arange(-1.5, 1.6, 0.15):
            marked = marked_after((3, y))
        assert marked.max() == pytest.approx(1.7, abs=0.06) and marked.min() > 0.7
        assert [len(marked_after(cloud=False)) for _ in range(5)][-1] == 0
