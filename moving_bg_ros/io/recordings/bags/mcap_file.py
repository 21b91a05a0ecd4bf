"""An mcap file, whatever options it was written with. Without a full summary, it is read once to make one."""

from __future__ import annotations

import functools
import heapq
import itertools
import os
import struct
from array import array
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...errors import InputError
from . import mcap_records as mcap
from .bag_file import BagMessage, Contents, DamageError, Topic, ros2_name
from .mcap_records import Fields, records

_FOOTER = struct.Struct("<BQQQI8s")  # kind, length, where the summary starts, two more, and the magic
_BLOCK_BYTES = 2**20  # Messages outside chunks are read in blocks of about this size.
_BLOCK = np.dtype([(name, "u8") for name in ("first_ns", "last_ns", "start", "end")])


class _Summary:
    """Topics, counts, and the blocks in which messages lie: 32 bytes for each, however long the file is."""

    def __init__(self) -> None:
        self.topics: dict[int, Topic] = {}  # by channel, as are the next two
        self.in_ros1: set[int] = set()
        self.counts: Counter[int] = Counter()
        self.start_ns = self.end_ns = 0
        self.damage = ""
        self._types: dict[int, str] = {0: "no type"}
        self._blocks = array("Q")

    def blocks(self) -> np.ndarray:
        blocks = np.frombuffer(self._blocks, _BLOCK)
        return blocks[np.lexsort((blocks["start"], blocks["first_ns"]))]

    def read_stored(self, file: BinaryIO) -> bool:
        """Whether the file ends in a summary, and its writer left out nothing that we need."""
        file.seek(max(file.seek(0, os.SEEK_END) - _FOOTER.size, 0))
        _, _, start, _, _, magic = _FOOTER.unpack(file.read().rjust(_FOOTER.size))
        messages = chunks = 0
        with suppress(DamageError, KeyError, OverflowError, ValueError, struct.error):
            for _, kind, fields in records(file, start) if start and magic == mcap.MAGIC else ():
                if kind == mcap.CHUNK_INDEX:
                    first_ns, last_ns, offset, length = fields.numbers("QQQQ")
                    self._blocks.extend((first_ns, last_ns, offset, offset + length))
                elif kind == mcap.STATISTICS:
                    messages, *_, chunks, self.start_ns, self.end_ns = fields.numbers("QHIIIIQQ")
                    self.counts = Counter(dict(struct.iter_unpack("<HQ", fields.sized())))
                else:
                    self._declare(kind, fields)
            named = self.counts.keys() <= self.topics.keys()
            return named and 0 < chunks == len(self.blocks()) and messages == self.counts.total()
        return False

    def scan(self, file: BinaryIO) -> None:
        try:
            for offset, kind, fields in records(file, len(mcap.MAGIC)):
                if kind == mcap.DATA_END:
                    return
                if kind == mcap.MESSAGE:
                    channel, _, time_ns = fields.numbers("HIQ")
                    self.counts[channel] += 1
                    self._cover(time_ns, offset, file.tell())
                else:
                    self._declare(kind, fields)
        except DamageError as damage:
            self.damage = str(damage)

    def _cover(self, time_ns: int, start: int, end: int) -> None:
        blocks = self._blocks
        self.start_ns, self.end_ns = min(self.start_ns, time_ns) if blocks else time_ns, max(self.end_ns, time_ns)
        if not blocks or start - blocks[-2] > _BLOCK_BYTES:
            blocks.extend((time_ns, time_ns, start, end))
        blocks[-4], blocks[-3], blocks[-1] = min(blocks[-4], time_ns), max(blocks[-3], time_ns), end

    def _declare(self, kind: int, fields: Fields) -> None:
        if kind == mcap.SCHEMA:
            (schema,) = fields.numbers("H")
            self._types[schema] = fields.text()
        elif kind == mcap.CHANNEL:
            (channel, schema), name, encoding = fields.numbers("HH"), fields.text(), fields.text()
            self.topics[channel] = name, self._type_name(schema, encoding)
            if encoding == "ros1":
                self.in_ros1.add(channel)

    def _type_name(self, schema: int, encoding: str) -> str:
        """A type in an encoding that is not ROS's gets a name that no reader asks for."""
        if schema not in self._types:
            raise DamageError("a channel comes before its schema")
        if encoding not in ("cdr", "ros1"):
            return f"{self._types[schema]} in {encoding}"
        return ros2_name(self._types[schema])


