"""Times that run on when a live source starts its own afresh, or sets its clock."""

from __future__ import annotations

import math
from collections import deque

from ...core.clock import LONG_GAP_S, LONG_GAP_STEPS, SLIGHT_STEP_BACK_S

_JITTER_S = 0.5  # of the pictures' arrival
_RECENT = 30  # pictures; few enough that a camera's clock does not drift from ours meanwhile


class LiveClock:
    """Keeps the source's own steps, which are exact, and bridges each jump by the time that really passed."""

    def __init__(self) -> None:
        self._delays_s: deque[float] = deque(maxlen=_RECENT)  # from a picture's time to its arrival
        self._time_s = self._step_s = 0.0
        self._own_s = math.nan
        self._anew = self.stands_still = False

    def reconnected(self, step_s: float) -> None:
        self._anew, self._step_s = True, self._step_s or step_s

    def time_of(self, own_s: float, arrived_at: float) -> float:
        time_s, step_s = own_s, own_s - self._own_s
        if self._delays_s:
            time_s, due_s = self._time_s + step_s, arrived_at - min(self._delays_s)
            leapt = step_s > max(LONG_GAP_S, LONG_GAP_STEPS * self._step_s) and time_s > due_s + LONG_GAP_S
            if self._anew or leapt or step_s < -SLIGHT_STEP_BACK_S:
                next_s = self._time_s + self._step_s
                time_s = due_s if due_s > next_s + _JITTER_S else next_s
            elif step_s == 0:  # Some cameras give every picture the same time.
                time_s = max(due_s, self._time_s)
            elif 0 < step_s < LONG_GAP_S:
                self._step_s = step_s
        self._delays_s.append(arrived_at - time_s)
        self.stands_still = step_s == 0 and not self._anew
        self._time_s, self._own_s, self._anew = time_s, own_s, False
        return time_s
