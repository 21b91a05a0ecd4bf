"""QoS, overload, bad messages and slow viewers."""

import random
import signal
from types import SimpleNamespace

import numpy as np
from camera_forms import raw
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from rig import count, expected, frames, header, message, stream

from tools.ros_harness import Child

VIEWER = """
import rclpy, sys
from sensor_msgs.msg import Image
rclpy.init(args=[])
node = rclpy.create_node("viewer")
node.create_subscription(Image, sys.argv[1], lambda image: print("a picture", flush=True), 1)
rclpy.spin(node)
"""


def test_the_subscription_follows_a_camera_that_restarts_with_another_qos(rig):
    def subscribed_as():
        topic = rig.resolve_topic_name("cam/image_raw")
        return [each.qos_profile.reliability.name for each in rig.get_subscriptions_info_by_topic(topic)]

    for qos, reliability in ((qos_profile_sensor_data, "BEST_EFFORT"), (50, "RELIABLE")):
        rig.connect(qos=qos)
        rig.until(lambda reliability=reliability: subscribed_as() == [reliability])
        rig.reset()
        rig.check(stream(), expected(stream()))


def malformed(rng):
    good = vars(raw("bgr8", frames()[0]))
    flaw = rng.choice(
        [
            {"data": good["data"][: rng.randrange(len(good["data"]))]},
            {"data": b"", "width": 0, "height": 0},
            {"encoding": rng.choice(["h264", "", "8UC2", "{0}%s%n"])},
            {"step": rng.randrange(good["step"])},
            {"height": rng.randrange(241, 2**32)},
            {"width": 1, "height": 1, "encoding": "mono8"},
        ]
    )
    return message(SimpleNamespace(**good | flaw), rng.randrange(100))


def test_malformed_messages_are_counted_and_the_good_ones_between_give_the_usual_results(rig):
    rng, messages = random.Random(0), stream()
    before = count(rig.send(messages[:1])[0], "malformed")
    rig.reset()
    for good in messages:
        for _ in range(3):
            rig.camera.publish(malformed(rng))
            rig.pause(0.02)
        (status,) = rig.send([good])
    masks, last = rig.heard["moving_bg/mask"], expected(messages)[-1]
    rig.until(lambda: masks and masks[-1].header == status.header)
    assert bytes(masks[-1].data) == last.mask.tobytes()
    assert 40 <= count(status, "malformed") - before <= 48 <= count(status, "dropped")
    assert 1 <= rig.node.log.count("needs a step of at least") <= 2
    assert "Traceback" not in rig.node.log


def test_bytes_that_are_no_message_do_not_end_the_node(rig):
    whole = serialize_message(stream()[0])
    for broken in (whole[:40], whole[:4] + b"\xff" * 60):
        rig.camera.publish(broken)
    rig.check(stream(), expected(stream()))


def test_under_overload_the_newest_frame_wins_and_drops_are_counted(rig):
    before = count(rig.send(stream()[:1])[0], "dropped")
    rig.reset()
    flood, statuses = stream(), rig.heard["moving_bg/status"]
    for index in range(200):
        flood[index % 16].header = header(index)
        rig.camera.publish(flood[index % 16])
    rig.until(lambda: statuses and statuses[-1].header == header(199))
    dropped = count(statuses[-1], "dropped") - before
    assert 0 < dropped <= 200 - len(statuses)
    if hasattr(rig.get_publishers_info_by_topic(rig.camera.topic_name)[0], "topic_type_hash"):  # not on Humble
        assert dropped == 200 - len(statuses)
    rig.until_logged("For a bag, give the launch file bag:=")
    rig.reset()
    rig.check(stream(), expected(stream()))


def test_a_viewer_that_hangs_does_not_hold_up_the_detections(rig):
    large = [np.tile(frame, (3, 3, 1)) for frame in frames()]
    messages = [message(raw("bgr8", image), index) for index, image in enumerate(large)]
    with Child("-c", VIEWER, rig.resolve_topic_name("moving_bg/overlay")) as viewer:
        rig.until(lambda: rig.send(messages[:1]) and "a picture" in viewer.log)
        viewer.process.send_signal(signal.SIGSTOP)
        try:
            rig.reset()
            rig.check(messages, expected(messages, large))
        finally:
            viewer.process.send_signal(signal.SIGCONT)
