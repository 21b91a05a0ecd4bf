"""What every format of a bag's files offers."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

Topic = tuple[str, str]  # name, type
Bytes = bytes | memoryview
ALL_TIME = range(-(2**63), 2**63 - 1)
LOOK_AHEAD_NS = 10**9  # Nothing waits for a recording, so a pose or depth that came this late still counts.
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # CDR starts with a zero, so this marks a message that was compressed by itself


class DamageError(Exception):
    """The file's own structure is broken. Nothing else may be called damage."""


class BagMessage(NamedTuple):
    topic: Topic
    time_ns: int  # when it was recorded
    data: Bytes
    is_ros1: bool = False


@dataclass(frozen=True)
class Contents:
    counts: Counter[Topic]
    start_ns: int
    end_ns: int
    damage: str = ""  # why there may have been more


class BagFile(Protocol):
    def contents(self) -> Contents: ...

    def messages(self, topics: Collection[Topic], span_ns: range) -> Iterator[BagMessage]:
        """In the order of their times. Raises Damaged, after the readable ones."""

    def count_before(self, topic: Topic, time_ns: int) -> int: ...

    def close(self) -> None: ...


def ros2_name(kind: str) -> str:
    """A type as ROS 2 spells it. Converted ROS 1 bags and Foxglove's SDK keep their own spelling."""
    return re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", kind.replace("foxglove.", "foxglove_msgs/"))


def zstd() -> Any:
    """The library. A robot may lack it, and needs it only for a bag that is compressed."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd
