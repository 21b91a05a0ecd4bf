"""Turns stamps, which may be missing, constant or broken, into time steps."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass

from ..limits import FrameError

ASSUMED_STEP_S = 1 / 30
LONG_GAP_S = 2.0
LONG_GAP_STEPS = 5  # so that a camera slower than one frame in LONG_GAP_S still works


@dataclass(frozen=True)
class Tick:
    step_s: float = ASSUMED_STEP_S
    measured: bool = False  # whether stamps gave the step
    broken_by: str = ""  # why this frame cannot follow the last one


class Clock:
    def __init__(self) -> None:
        self._stamp: float | None = None
        self._last_step_s = ASSUMED_STEP_S

    def tick(self, stamp: float | None) -> Tick:
        if stamp is not None and not isinstance(stamp, numbers.Real):
            raise FrameError(f"the stamp must be a number of seconds, not {stamp!r}")
        last, self._stamp = self._stamp, float(stamp) if stamp is not None and math.isfinite(stamp) else None
        if last is None or self._stamp is None or last == self._stamp:
            return Tick()
        # Stamps since 1970 resolve about a quarter of a microsecond: rounding makes steps independent of the epoch.
        step_s = max(round(self._stamp - last, 5), 1e-5)
        if self._stamp < last:
            return Tick(broken_by="the stamps went back")
        usual_step_s, self._last_step_s = self._last_step_s, step_s
        if step_s > max(LONG_GAP_S, LONG_GAP_STEPS * usual_step_s):
            return Tick(broken_by=f"no frame for {step_s:.1f} s")
        return Tick(step_s, measured=True)
