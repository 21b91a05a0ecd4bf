"""A recorded message's bytes, as fields. The types that we read have never changed, so the bag need not define them."""

from __future__ import annotations

import functools
import struct
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ....core.limits import FrameError
from ...tf_poses import TF_MESSAGE
from .bag_file import ZSTD_MAGIC, BagMessage, zstd
from .topics import COMPRESSED_VIDEO, FFMPEG_PACKET

_VIDEO_FIELDS = {
    FFMPEG_PACKET: "std_msgs/Header header, int32 width, int32 height, string encoding, uint64 pts, uint8 flags, "
    "bool is_bigendian, uint8[] data",
    COMPRESSED_VIDEO: "builtin_interfaces/Time timestamp, string frame_id, uint8[] data, string format",
}


@functools.cache
def _types(ros1: bool) -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for name, fields in _VIDEO_FIELDS.items():
        types.register(get_types_from_msg(fields.replace(", ", "\n"), name))
    if TF_MESSAGE not in types.types:  # It was no part of ROS 1's core.
        types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_MESSAGE))
    return types


def parsed(message: BagMessage) -> Any:
    """Bytes after the last field are ignored, as in ROS: some cameras' SDKs put data of their own there."""
    types, kind, data = _types(message.is_ros1), message.topic[1], message.data
    definition = types.get_msgdef(kind)
    try:
        if message.is_ros1:
            return definition.deserialize_ros1(data, 0, definition.cls, types)[0]
        data = zstd().decompress(data) if data[:4] == ZSTD_MAGIC else data
        if data[:2] not in (b"\0\0", b"\0\1"):
            raise ValueError("it is not in plain CDR")
        read = definition.deserialize_cdr_le if data[1] else definition.deserialize_cdr_be
        return read(memoryview(data)[4:], 0, definition.cls, types)[0]
    except (SerdeError, ValueError, IndexError, struct.error, zstd().ZstdError) as error:
        raise FrameError(f"the message is not a whole {kind}: {error}") from error
