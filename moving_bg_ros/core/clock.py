"""Turns stamps, which may be missing, constant or broken, into time steps."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass

from .limits import FrameError

ASSUMED_STEP_S = round(1 / 30, 5)  # as measured steps are
LONG_GAP_S = 2.0
LONG_GAP_STEPS = 5  # so that a camera slower than one frame in LONG_GAP_S still works
SLIGHT_STEP_BACK_S = 0.5  # A clock is being corrected, or a driver's stamps jitter, while the pictures run on.
WENT_BACK = "the stamps went back"


@dataclass(frozen=True)
class Tick:
    step_s: float = ASSUMED_STEP_S
    measured: bool = False  # whether stamps gave the step
    broken_by: str = ""  # why this frame cannot follow the last one


class Clock:
    def __init__(self) -> None:
        self._stamp: float | None = None
        self._usual = Tick()  # the last step forward
        self._run_s = 0.0  # since the last break
        self._behind_s = 0.0  # how much earlier than expected the last stamp was, if it stepped back

    def tick(self, stamp: float | None) -> Tick:
        if stamp is not None and not isinstance(stamp, numbers.Real):
            raise FrameError(f"the stamp must be a number of seconds, not {stamp!r}")
        last, self._stamp = self._stamp, float(stamp) if stamp is not None and math.isfinite(stamp) else None
        behind_s, self._behind_s = self._behind_s, 0.0
        if last is None or self._stamp is None or last == self._stamp:
            return Tick()
        if self._stamp < last:
            return self._step_back(last - self._stamp)
        # After a step back, the stamps either go on from there or return to their old course.
        steps_s = [each for each in (self._stamp - last, self._stamp - last - behind_s) if each > 0]
        # Stamps since 1970 resolve about a quarter of a microsecond: rounding makes steps independent of the epoch.
        step_s = max(round(min(steps_s, key=lambda each: abs(each - self._usual.step_s)), 5), 1e-5)
        usual_step_s, self._usual = self._usual.step_s, Tick(step_s, measured=True)
        if step_s > max(LONG_GAP_S, LONG_GAP_STEPS * usual_step_s):
            return self._break(f"no frame for {step_s:.1f} s")
        self._run_s += step_s
        return self._usual

    def _step_back(self, back_s: float) -> Tick:
        """A recording that loops goes back over most of what has been seen, however short it is."""
        if back_s > min(SLIGHT_STEP_BACK_S, max(1.5 * self._usual.step_s, self._run_s / 2)):
            return self._break(WENT_BACK)
        self._behind_s = back_s + self._usual.step_s
        return self._usual if self._run_s else Tick()

    def _break(self, reason: str) -> Tick:
        self._run_s = 0.0
        return Tick(broken_by=reason)
