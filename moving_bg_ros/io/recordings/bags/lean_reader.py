"""rosbags' ROS 2 reader, in memory that does not grow with the bag.

Raw images fill an mcap chunk each, and rosbags keeps 1.4 kB for every chunk: 150 MB for an hour. So the index is used
only while it is small. A longer file is read from front to back, which is the order in which it was recorded.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Generator
from typing import Any

from rosbags import rosbag2
from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader

MOST_INDEXED_CHUNKS = 4096


class _LeanMcapReader(McapReader):
    def __init__(self, path: Any) -> None:
        super().__init__(path)
        self.chunks: Any = deque(maxlen=MOST_INDEXED_CHUNKS)

    def messages(
        self, connections: Collection[Connection], start: int | None = None, stop: int | None = None
    ) -> Generator[tuple[Connection, int, bytes]]:
        read = super().messages if 0 < len(self.chunks) < MOST_INDEXED_CHUNKS else self.messages_scan
        return read(connections, start, stop)


class LeanReader(rosbag2.Reader):
    STORAGE_PLUGINS = {**rosbag2.Reader.STORAGE_PLUGINS, ".mcap": _LeanMcapReader}