@functools.lru_cache(maxsize=1)  # A bag's file is opened several times in a row.
def _summary(path: Path, *_size_and_date: int) -> _Summary:
    with path.open("rb") as file:
        if (magic := file.read(len(mcap.MAGIC))).strip(b"\0") and not mcap.MAGIC.startswith(magic):
            raise InputError("it is not an mcap file")
        if not (summary := _Summary()).read_stored(file):
            (summary := _Summary()).scan(file)
    return summary


class McapFile:
    def __init__(self, path: Path) -> None:
        self._summary = _summary(path, path.stat().st_size, path.stat().st_mtime_ns)
        self._blocks = self._summary.blocks()
        if self._summary.damage and not self._summary.counts:
            raise DamageError(self._summary.damage)
        self._file = path.open("rb")

    def close(self) -> None:
        self._file.close()

    def contents(self) -> Contents:
        counts: Counter[Topic] = Counter()
        for channel, topic in self._summary.topics.items():
            counts[topic] += self._summary.counts[channel]
        return Contents(counts, self._summary.start_ns, self._summary.end_ns, self._summary.damage)

    def messages(self, topics: Collection[Topic], span_ns: range) -> Iterator[BagMessage]:
        waiting: list[tuple[int, int, BagMessage]] = []  # Blocks may overlap in time.
        order, damage = itertools.count(), self._summary.damage if self._summary.end_ns < span_ns.stop else ""
        try:
            for first_ns, last_ns, start, end in map(np.void.item, self._blocks):
                while waiting and waiting[0][0] <= first_ns:
                    yield heapq.heappop(waiting)[2]
                if first_ns < span_ns.stop and last_ns >= span_ns.start:
                    for message in self._in_block(start, end, topics):
                        if message.time_ns in span_ns:
                            heapq.heappush(waiting, (message.time_ns, next(order), message))
        except DamageError as error:
            damage = str(error)
        yield from (message for _, _, message in sorted(waiting))
        if damage:
            raise DamageError(damage)

    def count_before(self, topic: Topic, time_ns: int) -> int:
        count = 0
        for _, last_ns, start, end in map(np.void.item, self._blocks[self._blocks["first_ns"] < time_ns]):
            indexed = self._indexed_counts(start) if last_ns < time_ns and self._is_one_chunk(start, end) else None
            if indexed:
                count += indexed[topic]
            else:
                count += sum(each.time_ns < time_ns for each in self._in_block(start, end, [topic]))
        return count

    def _in_block(self, start: int, end: int, topics: Collection[Topic]) -> Iterator[BagMessage]:
        summary = self._summary
        with suppress(DamageError) if summary.damage else nullcontext():  # `messages` raises known damage last.
            for _, kind, fields in records(self._file, start, end):
                if kind == mcap.MESSAGE:
                    channel, _, time_ns, _ = fields.numbers("HIQQ")
                    if summary.topics.get(channel) in topics:
                        yield BagMessage(summary.topics[channel], time_ns, fields.rest, channel in summary.in_ros1)

    def _is_one_chunk(self, start: int, end: int) -> bool:
        return self._prefix_at(start) == (mcap.CHUNK, end - start - mcap.PREFIX.size)

    def _indexed_counts(self, chunk_start: int) -> Counter[Topic | None]:
        """From the indexes that follow a chunk, which spares reading it. Empty if there are none."""
        counts: Counter[Topic | None] = Counter()
        at = chunk_start + mcap.PREFIX.size + self._prefix_at(chunk_start)[1]
        while (prefix := self._prefix_at(at))[0] == mcap.MESSAGE_INDEX:
            channel, entry_bytes = Fields(memoryview(self._file.read(6))).numbers("HI")
            counts[self._summary.topics.get(channel)] += entry_bytes // 16
            at += mcap.PREFIX.size + prefix[1]
        return counts

    def _prefix_at(self, offset: int) -> tuple[int, ...]:
        self._file.seek(offset)
        return mcap.PREFIX.unpack(self._file.read(mcap.PREFIX.size).ljust(mcap.PREFIX.size, b"\0"))
