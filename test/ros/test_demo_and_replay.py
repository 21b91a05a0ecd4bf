"""The ways in which a user first runs the node: the demo, and a bag."""

import subprocess
import sys
from pathlib import Path

import pytest
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.time import Time
from rig import expected, frames, pixels, stream
from rosbags.rosbag2 import Reader, Writer
from rosbags.typesys import Stores, get_typestore
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from moving_bg_ros.io.recordings.video import read_video
from moving_bg_ros.io.video_writer import VideoWriter
from tools.ros_harness import START_TIMEOUT_S, Child, Client, ros_arguments, values_of


@pytest.fixture
def bag(tmp_path):
    with Writer(tmp_path / "flight", version=8) as writer:
        typestore = get_typestore(Stores.ROS2_HUMBLE)
        camera = writer.add_connection("/drone/image_raw", "sensor_msgs/msg/Image", typestore=typestore)
        for image in stream():
            writer.write(camera, Time.from_msg(image.header.stamp).nanoseconds, serialize_message(image))
    return tmp_path / "flight"


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "a clip: it's [1].mp4"
    with VideoWriter(path) as writer:
        for frame in frames():
            writer.write(frame)
    return path


def test_a_bag_replayed_twice_on_simulated_time(start, bag):
    rig = start(remaps=["image:=cam/image_raw", "/clock:=clock"], use_sim_time=True)
    clock = rig.create_publisher(Clock, "clock", 10)
    rig.connect()
    with Reader(bag) as reader:
        recorded = [(time_ns, deserialize_message(bytes(data), Image)) for _, time_ns, data in reader.messages()]
    for _ in range(2):
        for (time_ns, image), result in zip(recorded, expected(stream()), strict=True):
            clock.publish(Clock(clock=Time(nanoseconds=time_ns).to_msg()))
            (status,) = rig.send([image])
            assert status.header == image.header and status.status[0].message == result.state
            assert int(values_of(status)["objects"]) == len(result.detections)
        assert abs(float(values_of(status)["latency_ms"])) < 200


def demo(*arguments):
    command = [sys.executable, "-m", "tools.demo", *map(str, arguments)]
    return subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=START_TIMEOUT_S
    )


def test_the_demo_annotates_every_frame(video, tmp_path):
    ran = demo(video, "--out", tmp_path / "out.mp4")
    assert ran.returncode == 0, ran.stderr
    assert "16 sent, 16 processed, 0 dropped" in ran.stdout
    assert len(list(read_video(tmp_path / "out.mp4"))) == 16


def test_the_demo_names_a_file_that_it_cannot_play(tmp_path):
    ran = demo(tmp_path / "missing.mp4", "--out", tmp_path / "out.mp4")
    assert ran.returncode == 1 and "missing.mp4" in ran.stderr and "Traceback" not in ran.stderr
    assert not (tmp_path / "out.mp4").exists()


def test_the_camera_plays_a_video_on_a_robot_without_pyav(graph, video):
    without_av = (
        "import sys; sys.modules['av'] = None; from moving_bg_ros.ros.camera_node import main; sys.exit(main())"
    )
    arguments = ros_arguments(["__ns:=/no_av"], video=str(video))
    with Client("viewer", "/no_av") as client, Child("-c", without_av, *arguments) as camera:
        client.listen(Image, "image_raw")
        assert client.wait(lambda: camera.alive() and client.heard["image_raw"], START_TIMEOUT_S)
    shown = pixels(client.heard["image_raw"][0]).astype(int)
    assert min(abs(shown - frame).mean() for frame in frames()) < 8
