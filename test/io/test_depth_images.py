import math
import re
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from depth_forms import compressed, plain
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from moving_bg_ros import FrameError
from moving_bg_ros.io.depths import Depths
from moving_bg_ros.io.images.depth import decode_depth

MILLIMETRES = np.random.default_rng(0).integers(300, 9000, (12, 16)).astype(np.uint16)
MILLIMETRES[2:5, 3:] = 0
METRES = np.where(MILLIMETRES, MILLIMETRES / 1000, np.nan).astype(np.float32)
MS = 10**6


@pytest.mark.parametrize(
    "message",
    [
        plain(MILLIMETRES, "16UC1"),
        plain(MILLIMETRES.astype(">u2"), "mono16"),
        *(compressed(MILLIMETRES, codec) for codec in ("png", "rvl", "")),
        SimpleNamespace(format="16UC1; png compressed ", data=cv2.imencode(".png", MILLIMETRES)[1]),
    ],
)
def test_millimetres_come_back_exactly(message):
    assert np.array_equal(decoded := decode_depth(message), MILLIMETRES) and decoded.dtype == np.uint16


@pytest.mark.parametrize("message", [plain(METRES, "32FC1"), compressed(METRES, "png"), compressed(METRES, "rvl", 20)])
def test_metres_come_back_to_a_centimetre_with_their_holes(message):
    np.testing.assert_allclose(decode_depth(message), METRES, atol=0.01)


@settings(deadline=None)
@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2)), st.data())
def test_rvl_loses_nothing_and_damage_is_refused_or_harmless(values, data):
    message = compressed(values, "rvl")
    assert np.array_equal(decode_depth(message), values)
    message.data = message.data[:20] + data.draw(st.binary(max_size=40))
    with suppress(FrameError):
        assert decode_depth(message).shape == values.shape


def cut(message, length):
    return SimpleNamespace(**vars(message) | {"data": message.data[:length]})


def stamped(message, ms, frame_id="optical"):
    stamp = SimpleNamespace(sec=100, nanosec=ms * MS)
    return SimpleNamespace(**vars(message), header=SimpleNamespace(stamp=stamp, frame_id=frame_id))


def found(depths, ms):
    stamp_ns = 100 * 10**9 + ms * MS
    return depths.depth_in(depths.nearest(stamp_ns), stamp_ns, "/optical", 240, 320)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (None, "no depth has come on /depth"),
        (stamped(plain(MILLIMETRES, "16UC1"), 440), "0.060 s before the image: it comes late"),
        (stamped(plain(MILLIMETRES, "16UC1"), 9000), "different clocks"),
        (stamped(plain(MILLIMETRES, "16UC1"), 500, "depth_optical"), "'depth_optical'.*aligned"),
        (stamped(plain(MILLIMETRES[:8], "16UC1"), 500), "16x8.*aligned"),
        (stamped(plain(MILLIMETRES.astype(np.uint8), "mono8"), 500), "'mono8', not 16UC1"),
        (stamped(SimpleNamespace(format="16UC1; jpeg compressed mono8", data=b"\xff\xd8"), 500), "compressedDepth"),
        (stamped(cut(plain(MILLIMETRES, "16UC1"), 100), 500), "only 100"),
        (stamped(cut(compressed(METRES, "png"), 100), 500), "whole PNG"),
        (stamped(cut(compressed(METRES, "png"), 3), 500), "whole PNG"),
        (stamped(cut(compressed(METRES, "rvl"), 100), 500), "cut off"),
        (stamped(SimpleNamespace(format="16UC1; compressedDepth rvl", data=b"\x7f" * 40), 500), "limit"),
    ],
)
def test_depth_that_cannot_be_used_says_why(message, words):
    depths = Depths("/depth")
    if message:
        depths.add(message)
    values, missing = found(depths, 500)
    assert values is None and re.search(words, missing), missing


def test_each_frame_gets_the_nearest_and_waits_only_while_a_nearer_one_may_come():
    depths = Depths("/depth")
    assert depths.lag_s(100 * 10**9) == math.inf
    for ms in (100, 200, 300):
        depths.add(stamped(plain(np.full((3, 4), ms, np.uint16), "16UC1"), ms))
    lags_s = [depths.lag_s(100 * 10**9 + ms * MS) for ms in (290, 333, 367, 700, 2000)]
    assert lags_s == pytest.approx([0, 0, 1e-9, 0.3, math.inf])
    assert [found(depths, ms).values[0, 0] for ms in (133, 167, 233, 333)] == [100, 200, 200, 300]


@pytest.mark.parametrize(("most_bytes", "oldest_ms"), [(20 * MILLIMETRES.nbytes, 330), (0, 726)])
def test_depth_is_kept_for_images_that_come_late_as_far_as_its_memory_allows(most_bytes, oldest_ms):
    depths = Depths("/depth", most_bytes)
    for ms in range(0, 990, 33):
        depths.add(stamped(plain(np.full_like(MILLIMETRES, ms), "16UC1"), ms))
    assert "images come late" in found(depths, oldest_ms - 66).missing
    assert found(depths, oldest_ms).values[0, 0] == oldest_ms
