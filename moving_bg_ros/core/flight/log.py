"""Telemetry at any moment, from samples that come slowly, late and rounded."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .angles import wrapped

LONGEST_GAP_S = 10.0  # between two samples
LONGEST_GUESS_S = 2.0  # before the first sample, or after the last
_HELD_S = 0.95  # A value that repeats sooner is taken for the same measurement, written down again.
_RATE_SPAN_S = 0.25  # to each side
_KEPT_S = 2 * LONGEST_GAP_S
_PLACE_ERROR_M, _ACCELERATION_M_S2 = 0.1, 1.5
_ANGLE_ERROR_RAD, _UNSEEN_TURN_RAD_S, _TIMING_ERROR_S = math.radians(0.2), math.radians(1.0), 0.05


class Logged(NamedTuple):
    """x, y, z, heading, pitch and roll, NaN where they are not logged."""

    values: np.ndarray
    rates: np.ndarray
    errors: np.ndarray  # the part that is new in each sample
    ground_z: float  # assumed, as the take-off point's is
    ranged_z: float  # the same, but measured
    rounding_m: float


class _Series:
    def __init__(self, is_angle: bool) -> None:
        self.times: list[float] = []
        self._values: list[float] = []
        self._is_angle = is_angle

    def add(self, time_s: float, value: float) -> None:
        if not math.isfinite(value):
            return
        if self.times:
            since_s, change = time_s - self.times[-1], value - self._values[-1]
            change = wrapped(change) if self._is_angle else change
            if since_s <= 0 or (abs(change) < 1e-9 and since_s < _HELD_S):
                return
            value = self._values[-1] + change
        self.times.append(time_s)
        self._values.append(value)

    def forget_before(self, time_s: float) -> None:
        count = bisect.bisect(self.times, time_s)
        del self.times[:count], self._values[:count]

    def at(self, time_s: float) -> tuple[float, float, float]:
        """The value, its rate, and the error that lies in having no sample at that moment."""
        times, after = self.times, bisect.bisect(self.times, time_s)
        since_s = time_s - times[after - 1] if after else math.inf
        until_s = times[after] - time_s if after < len(times) else math.inf
        gap_s, between = min(since_s, until_s), since_s + until_s <= LONGEST_GAP_S
        if not between and gap_s > LONGEST_GUESS_S:
            return math.nan, 0.0, math.inf
        moment_s = time_s if between else times[after - (since_s < until_s)]
        (early_s, early), (late_s, late) = (self._nearest(moment_s + by) for by in (-_RATE_SPAN_S, _RATE_SPAN_S))
        value, rate = self._nearest(moment_s)[1], (late - early) / max(late_s - early_s, 1e-3)
        if self._is_angle:
            return value, rate, _ANGLE_ERROR_RAD + abs(rate) * (gap_s + _TIMING_ERROR_S) + _UNSEEN_TURN_RAD_S * gap_s
        if between:
            return value, rate, _PLACE_ERROR_M + _ACCELERATION_M_S2 * since_s * until_s / 2
        # An aircraft keeps its speed, as a gimbal does not. Without a rate, that speed may be anything.
        unsure_m_s = _ACCELERATION_M_S2 * (gap_s + 1) / 2 if late_s > early_s else 50.0
        return value + rate * (time_s - moment_s), rate, _PLACE_ERROR_M + unsure_m_s * gap_s

    def _nearest(self, time_s: float) -> tuple[float, float]:
        """The closest time that has a value without guessing, and that value."""
        after = bisect.bisect(self.times, time_s)
        first, second = max(after - 1, 0), min(after, len(self.times) - 1)
        start_s, end_s = self.times[first], self.times[second]
        if not 0 < end_s - start_s <= LONGEST_GAP_S:
            nearer = first if time_s - start_s < end_s - time_s else second
            return self.times[nearer], self._values[nearer]
        share = (time_s - start_s) / (end_s - start_s)
        return time_s, self._values[first] + share * (self._values[second] - self._values[first])


class Log:
    def __init__(self) -> None:
        self._series = [_Series(is_angle=index >= 3) for index in range(6)]
        self._grounds, self._rounding_m = [_Series(is_angle=False), _Series(is_angle=False)], math.inf

    def add(self, time_s: float, values: Sequence[float], rounding_m: float) -> None:
        """In the order of time. `values` are `Logged`'s and its two grounds; `rounding_m` is x's last digit."""
        for series, value in zip(self._series + self._grounds, values, strict=True):
            series.add(time_s, value)
        if math.isfinite(values[0]):  # The finest so far, since trailing zeros may be left out.
            self._rounding_m = min(self._rounding_m, rounding_m)

    def at(self, time_s: float) -> Logged:
        values, rates, errors = np.array([each.at(time_s) for each in self._series]).T
        errors[:2] = np.hypot(errors[:2], self._rounding_m / 3)
        ground_z, ranged_z = (each.at(time_s)[0] for each in self._grounds)
        return Logged(values, rates, errors, ground_z, ranged_z, self._rounding_m)

    def forget_before(self, time_s: float) -> None:
        """Drop what no moment from `time_s` on needs."""
        for series in self._series + self._grounds:
            series.forget_before(time_s - _KEPT_S)
