"""mcap files as other writers leave them. The mcap project's own library writes these."""

import functools

import numpy as np
import pytest
from mcap.writer import CompressionType, IndexType, Writer
from rosbags.typesys import Stores, get_typestore
from sample_recordings import IMAGE, cut, images, stamp_ns

from moving_bg_ros.io.errors import InputError
from moving_bg_ros.io.recordings.opening import open_recording
from moving_bg_ros.io.recordings.selection import Selection

COUNT = 12
store_of = functools.cache(get_typestore)


def small(index):
    return images()[index][:64, :80]


def serialized(index, ros1):
    store = store_of(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns(index), 10**9))
    header = store.types["std_msgs/msg/Header"](*[index][:ros1], stamp, "optical")
    message = store.types[IMAGE](header, 64, 80, "bgr8", 0, 240, small(index).ravel())
    return bytes((store.serialize_ros1 if ros1 else store.serialize_cdr)(message, IMAGE))


def write(path, ros1=False, appended=b"", order=range(COUNT), **options):
    """Always among topics that are none of our business."""
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 40_000} | options)
        writer.start("ros1" if ros1 else "ros2")
        others = [
            writer.register_channel(
                "/go/_action/feedback", "cdr", writer.register_schema("a/action/B", "unknown", b"")
            ),
            writer.register_channel("/web/image", "json", writer.register_schema(IMAGE, "jsonschema", b"\xff")),
            writer.register_channel("/notes", "", 0),
        ]
        schema = writer.register_schema(*(("sensor_msgs/Image", "ros1msg") if ros1 else (IMAGE, "ros2msg")), b"")
        camera = writer.register_channel("/cam/image_raw", "ros1" if ros1 else "cdr", schema, {"qos": "{"})
        writer.add_attachment(0, 0, "map", "text/plain", b"map")
        for index in order:
            writer.add_message(others[index % 3], stamp_ns(index), b"?", 0)
            writer.add_message(camera, stamp_ns(index), serialized(index, ros1) + appended, 0)
        writer.finish()
    return path


def read(path, frames, **selection):
    frames.extend(open_recording(path, Selection(**selection)).frames())
    return frames


def assert_frames(frames, indices):
    assert [frame.offset.number - 1 for frame in frames] == list(indices)
    assert np.array_equal([frame.image for frame in frames], [small(index) for index in indices])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": CompressionType.LZ4},
        {"compression": CompressionType.NONE, "enable_crcs": False, "enable_data_crcs": True},
        {"use_chunking": False},
        {"index_types": IndexType.NONE},
        {"index_types": IndexType.CHUNK},
        {"repeat_channels": False},
        {"repeat_schemas": False},
        {"use_statistics": False},
        {"use_summary_offsets": False},
        dict.fromkeys(["repeat_channels", "repeat_schemas", "use_statistics"], False) | {"index_types": IndexType.NONE},
        {"ros1": True},
        {"appended": b"exposure=12;gain=3"},
        {"ros1": True, "appended": b"\0\0\x80\x3f"},
        {"order": [6, 7, 8, 0, 2, 1, 3, 9, 5, 4, 10, 11]},
    ],
    ids=str,
)
def test_any_writers_file_is_read_whole_and_in_part(tmp_path, options):
    path = write(tmp_path / "a.mcap", **options)
    assert_frames(read(path, []), range(COUNT))
    assert_frames(read(path, [], start_s=0.35, duration_s=0.15), range(7, 10))


@pytest.mark.parametrize("zeros", [0, 4096])
@pytest.mark.parametrize("options", [{"use_chunking": False}, {"chunk_size": 2**20}, {"chunk_size": 1}], ids=str)
def test_a_cut_file_gives_every_frame_before_the_cut_and_then_says_so(tmp_path, options, zeros):
    path, frames = write(tmp_path / "a.mcap", compression=CompressionType.NONE, **options), []
    data = path.read_bytes()
    path.write_bytes(data[: data.index(serialized(9, False)) + 100] + bytes(zeros))
    with pytest.raises(InputError, match="cut off.*mcap recover"):
        read(path, frames)
    assert_frames(frames, range(9))
    assert_frames(read(path, [], start_s=0.1, duration_s=0.1), [2, 3])


@pytest.mark.parametrize("compression", [CompressionType.ZSTD, CompressionType.LZ4])
def test_so_does_the_readable_part_of_a_compressed_chunk(tmp_path, compression):
    path, frames = write(tmp_path / "a.mcap", compression=compression, chunk_size=2**20), []
    cut(path, 0.9)
    with pytest.raises(InputError, match="cut off"):
        read(path, frames)
    assert len(frames) >= COUNT // 2
    assert_frames(frames, range(len(frames)))


def test_a_cut_in_the_summary_loses_nothing(tmp_path):
    path = write(tmp_path / "a.mcap")
    path.write_bytes(path.read_bytes()[:-50])
    assert_frames(read(path, []), range(COUNT))


def test_a_changed_byte_is_damage(tmp_path):
    path, frames = write(tmp_path / "a.mcap", compression=CompressionType.NONE, chunk_size=1), []
    path.write_bytes(path.read_bytes().replace(serialized(5, False), serialized(6, False)))
    with pytest.raises(InputError, match="checksum"):
        read(path, frames)
    assert_frames(frames, range(5))
