"""Nav2's own collision monitor, with our config, as the simulated robot's brake."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from std_msgs.msg import Header

from moving_bg_ros import Result
from moving_bg_ros.io.world_messages import WorldMessageBuilder
from moving_bg_ros.ros.outputs import MESSAGES
from tools.nav2_harness import ODOM, Nav2, Speeds, monitor_config
from tools.ros_harness import private_graph

from .driving import Monitor
from .scenes import Robot

_BETWEEN_RUNS_S = 20.0  # so that tf and the monitor have forgotten the last


@contextmanager
def collision_monitor() -> Iterator[Monitor]:
    with private_graph(), Nav2.collision_monitor(monitor_config()) as nav2:
        speeds, clouds = Speeds(nav2), WorldMessageBuilder(MESSAGES, ODOM)
        start_s, driven = 0.0, None

        def allowed(robot: Robot, result: Result, stamp: float) -> float:
            nonlocal start_s, driven
            if robot is not driven:
                start_s, driven = nav2.now_s + _BETWEEN_RUNS_S, robot
                nav2.move(start_s + stamp, robot.place(stamp))
            nav2.move(start_s + robot.t, robot.place(robot.t))
            if result.obstacles is not None:
                nav2.obstacles.publish(clouds.obstacles(Header(stamp=nav2.stamp(start_s + stamp)), result))
            return speeds.allowed(robot.cruise)

        yield allowed
