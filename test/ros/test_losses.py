"""What the log says of frames that got no result."""

import re
from types import SimpleNamespace

import pytest
from rclpy.qos import qos_profile_sensor_data
from rig import stream

from moving_bg_ros.ros.losses import Losses
from moving_bg_ros.ros.subscription import _HAS_MESSAGE_INFO


def test_the_lines_are_few_and_add_up_to_the_whole_loss():
    lines = []
    losses = Losses(SimpleNamespace(warning=lines.append), "rmw_fastrtps_cpp")
    for second in range(25):
        losses.update(second, {"waiting": 3 * second, "on_the_way": int(second > 22)})
    losses.finish({"waiting": 80, "on_the_way": 1})
    assert [int(re.match(r"lost (\d+)", each)[1]) for each in lines] == [3, 30, 30, 17, 1]
    assert "(81 in all)" in lines[-1] and "fastdds" in lines[-1] and "lower the camera's rate" in lines[0]


@pytest.mark.skipif(not _HAS_MESSAGE_INFO, reason="Humble does not number messages")
def test_frames_that_a_publisher_sent_before_it_found_the_node_are_counted(start):
    rig = start()
    rig.until_logged("ready: listening")
    rig.camera = rig.create_publisher(type(stream()[0]), "cam/image_raw", qos_profile_sensor_data)
    for each in stream()[:3]:  # The node is still reliable, and so deaf to these.
        rig.camera.publish(each)
    rig.until(rig.camera.get_subscription_count)
    rig.pause(0.5)
    rig.camera.publish(stream()[3])
    rig.until_logged("lost 3 frames (3 in all): they were sent before the publisher had found this node")
