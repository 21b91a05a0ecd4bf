"""The launch files, under `ros2 launch`. These run under `colcon test`."""

import os
import shutil

import pytest
from geometry_msgs.msg import Twist
from rclpy.serialization import serialize_message
from rclpy.time import Time
from rig import PATIENCE_S, expected, stream
from vision_msgs.msg import Detection2DArray

from tools.ros_harness import START_TIMEOUT_S, Child, Client

pytest.importorskip("launch_ros", reason="needs a ROS install's launch_ros")  # Our own folder imports as `launch`.


@pytest.fixture(autouse=True)
def built_package(graph):
    from ament_index_python import get_packages_with_prefixes

    if "moving_bg_ros" not in get_packages_with_prefixes():
        pytest.skip("needs this package built with colcon, and sourced")


@pytest.fixture
def bag(tmp_path):
    rosbag2 = pytest.importorskip("rosbag2_py", reason="needs a ROS install's rosbag2")
    writer = rosbag2.SequentialWriter()
    writer.open(rosbag2.StorageOptions(str(tmp_path / "flight"), "sqlite3"), rosbag2.ConverterOptions("cdr", "cdr"))
    for name, kind in {
        "/drone/image_raw": "sensor_msgs/msg/Image",
        "/drone/cmd_vel": "geometry_msgs/msg/Twist",
    }.items():
        topic = {"name": name, "type": kind, "serialization_format": "cdr"}
        writer.create_topic(
            rosbag2.TopicMetadata(**topic | ({} if os.environ.get("ROS_DISTRO") == "humble" else {"id": 0}))
        )
    for index, image in enumerate(stream()):
        for name, message in {"/drone/image_raw": image, "/drone/cmd_vel": Twist()}.items():
            writer.write(name, serialize_message(message), Time(seconds=1000 + index / 4).nanoseconds)
    del writer  # which closes the bag
    return tmp_path / "flight"


def launched(file, *arguments):
    return Child(shutil.which("ros2"), "launch", "--noninteractive", "moving_bg_ros", file, *arguments)


def detections_from(launch, namespace, count):
    topic = f"{namespace}/moving_bg/detections"
    with Client("listener") as client:
        client.listen(Detection2DArray, topic)
        client.wait(lambda: launch.alive() and client.heard[topic], START_TIMEOUT_S)
        assert client.wait(lambda: len(client.heard[topic]) >= count, PATIENCE_S), launch.log
        assert launch.stop() == 0 and "[ERROR]" not in launch.log, launch.log
        return list(client.heard[topic])


def test_the_demo_runs_with_arguments_over_a_parameter_file(tmp_path):
    section = ":\n  ros__parameters: {preset: dobm_gmm, sensitivity: 0.1, frozen_after_s: 7}\n"
    (tmp_path / "mine.yaml").write_text(f"/demo/moving_bg{section}/**{section}")
    arguments = "namespace:=demo", "preset:=default", "sensitivity:=0.6", f"params_file:={tmp_path}/mine.yaml"
    with launched("demo.launch.py", *arguments, "sensitivty:=1") as launch:
        assert any(each.detections for each in detections_from(launch, "/demo", 20))
        assert all(each in launch.log for each in ("preset=default", "sensitivity=0.6", "frozen_after_s=7.0"))
        assert "did you mean sensitivity?" in launch.log


@pytest.mark.parametrize("ours", ["detect", "demo"])
def test_an_including_file_keeps_its_own_arguments(tmp_path, ours):
    names = "params_file", "use_sim_time", "autostart", "image", "video"
    later = "".join(f'<arg name="{name}" default="mine"/><log message="{name} is $(var {name})"/>' for name in names)
    include = f'<include file="$(find-pkg-share moving_bg_ros)/launch/{ours}.launch.py"/>'
    (tmp_path / "robot.xml").write_text(f'<launch><arg name="model" default="burger"/>{include}{later}</launch>')
    with (
        Child(shutil.which("ros2"), "launch", "--noninteractive", str(tmp_path / "robot.xml")) as launch,
        Client("listener") as client,
    ):
        assert client.wait(lambda: launch.alive() and "ready: listening" in launch.log, START_TIMEOUT_S)
        assert all(f"{name} is mine" in launch.log for name in names)


def test_a_bags_camera_alone_is_played_from_its_first_frame_and_then_the_launch_ends(bag):
    seen = [image.header for image, result in zip(stream(), expected(stream()), strict=True) if result.state.can_see]
    with (
        Client("listener") as client,
        launched("detect.launch.py", "namespace:=replay", f"bag:={bag}", "rate:=4") as launch,
    ):
        client.listen(Detection2DArray, "/replay/moving_bg/detections")
        client.listen(Twist, "/drone/cmd_vel")
        assert client.wait(lambda: launch.process.poll() is not None, START_TIMEOUT_S), launch.log
        assert launch.process.returncode == 0 and "no frames on" not in launch.log, launch.log
        assert [each.header for each in client.heard["/replay/moving_bg/detections"]] == seen
        assert not client.heard["/drone/cmd_vel"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["params_file:=missing.yaml"], "missing.yaml does not exist"), (["preset:=best", "bag:=."], "must be one of")],
)
def test_a_bad_argument_ends_the_launch_with_its_cause(arguments, cause):
    with launched("detect.launch.py", *arguments) as launch:
        assert launch.process.wait(START_TIMEOUT_S) == 1
        assert cause in launch.log
