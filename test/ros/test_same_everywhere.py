"""The API, the node and the command line agree, on frames and on settings."""

import subprocess
import sys

import pytest
from camera_forms import LOSSLESS_COLOUR
from rclpy.serialization import deserialize_message, serialize_message
from rig import expected, frames, stream
from rosbags import rosbag2
from sample_recordings import IMAGE, BagMaker, assert_same_as_api

from moving_bg_ros.io.messages import RESULT_TYPES
from moving_bg_ros.io.settings_file import NODE_ONLY
from moving_bg_ros.ros.options import OPTIONS
from moving_bg_ros.ros.outputs import message_class


def test_the_same_messages_and_settings_give_the_same_results(start, tmp_path):
    messages, out = stream(lambda bgr: LOSSLESS_COLOUR["rgb8"](bgr, padding=4)), tmp_path / "out"
    results = expected(messages, frames(), sensitivity=0.7, min_area=2e-5)
    with BagMaker(tmp_path / "run") as bag:
        for index, message in enumerate(messages):
            bag.raw(index, "/cam/image_raw", IMAGE, serialize_message(message))
    options = ["--out", out, "--bag", "--sensitivity", "0.7", "--min-area", "2e-5"]
    subprocess.run([sys.executable, "-m", "moving_bg_ros", "detect", tmp_path / "run", *options], check=True)
    assert_same_as_api(out, results)

    rig = start("--params-file", str(out / "settings.yaml")).connect()
    assert (rig.get("sensitivity"), rig.get("min_area")) == pytest.approx((0.7, 2e-5))
    rig.check(messages, results)

    with rosbag2.Reader(out / "bag") as written:
        for name in ("mask", "detections"):
            kind, connections = message_class(RESULT_TYPES[name]), written.topics[f"/moving_bg/{name}"].connections
            in_bag = [deserialize_message(data, kind) for _, _, data in written.messages(connections)]
            assert in_bag == list(rig.heard[f"moving_bg/{name}"])


def test_the_command_line_accepts_the_nodes_own_parameters():
    assert set(OPTIONS) <= set(NODE_ONLY)
