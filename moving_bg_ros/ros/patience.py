"""Lets a frame wait for a message on another topic, but not for one that will not come in time."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable


class Patience:
    """Hold `changed` round each use of the messages, and notify it of a new one."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self._hopeful = True  # One frame waits for a topic that is silent, since that may just be starting.

    def wait(self, lag_s: Callable[[], float], longest_lag_s: float, deadline_s: float) -> None:
        """Until the topic no longer lags behind the frame, or `time.monotonic` is at the deadline."""
        while 0 < (lag := lag_s()) <= longest_lag_s or (lag == math.inf and self._hopeful):
            if (left_s := deadline_s - time.monotonic()) <= 0:
                break
            self.changed.wait(left_s)
        self._hopeful = lag < math.inf
