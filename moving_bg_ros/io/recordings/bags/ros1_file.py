"""A ROS 1 .bag file, through rosbags."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from rosbags import rosbag1
from rosbags.interfaces import Connection

from ...errors import InputError
from .bag_file import BagMessage, Contents, DamageError, Topic

_UNSUPPORTED = "not supported"  # in rosbags' words, for a bag that is encrypted or of an old version


class Ros1File:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            if not file.read(9).startswith(b"#ROS"):
                raise InputError("it is not a ROS 1 bag")
        self._reader = rosbag1.Reader(path)
        with _as_input_errors():
            self._reader.open()

    def close(self) -> None:
        self._reader.close()

    def contents(self) -> Contents:
        counts: Counter[Topic] = Counter()
        for each in self._reader.connections:
            counts[each.topic, each.msgtype] += each.msgcount
        return Contents(counts, self._reader.start_time, self._reader.end_time)

    def messages(self, topics: Collection[Topic], span_ns: range) -> Iterator[BagMessage]:
        wanted = self._connections(topics)
        with _as_input_errors():
            for each, time_ns, data in self._reader.messages(wanted, span_ns.start, span_ns.stop) if wanted else ():
                yield BagMessage((each.topic, each.msgtype), time_ns, data, is_ros1=True)

    def count_before(self, topic: Topic, time_ns: int) -> int:
        return sum(
            entry.time < time_ns for each in self._connections([topic]) for entry in self._reader.indexes[each.id]
        )

    def _connections(self, topics: Collection[Topic]) -> list[Connection]:
        return [each for each in self._reader.connections if (each.topic, each.msgtype) in topics]


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # Broken bytes reach us as rosbags', struct's, bz2's or lz4's own error.
        cause = str(error).rstrip(".") or type(error).__name__
        raise (InputError if _UNSUPPORTED in cause else DamageError)(cause) from error
