"""When it cannot see, it says so."""

import itertools

import numpy as np
from camera_forms import raw
from rclpy.qos import qos_profile_sensor_data
from rig import message, stream
from sensor_msgs.msg import CompressedImage, Image

from moving_bg_ros.evaluation.fly_over import fly_over


def test_diagnostics_follow_the_stream_while_the_simulated_clock_stands_still(start):
    rig = start(use_sim_time=True).connect()
    moving, numbers = itertools.cycle([*(clip := list(fly_over(60, (320, 240)))), *clip[-2:0:-1]]), itertools.count()

    def sending(next_image):
        return lambda: not rig.send([message(raw("bgr8", next_image()), next(numbers))])

    rig.until_diagnosed(sending(lambda: next(moving).image), level="OK", message="ok")
    rig.until_diagnosed(sending(lambda: np.zeros((240, 320, 3), np.uint8)), level="ERROR", message="lost")
    rig.until_diagnosed(level="ERROR", message="no frames")
    rig.until_logged("the camera has stalled")


def test_a_pause_in_a_replay_is_not_logged(start):
    rig = start("--", "--replay").connect()
    rig.until_diagnosed(level="ERROR", message="no frames")
    rig.pause(0.3)
    assert "no frames on" not in rig.node.log


def test_silence_is_explained(start):
    wrong_topic, wrong_transport = start(remaps=["image:=cam/typo"]), start()
    wrong_qos = start(reliability="reliable")
    wrong_topic.create_publisher(Image, "cam/image_raw", 1)
    wrong_transport.create_publisher(CompressedImage, "cam/image_raw/compressed", 1)
    wrong_qos.create_publisher(Image, "cam/image_raw", qos_profile_sensor_data).publish(stream()[0])

    wrong_topic.until_logged("image:=TOPIC")
    line = next(each for each in wrong_topic.node.log.splitlines() if "image:=TOPIC" in each)
    assert all(wrong_topic.resolve_topic_name(name) in line for name in ("cam/typo", "cam/image_raw"))
    wrong_transport.until_logged("set image_transport:=compressed")
    wrong_qos.until_logged("its publisher is best-effort")
