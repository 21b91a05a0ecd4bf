"""The bag's player and the node, as `bag:=` starts them."""

import os
import signal
import time

import pytest
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from posed_films import flight
from rclpy.serialization import deserialize_message, serialize_message
from rig import Rig
from rosbags import rosbag2
from sample_recordings import IMAGE, BagMaker, cut, write_bag
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String
from test_node_inputs import MOUNTING, TOPICS, shots

from moving_bg_ros.cli.main import main
from moving_bg_ros.ros import receipts
from moving_bg_ros.ros.camera_node import camera_info
from moving_bg_ros.ros.player import LISTENERS_FOUND_AFTER_CHECKS
from moving_bg_ros.ros.subscription import type_name
from tools.ros_harness import START_TIMEOUT_S, Child, values_of

ROBOT = f"/r{os.getpid()}"
FRAMES = 13


@pytest.fixture(scope="module")
def rig(graph):
    remaps = [f"{name}:={ROBOT}/{topic}" for name, topic in TOPICS.items()]
    with Rig(f"/replay{os.getpid()}", "--", "--replay", remaps=remaps) as rig:
        rig.listen(PointCloud2, "moving_bg/obstacles")
        rig.listen(Twist, f"{ROBOT}/cmd_vel")
        rig.listen(String, f"moving_bg/{receipts.TOPIC}")
        yield rig


def player(rig, bag, *options):
    return Child("-m", "moving_bg_ros.ros.player", str(bag), f"{rig.get_namespace()}/moving_bg", *options)


def played(rig, bag, *options):
    rig.reset()
    with player(rig, bag, *options) as child:
        rig.until(lambda: child.process.poll() is not None, START_TIMEOUT_S)
        rig.pause(0.1)
        return child.process.returncode, child.log, list(rig.heard["moving_bg/status"])


def test_every_frame_has_the_command_lines_result_though_the_node_stalls(rig, tmp_path):
    """The bag starts with a frame, and has no QoS profiles. All else is recorded late, and poses are few."""
    with BagMaker(tmp_path / "run") as bag:

        def add(index, topic, message):
            bag.raw(index, f"{ROBOT}/{topic}", type_name(type(message)), serialize_message(message))

        add(2, "tf_static", MOUNTING)
        add(3, "cam/camera_info", camera_info(Header(), flight()[0]))
        for index, shot in enumerate(shots(100, FRAMES, pose_kind=Odometry)):
            add(index, "cmd_vel", Twist())
            for name, late in {"image": 0, "depth": 2, **({} if index % 3 else {"pose": 4, "fix": 1})}.items():
                add(index + late, TOPICS[name], shot[name])
    with player(rig, tmp_path / "run", "--rate=100") as child:  # before the node is ready
        rig.until(lambda: child.alive() and rig.heard["moving_bg/status"], START_TIMEOUT_S)
        rig.node.process.send_signal(signal.SIGSTOP)
        rig.pause(0.5)
        rig.node.process.send_signal(signal.SIGCONT)
        rig.until(lambda: child.process.poll() is not None and len(rig.heard["moving_bg/status"]) == FRAMES)
        assert child.process.returncode == 0 and f"got {FRAMES} of {FRAMES} frames" in child.log
    rig.pause(0.1)
    last = values_of(rig.heard["moving_bg/status"][-1])
    assert (last["pose_used"], last["depth_used"], last["dropped"]) == ("true", "true", "0") and int(last["objects"])
    assert not rig.heard[f"{ROBOT}/cmd_vel"]
    heard = map(receipts.Receipt.parse, rig.heard[f"moving_bg/{receipts.TOPIC}"])
    assert next(each.checks for each in heard if each.taken) > LISTENERS_FOUND_AFTER_CHECKS

    options = [f"--{name}-topic={ROBOT}/{TOPICS[name]}" for name in ("pose", "fix", "depth")]
    assert main(["detect", str(tmp_path / "run"), "--out", str(tmp_path / "out"), "--bag", *options]) == 0
    with rosbag2.Reader(tmp_path / "out/bag") as written:
        for name in ("mask", "detections", "tracks", "obstacles"):
            live, connections = rig.heard[f"moving_bg/{name}"], written.topics[f"/moving_bg/{name}"].connections
            in_bag = [deserialize_message(data, type(live[0])) for *_, data in written.messages(connections)]
            assert in_bag == list(live)


def test_the_rate_is_kept_and_a_broken_message_is_counted(rig, tmp_path):
    with BagMaker(tmp_path / "run", "SQLITE3", "MESSAGE") as bag:
        for index in 0, 2:
            bag.image(index, flight()[1][index].image, f"{ROBOT}/cam/image_raw")
        bag.raw(1, f"{ROBOT}/cam/image_raw", IMAGE, b"\0\1\0\0" + b"\xff" * 60)
    started_s = time.monotonic()
    code, log, statuses = played(rig, tmp_path / "run", "--rate=0.05")
    assert (code, len(statuses)) == (0, 2) and "got 2 of 3 frames" in log and "left out 1 of 3" in log
    assert time.monotonic() - started_s > 1.9


def test_a_bag_that_is_cut_off_is_played_as_far_as_it_goes_and_fails(rig, tmp_path):
    with BagMaker(tmp_path / "run") as bag:
        for index in range(16):
            bag.image(index, flight()[1][index].image, f"{ROBOT}/cam/image_raw")
    cut(next((tmp_path / "run").glob("*.mcap")))
    code, log, statuses = played(rig, tmp_path / "run", "--rate=100")
    assert code == 1 and "cut off" in log and "Traceback" not in log and 0 < len(statuses) < 16


def test_nothing_is_played_if_the_bag_lacks_the_nodes_images(rig, tmp_path):
    code, log, statuses = played(rig, write_bag(tmp_path / "run", [0]))
    assert (code, statuses) == (1, []) and f"no images on {ROBOT}/cam/image_raw" in log and "(1 frames)" in log
