"""Results as a ROS 2 bag of the topics that the node would have published."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from ...core.results import Result
from ..messages import NODE_NAME, RESULT_TYPES, VISION_MSGS, FrameStats, MessageBuilder
from ..recordings.recording import NS_PER_S, RecordedFrame
from ..world_messages import WORLD_TYPES, WorldMessageBuilder
from .syncing import SAVE_EVERY_S

_METADATA_VERSION: Final = 8  # Humble rejects 9.


class BagWriter:
    def __init__(self, path: Path, world_frame: str = "") -> None:
        self._types = _typestore()
        self._messages = MessageBuilder(self._types.types.__getitem__)
        self._world = WorldMessageBuilder(self._messages, world_frame)
        self._writer = rosbag2.Writer(path, version=_METADATA_VERSION, storage_plugin=rosbag2.StoragePlugin.MCAP)
        self._writer.set_compression(rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD)
        self._writer.open()
        self._connections: dict[str, Any] = {}
        self._connect(RESULT_TYPES)
        self._saved_ns = 0

    def write(self, frame: RecordedFrame, result: Result, stats: FrameStats) -> None:
        """With the frame's header, and at the time it was recorded, so that the two bags play side by side."""
        time_ns, types = max(frame.time_ns, 0), self._types.types
        sec, nanosec = divmod(time_ns if frame.header_stamp_ns is None else frame.header_stamp_ns, NS_PER_S)
        header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](sec, nanosec), frame.frame_id)
        stats = replace(stats, depth_given=frame.depth is not None, fix_reason=frame.pose.earth_missing)
        messages = {"status": self._messages.status(header, result, stats)}
        if result.state.can_see:
            messages["mask"] = self._messages.image(header, result.mask)
            messages["detections"] = self._messages.detections(header, result)
            messages["tracks"] = self._messages.tracks(header, result, frame.pose)
        self._world.frame = frame.pose.frame or self._world.frame
        if self._world.frame:
            self._connect(WORLD_TYPES)
            messages["objects/markers"] = self._world.markers(header, result)
            if result.ground:
                messages["objects"] = self._world.objects(header, result)
            if result.obstacles is not None:
                messages["obstacles"] = self._world.obstacles(header, result)
        for name, message in messages.items():
            connection = self._connections[name]
            self._writer.write(connection, time_ns, self._types.serialize_cdr(message, connection.msgtype))
        if abs(time_ns - self._saved_ns) >= SAVE_EVERY_S * NS_PER_S:
            self._saved_ns = time_ns
            self._save()

    def _save(self) -> None:
        """So that a killed run loses little. rosbags has no public way, and would hold a megabyte back."""
        with suppress(AttributeError):
            storage: Any = self._writer.storage
            if storage.chunk.bio.tell():
                storage.close_chunk()
            storage.bio.flush()

    def _connect(self, kinds: dict[str, str]) -> None:
        for name, kind in kinds.items():
            if name not in self._connections:
                self._connections[name] = self._writer.add_connection(
                    f"/{NODE_NAME}/{name}", kind, typestore=self._types
                )

    def close(self) -> None:
        self._writer.__exit__(None, None, None)  # Unlike `close`, this also lets go of the file when the disk is full.


def _typestore() -> Typestore:
    types = get_typestore(Stores.ROS2_JAZZY)
    definitions = {}
    for file in VISION_MSGS.glob("*.msg"):
        definitions.update(get_types_from_msg(file.read_text(encoding="utf-8"), f"vision_msgs/msg/{file.stem}"))
    types.register(definitions)
    return types
