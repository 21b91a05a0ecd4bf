"""Users' nodes write and read our images with cv_bridge."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from camera_forms import LOSSLESS_COLOUR, LOSSY
from rig import expected, frames, header, message, stream

from moving_bg_ros.io.images import ImageDecoder
from moving_bg_ros.ros.outputs import MESSAGES
from tools.ros_harness import Child, ros_arguments

cv_bridge = pytest.importorskip("cv_bridge", reason="needs a ROS 2 install's cv_bridge")
pytestmark = pytest.mark.skipif(not cv2.__version__.startswith("4"), reason="cv_bridge needs OpenCV 4")


def test_the_node_reads_what_cv_bridge_writes_and_the_reverse(rig):
    bridge = cv_bridge.CvBridge()
    messages = [bridge.cv2_to_imgmsg(frame, "bgr8", header(index)) for index, frame in enumerate(frames())]
    results = expected(messages)
    rig.check(messages, results)
    assert np.array_equal(bridge.imgmsg_to_cv2(rig.heard["moving_bg/mask"][-1], "mono8"), results[-1].mask)
    assert np.array_equal(bridge.imgmsg_to_cv2(MESSAGES.image(header(0), frames()[0]), "rgb8"), frames()[0][..., ::-1])


@pytest.mark.parametrize("form", ["rgb8", "bgra8", "rgba8", "rgb16", "yuv422", *(f for f in LOSSY if f.endswith("8"))])
def test_we_read_a_form_as_cv_bridge_does(form):
    image = message((LOSSLESS_COLOUR | LOSSY)[form](frames()[0]))
    assert cv2.absdiff(ImageDecoder().decode(image), cv_bridge.CvBridge().imgmsg_to_cv2(image, "bgr8")).max() <= 1


@pytest.mark.parametrize("codec", ["png", "jpg", "tiff", "bmp"])
def test_we_read_its_compressed_images(codec):
    bridge = cv_bridge.CvBridge()
    image = bridge.cv2_to_compressed_imgmsg(frames()[0], codec)
    assert np.array_equal(ImageDecoder().decode(image), bridge.compressed_imgmsg_to_cv2(image))


def test_the_example_consumer_reports_each_object(rig):
    pytest.importorskip("message_filters")
    example = Path(__file__).parents[2] / "examples/consumer.py"
    with Child(str(example), *ros_arguments([f"__ns:={rig.get_namespace()}"])) as consumer:
        rig.until(lambda: consumer.alive() and rig.count_subscribers("moving_bg/tracks") == 2)
        rig.pause(0.5)
        rig.send(stream())
        found = expected(stream())[-1].detections
        assert found
        rig.until(lambda: consumer.alive() and all(f"object {each.id}: " in consumer.log for each in found))
