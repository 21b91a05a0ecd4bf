"""Nav2's own programs, with our configs, on a simulated clock. The closed-loop benchmark and the tests use this."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import yaml
from ament_index_python import get_package_prefix
from geometry_msgs.msg import PolygonStamped, Twist, Vector3
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from moving_bg_ros.io.tf_poses import TF_MESSAGE
from moving_bg_ros.ros.camera_node import tf_message
from moving_bg_ros.ros.outputs import message_class

from .ros_harness import Child, Client

CONFIG = Path(__file__).parents[1] / "config"
ODOM, BASE = "odom", "base_footprint"
_PATIENCE_S = 30.0


def program(package: str, name: str) -> Path:
    """Raises LookupError if it is not installed."""
    if not os.environ.get("AMENT_PREFIX_PATH"):
        raise LookupError("no ROS 2 is sourced")
    return Path(get_package_prefix(package), "lib", package, name)


def monitor_config() -> dict[str, Any]:
    name = f"nav2_collision_monitor{'_humble' * (os.environ.get('ROS_DISTRO') == 'humble')}.yaml"
    return dict(yaml.safe_load((CONFIG / name).read_text())["collision_monitor"]["ros__parameters"])


class Nav2(Client):
    """One of Nav2's lifecycle nodes, and the robot that it believes in."""

    def __init__(self, path: Path, parameters: dict[str, Any]) -> None:
        super().__init__("robot")
        self.parameters, self.now_s = parameters, 1000.0
        self._file = NamedTemporaryFile("w", suffix=".yaml")  # noqa: SIM115 - closed in __exit__
        ours = {"use_sim_time": True, "bond_heartbeat_period": 0.0}
        yaml.safe_dump({"/**": {"ros__parameters": parameters | ours}}, self._file)
        self._file.flush()
        self.child = Child("--ros-args", "-r", "__node:=nav2", "--params-file", self._file.name, program=path)
        self._ticks = self.create_publisher(Clock, "/clock", 10)
        self._tf = self.create_publisher(message_class(TF_MESSAGE), "/tf", 100)
        self.obstacles = self.create_publisher(PointCloud2, "/moving_bg/obstacles", 10)

    @classmethod
    def collision_monitor(cls, config: dict[str, Any]) -> Nav2:
        """It answers every command, and shows its first zone, whose stamp tells what time it has got to."""
        zone = config["polygons"][0]
        shown = {zone: config[zone] | {"visualize": True, "polygon_pub_topic": "zone"}}
        answers = {"stop_pub_timeout": 1e6, "enable_stamped_cmd_vel": False}
        return cls(program("nav2_collision_monitor", "collision_monitor"), config | shown | answers)

    def __enter__(self) -> Nav2:
        try:
            self._change(Transition.TRANSITION_CONFIGURE)
            self.connect(self._ticks, self._tf)
            self.move(self.now_s, (0, 0, 0))
            self._change(Transition.TRANSITION_ACTIVATE)
            self.connect(self.obstacles)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.child.__exit__()
        self._file.close()
        super().__exit__()

    def connect(self, *publishers: Any) -> None:
        self.until(lambda: all(each.get_subscription_count() for each in publishers))
        self.pause(0.5)  # Each end of a match learns of it by itself.

    def move(self, now_s: float, place: Sequence[float]) -> None:
        self.now_s, pose = now_s, np.eye(4)
        pose[:3, 3] = place
        self._tf.publish(tf_message(Header(stamp=self.stamp(now_s), frame_id=ODOM), BASE, pose))
        self.tick()

    def tick(self) -> None:
        self._ticks.publish(Clock(clock=self.stamp(self.now_s)))

    def until(self, condition: Any) -> None:
        if not self.wait(lambda: self.child.alive() and condition(), _PATIENCE_S):
            raise TimeoutError(f"Nav2 did not answer:\n{self.child.log}")

    @staticmethod
    def stamp(seconds: float) -> Any:
        return Time(nanoseconds=round(seconds * 1e9)).to_msg()

    def _change(self, transition: int) -> None:
        if not self.call(ChangeState, "/nav2/change_state", _PATIENCE_S, transition=Transition(id=transition)).success:
            raise ChildProcessError(self.child.log)


class Speeds:
    """Asks the collision monitor, in lock step, so that the answer does not depend on the machine's load."""

    def __init__(self, nav2: Nav2) -> None:
        self._nav2, out = nav2, nav2.parameters["cmd_vel_out_topic"]
        self._commands = nav2.create_publisher(Twist, nav2.parameters["cmd_vel_in_topic"], 1)
        nav2.listen(Twist, out)
        nav2.listen(PolygonStamped, "zone")
        self._answers, self._zones = nav2.heard[out], nav2.heard["zone"]
        nav2.connect(self._commands)

    def allowed(self, speed: float) -> float:
        """It asks until the monitor's clock is right, and once more, by when that has taken the cloud too."""
        while self._ask(speed)[1] != self._nav2.stamp(self._nav2.now_s):
            self._nav2.tick()
        return self._ask(speed)[0]

    def _ask(self, speed: float) -> tuple[float, Any]:
        self._commands.publish(Twist(linear=Vector3(x=speed)))
        self._nav2.until(lambda: self._answers and self._zones)
        return self._answers.popleft().linear.x, self._zones.popleft().header.stamp
