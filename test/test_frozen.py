"""A frozen picture and a still scene, behind an H.264 encoder."""

import functools

import numpy as np
import pytest
from films import film

from moving_bg_ros import Detector, State

av = pytest.importorskip("av")
FPS = 25


def encoded(images, **options):
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    (encoder.height, encoder.width), encoder.pix_fmt, encoder.framerate = images[0].shape[:2], "yuv420p", FPS
    encoder.options = {"preset": "veryfast", "threads": "1"} | {name: str(value) for name, value in options.items()}
    frames = [av.VideoFrame.from_ndarray(image, format="bgr24") for image in images]
    for number, frame in enumerate(frames):
        frame.pts = number
    packets = [packet for frame in [*frames, None] for packet in encoder.encode(frame)]
    return [frame.to_ndarray(format="bgr24") for packet in [*packets, None] for frame in decoder.decode(packet)]


def states_of(images):
    detector = Detector()
    return [detector.process(image, number / FPS).state for number, image in enumerate(images)]


@functools.cache
def flight():
    return [frame.image for frame in film("fly_over", 30, (320, 240))[:20]]


@functools.cache
def still_scene():
    noise = np.random.default_rng(0).normal(0, 1.5, (150, 240, 320, 1))
    return list((flight()[-1] + noise).clip(0, 255).round().astype(np.uint8))


@pytest.mark.parametrize("options", [{"g": 12}, {"g": 50}, {"g": 250}, {"g": 25, "tune": "zerolatency"}], ids=str)
def test_a_picture_that_freezes_is_lost_until_it_moves_again(options):
    states = states_of(encoded(flight() + flight()[-1:] * 130 + flight()[::-1], **options))
    assert set(states[20 + round(2.5 * FPS) : 150]) == {State.LOST}
    assert states[-1] is State.OK


@pytest.mark.parametrize("options", [{"g": 12, "crf": 38}, {"g": 25, "qp": 36}, {"g": 50, "crf": 36}], ids=str)
def test_a_still_scene_is_ok_from_its_second_key_frame_on(options):
    images = encoded(still_scene(), **options)
    assert np.mean([np.array_equal(a, b) for a, b in zip(images, images[1:], strict=False)]) > 0.5
    assert set(states_of(images)[options["g"] + 6 :]) == {State.OK}


def test_and_is_lost_once_it_freezes():
    assert states_of(encoded(still_scene()[:60] + still_scene()[60:61] * 90, g=25, qp=36))[-1] is State.LOST
