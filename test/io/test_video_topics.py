"""Bags that hold a video stream, a packet to a message."""

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg
from sample_recordings import COMPRESSED, BagMaker, bag_stamps, packets, shown, stamp_ns

from moving_bg_ros import Detector
from moving_bg_ros.cli.processing import process_frames
from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.selection import Selection

PACKET, VIDEO = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo"
FIELDS = {
    PACKET: "std_msgs/Header header|int32 width|int32 height|string encoding|uint64 pts|uint8 flags|bool is_bigendian"
    "|uint8[] data",
    VIDEO: "builtin_interfaces/Time timestamp|string frame_id|uint8[] data|string format",
}


def read(path, sent, kind=COMPRESSED, name="h264", stamp_as_shown=True, **selection):
    with BagMaker(path) as bag:
        for each, fields in FIELDS.items():
            bag.store.register(get_types_from_msg(fields.replace("|", "\n"), each))
        bag.info(0)
        for index, (frame, packet) in enumerate(sent):
            data, time_ns = np.frombuffer(packet, np.uint8), stamp_ns(frame if stamp_as_shown else index)
            if kind == VIDEO:
                stamp = bag.store.types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
                message = bag.store.types[VIDEO](stamp, "optical", data, name)
                bag.raw(index, "/cam/image_raw/foxglove", VIDEO, bag.store.serialize_cdr(message, VIDEO))
            elif kind == PACKET:
                fields = {"width": 320, "height": 240, "pts": frame, "flags": 0, "is_bigendian": False}
                bag.add(index, "/cam/image_raw/ffmpeg", kind, time_ns, encoding=name, data=data, **fields)
            else:
                bag.add(index, "/cam/image_raw/compressed", kind, time_ns, format=name, data=data)
    return list(open_recording(path, Selection(**selection)).frames())


@pytest.mark.parametrize(
    ("kind", "name", "encoder"),
    [
        (PACKET, "libx264", "libx264"),
        (PACKET, "hevc_nvenc", "libx265"),
        (PACKET, "h264;yuv420p;bgr8;bgr8", "libx264"),
        (VIDEO, "h265", "libx265"),
        (VIDEO, "vp9", "libvpx-vp9"),
        (VIDEO, "av1", "libsvtav1"),
        (COMPRESSED, "H.264", "libx264"),
    ],
)
def test_each_message_gives_its_picture_stamp_and_calibration(tmp_path, kind, name, encoder):
    frames = read(tmp_path / "run", packets(encoder), kind, name, topic="/cam/image_raw")
    assert shown(frames) == list(range(16))
    assert [frame.stamp for frame in frames] == bag_stamps()
    assert {(frame.frame_id, frame.calibration.fx) for frame in frames} == {("optical", 300)}


@pytest.mark.parametrize("stamp_as_shown", [True, False])
def test_reordered_pictures_get_the_stamps_of_their_moments(tmp_path, stamp_as_shown):
    sent = packets(bf="2", g="16", b_strategy="0")
    assert sent != sorted(sent)
    frames = read(tmp_path / "run", sent, stamp_as_shown=stamp_as_shown)
    assert (shown(frames), [frame.stamp for frame in frames]) == (list(range(16)), bag_stamps())


def test_a_recording_may_begin_between_key_frames(tmp_path):
    frames = read(tmp_path / "run", packets()[2:])
    assert shown(frames) == [None, None, *range(4, 16)]
    assert "key frame" in frames[0].reason


def test_however_long_the_wait_for_one(tmp_path):
    frames = read(tmp_path / "run", packets()[1:2] * 120 + packets()[4:6], stamp_as_shown=False)
    assert len(list(process_frames(Detector(), frames))) == 122


def test_so_may_a_window(tmp_path):
    frames = read(tmp_path / "run", packets(g="16"), start_s=0.3, duration_s=0.15)
    assert (shown(frames), frames[0].offset.number) == ([6, 7, 8], 7)


@pytest.mark.parametrize("kept", [0, 30])
def test_a_broken_packet_keeps_its_place(tmp_path, kept):
    sent = packets()
    sent[7] = 7, sent[7][1][:kept]
    assert shown(read(tmp_path / "run", sent)) == [*range(7), None, *range(8, 16)]
