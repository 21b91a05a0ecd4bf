import struct
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from camera_forms import LOSSLESS_COLOUR, LOSSLESS_GREY, LOSSY, compressed, deep, grey, mosaic, planar_yuv, raw
from hypothesis import given
from hypothesis import strategies as st

from moving_bg_ros import FrameError
from moving_bg_ros.io.images import ImageDecoder
from moving_bg_ros.io.images.headers import stated_size

FORMS = LOSSLESS_COLOUR | LOSSLESS_GREY | LOSSY
LAYOUTS = [
    pytest.param((48, 64), {}, id="plain"),
    pytest.param((48, 64), {"padding": 6, "big_endian": True}, id="padded-big-endian"),
    pytest.param((47, 63), {}, id="odd"),
    pytest.param((47, 63), {"padding": 3}, id="odd-padded"),
]


def picture(height=48, width=64):
    """Smooth, and with channels so unlike that any mix-up shows."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([20 + x, 100 + y + x // 3, 240 - x - y]).astype(np.uint8)


def decode(message):
    return ImageDecoder().decode(message)


def difference(one, other):
    assert one.shape == other.shape
    return np.abs(one.astype(int) - other).max()


@pytest.mark.parametrize(("size", "layout"), LAYOUTS)
@pytest.mark.parametrize("form", FORMS)
def test_raw_forms_give_the_picture(form, size, layout):
    bgr = picture(*size)
    frame = decode(FORMS[form](bgr, **layout))
    assert frame.dtype == np.uint8 and frame.flags.c_contiguous
    assert difference(frame, grey(bgr) if form in LOSSLESS_GREY else bgr) <= (6 if form in LOSSY else 0)


@pytest.mark.parametrize(("encoding", "step"), [("nv12", 96), ("nv24", 128), ("nv24", 192)])
def test_planes_whose_step_counts_the_chroma_too(encoding, step):
    message = planar_yuv(encoding, picture())
    message.step = step
    assert difference(decode(message), picture()) <= 6


@pytest.mark.parametrize(
    ("format_text", "sent", "expected", "extension", "tolerance"),
    [
        ("jpeg", picture(), picture(), ".jpg", 8),
        ("", picture(), picture(), ".png", 0),
        ("rgb8; jpeg compressed bgr8", picture(), picture(), ".jpg", 8),
        ("rgb8; png compressed rgb8", picture()[..., ::-1], picture(), ".png", 0),
        ("rgb16; png compressed bgr16", deep(picture()), picture(), ".png", 0),
        ("yuv422_yuy2; jpeg compressed mono8", grey(picture()), grey(picture()), ".jpg", 3),
        ("yuv422_yuy2; jpeg compressed mono8", picture(), picture(), ".jpg", 8),
        ("bgr8; jpeg compressed bgr8", grey(picture()), grey(picture()), ".jpg", 3),
        ("bayer_rggb8; jpeg compressed ", mosaic(picture(), "rggb"), picture(), ".jpg", 12),
        ("bayer_rggb8; jpeg compressed mono8", grey(picture()), grey(picture()), ".jpg", 3),
        ("bayer_rggb8; jpeg compressed bgr8", picture(), picture(), ".jpg", 8),
        ("16UC1; tiff compressed ", deep(grey(picture())), grey(picture()), ".tiff", 0),
        ("64FC1; tiff compressed ", grey(picture()).astype(float), grey(picture()), ".tiff", 0),
        ("bmp", picture(), picture(), ".bmp", 0),
        ("webp", picture(), picture(), ".webp", 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_compressed_forms_give_the_picture(format_text, sent, expected, extension, tolerance):
    assert difference(decode(compressed(format_text, sent, extension)), expected) <= tolerance


@pytest.mark.parametrize(
    ("extension", "options"),
    [(".jpg", (cv2.IMWRITE_JPEG_PROGRESSIVE, 1)), (".webp", (cv2.IMWRITE_WEBP_QUALITY, 50))]
    + [(each, ()) for each in (".jpg", ".png", ".tiff", ".bmp", ".webp")],
)
def test_a_files_size_is_known_before_decoding(extension, options):
    assert stated_size(compressed("", picture(), extension, options).data) == (64, 48)


def test_a_jpeg_may_hold_a_thumbnail_and_be_padded():
    whole, thumbnail = (compressed("jpeg", each, ".jpg").data for each in (picture(), picture(16, 16)))
    data = whole[:2] + b"\xff\xe1" + struct.pack(">H", len(thumbnail) + 2) + thumbnail + whole[2:]
    assert difference(decode(SimpleNamespace(format="jpeg", data=data + bytes(100))), picture()) <= 8
    with pytest.raises(FrameError, match="cut off"):
        decode(SimpleNamespace(format="jpeg", data=data[:-50]))


def changed(message, **fields):
    return SimpleNamespace(**vars(message) | fields)


PLAIN, JPEG, PNG = raw("bgr8", picture()), compressed("jpeg", picture(), ".jpg"), compressed("png", picture())
JPEG_SIZE = JPEG.data.index(b"\xff\xc0") + 5


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (changed(PLAIN, data=PLAIN.data[:-1]), "needs 9216 bytes"),
        (changed(PLAIN, data=b""), "has only 0"),
        (changed(PLAIN, width=0), "empty"),
        (changed(PLAIN, step=64), "step of at least 192"),
        (changed(PLAIN, width=7681, height=4320), "8K"),
        (changed(PLAIN, encoding="h264"), "h264.*republish"),
        (changed(PLAIN, encoding="8UC2"), "named encoding"),
        (changed(PLAIN, encoding="nv12", step=64, data=bytes(64 * 48)), "has only"),
        (raw("mono8", grey(picture(2, 2))), "at least"),
        (changed(JPEG, data=b""), "empty"),
        (changed(JPEG, data=JPEG.data[: len(JPEG.data) // 2]), "cut off"),
        (changed(PNG, data=PNG.data[: len(PNG.data) // 2]), "cut off"),
        (
            changed(JPEG, data=JPEG.data[:JPEG_SIZE] + b"\x4e\x20" * 2 + JPEG.data[JPEG_SIZE + 4 :]),
            "past the limit of 8K",
        ),
        (compressed("png", np.zeros((16, 9000), np.uint8)), "9000x16.*8K"),
        (changed(PNG, format="16UC1; compressedDepth png"), "depth.*colour or infrared"),
        (changed(JPEG, format="h264", data=b"\0\0\0\1gB"), "h264.*republish"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_with_its_cause_and_changes_nothing(message, cause):
    decoder = ImageDecoder()
    decoder.decode(PLAIN)
    with pytest.raises(FrameError, match=cause):
        decoder.decode(message)
    assert np.array_equal(decoder.decode(PLAIN), picture())
    assert not decoder.encoding_changed


def test_a_change_of_encoding_is_reported_once():
    decoder, changes = ImageDecoder(), []
    for form in ("bgr8", "bgr8", "rgb8", "rgb8"):
        decoder.decode(FORMS[form](picture()))
        changes.append(decoder.encoding_changed)
    assert changes == [False, False, True, False]


@given(
    st.sampled_from([FORMS[form](picture()).encoding for form in FORMS]) | st.text(max_size=6),
    st.integers(0, 40),
    st.integers(0, 40),
    st.integers(0, 400),
    st.integers(0, 30_000),
)
def test_any_raw_message_is_a_frame_or_a_frame_error(encoding, width, height, step, length):
    data = np.random.default_rng(length).bytes(length)
    with suppress(FrameError):
        frame = decode(changed(PLAIN, encoding=encoding, width=width, height=height, step=step, data=data))
        assert (frame.shape[:2], frame.dtype) == ((height, width), np.uint8)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@given(st.sampled_from([".jpg", ".png", ".tiff", ".bmp", ".webp"]), st.integers(0, 300), st.binary(max_size=4))
def test_any_damaged_file_is_a_frame_or_a_frame_error(extension, position, damage):
    data = compressed("", picture(), extension).data
    with suppress(FrameError):
        assert decode(changed(PNG, data=data[:position] + damage + data[position + 2 :])).dtype == np.uint8


def thermal(seed, hot_columns=0, offset=0):
    """400 counts of scene."""
    counts = np.linspace(21_000, 21_400, 160) + np.random.default_rng(seed).normal(offset, 2, (120, 160))
    counts[:, :hot_columns] = 30_000
    return raw("mono16", counts.astype(np.uint16))


def test_a_hot_object_does_not_change_the_thermal_scene():
    decoder = ImageDecoder()
    frames = [decoder.decode(thermal(index, hot_columns=index)) for index in range(40)]
    assert np.ptp(frames[0]) > 120
    assert np.abs(np.diff([frame[:, 40:].mean() for frame in frames])).max() < 0.5
    assert (frames[-1][:, :39] == 255).all()


def test_the_thermal_scaling_follows_a_drift_and_a_jump():
    decoder = ImageDecoder()
    drifting = [decoder.decode(thermal(index, offset=index / 2)) for index in range(800)]
    assert np.ptp(drifting[-1]) > 120 and drifting[-1].mean() < 200
    assert 100 < decoder.decode(thermal(0, offset=9000)).mean() < 156


def test_a_repeated_thermal_frame_stays_a_repeat():
    decoder = ImageDecoder()
    decoder.decode(thermal(0))
    repeats = [decoder.decode(thermal(1, hot_columns=30)) for _ in range(5)]
    assert all(np.array_equal(each, repeats[0]) for each in repeats)


def test_blank_frames_and_missing_values_do_not_spoil_the_scaling():
    decoder, pixels = ImageDecoder(), grey(picture()) / np.float32(255)
    for blank in (0.0, np.nan):
        assert not decoder.decode(raw("32FC1", np.full_like(pixels, blank))).any()
    pixels[0, :3] = np.nan, np.inf, -np.inf
    assert np.array_equal(decoder.decode(raw("32FC1", pixels))[1:], grey(picture())[1:])
