"""Frames that wait for the detector, and the rule for dropping them."""

from __future__ import annotations

import math
import statistics
import threading
from collections import deque
from typing import Generic, TypeVar

Item = TypeVar("Item")

DEPTH = 6
_OVERLOAD = 0.85  # the share of the time between frames that the detector may use, and still catch up
_HISTORY = 21  # frames
_FEWEST_TIMINGS = 15  # frames; the first five are slow, as the networks look at each


class Backlog(Generic[Item]):
    """Under overload the newest frame wins, so delay stays bounded.

    A detector that is fast enough loses nothing to a hiccup of the machine: up to `depth` frames wait their turn.
    """

    def __init__(self, depth: int = DEPTH) -> None:
        self.dropped = 0
        self._depth = depth
        self._waiting: deque[Item] = deque()
        self._intervals_s: deque[float] = deque(maxlen=_HISTORY)
        self._work_s: deque[float] = deque(maxlen=_HISTORY)
        self._last_arrival_s: float | None = None
        self._closed = False
        self._changed = threading.Condition()

    def put(self, item: Item, now_s: float) -> None:
        with self._changed:
            if self._last_arrival_s is not None:
                self._intervals_s.append(now_s - self._last_arrival_s)
            self._last_arrival_s = now_s
            self._waiting.append(item)
            while len(self._waiting) > 1 and (len(self._waiting) > self._depth or self._overloaded()):
                self._waiting.popleft()
                self.dropped += 1
            self._changed.notify()

    def take(self) -> Item | None:
        """Waits for an item. None once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            return None if self._closed else self._waiting.popleft()

    def worked(self, seconds: float) -> None:
        """Say how long an item took."""
        with self._changed:
            self._work_s.append(seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    @property
    def interval_s(self) -> float:
        """The usual time between arrivals; NaN before the second."""
        with self._changed:
            return statistics.median(self._intervals_s or [math.nan])

    def _overloaded(self) -> bool:
        """By the mean, since a key frame takes ten times as long as the others; but one stall does not count."""
        if len(self._work_s) < _FEWEST_TIMINGS:
            return False
        return statistics.fmean(sorted(self._work_s)[:-1]) > _OVERLOAD * self.interval_s
