"""A .db3 file. Only `topics` and `messages` are read, which are alike in every ROS 2 release."""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ...errors import InputError
from .bag_file import BagMessage, Contents, DamageError, Topic, ros2_name


class SqliteFile:
    def __init__(self, path: Path) -> None:
        log = path.with_name(f"{path.name}-wal")
        if log.exists() and log.stat().st_size:  # Its messages would quietly be left out.
            raise InputError(
                f"it was not closed, and its last messages are still in {log.name}; "
                "repair it with `sqlite3 FILE 'PRAGMA wal_checkpoint(TRUNCATE)'`"
            )
        # Immutable, so that nothing is written beside the bag.
        uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        self._database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        self._database.text_factory = lambda data: data.decode(errors="replace")

    def close(self) -> None:
        self._database.close()

    def contents(self) -> Contents:
        topics = self._topics()
        counts, times = Counter(dict.fromkeys(topics.values(), 0)), []
        query = "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages GROUP BY topic_id"
        for number, count, *ends in self._rows(query):
            counts[topics.get(number, ("", "no type"))] += count
            times += ends
        return Contents(counts, min(times, default=0), max(times, default=0))

    def messages(self, topics: Collection[Topic], span_ns: range) -> Iterator[BagMessage]:
        named = self._topics()
        query = f"SELECT topic_id, timestamp, data {self._among(topics)} >= ? AND timestamp < ? ORDER BY timestamp, id"
        for number, time_ns, data in self._rows(query, span_ns.start, span_ns.stop):
            yield BagMessage(named[number], time_ns, data or b"")

    def count_before(self, topic: Topic, time_ns: int) -> int:
        return sum(count for (count,) in self._rows(f"SELECT count(*) {self._among([topic])} < ?", time_ns))

    def _among(self, topics: Collection[Topic]) -> str:
        numbers = ", ".join(f"{number:d}" for number, topic in self._topics().items() if topic in topics)
        return f"FROM messages WHERE topic_id IN ({numbers}) AND timestamp"

    def _topics(self) -> dict[int, Topic]:
        return {
            number: (name, ros2_name(str(kind)))
            for number, name, kind in self._rows("SELECT id, name, type FROM topics")
        }

    def _rows(self, query: str, *values: int) -> Iterator[Any]:
        try:
            yield from iter(self._database.execute(query, values).fetchone, None)
        except sqlite3.Error as error:
            if "malformed" in str(error):
                raise DamageError(error) from error
            raise InputError(f"it is not a ROS 2 bag, or cannot be opened ({error})") from error
