"""A Kalman filter for each track's place and velocity on the ground."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Integers, Table, Tables
from ..compiled import inline, kernel

WANDER = 2.0  # (m/s)^2 a second: how fast a velocity's variance grows, as walkers turn and cars brake
ANY_SPEED_M_S = 15.0  # before anything is known
LEAP = 14.0  # squared deviations; chance exceeds it once in a thousand frames
FORGET_S = 3.0

_PLACE, _VELOCITY = 0, 2  # where each begins in a state
_COVARIANCE, _STATE, _TIME = slice(0, 4), 4, 5  # the rows of a filter


class WorldTracks:
    """States are x, y and their rates."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._ids, self._filters = np.empty(0, np.int64), np.empty((0, _TIME + 1, 4))

    def update(
        self, time_s: float, ids: Integers, measured: Table, place_noise: Tables, velocity_noise: Tables
    ) -> tuple[np.ndarray, np.ndarray]:
        """The N x 4 states and their covariances. What is measured may be NaN; a state without a place is NaN."""
        self._ids, self._filters = _lined_up(ids, self._ids, self._filters, time_s)
        states = _update(self._filters, time_s, measured, place_noise, velocity_noise)
        return states, self._filters[: len(ids), _COVARIANCE]


@kernel
def _lined_up(ids: Integers, old_ids: Integers, old: Tables, time_s: float) -> tuple[Integers, np.ndarray]:
    """A filter for each of `ids`, and after them the others that are still remembered. A new one's time is NaN."""
    all_ids, filters = np.empty(len(ids) + len(old), np.int64), np.zeros((len(ids) + len(old), _TIME + 1, 4))
    for row in range(len(ids)):
        all_ids[row], filters[row, _TIME, 0] = ids[row], math.nan
        for axis in range(4):
            filters[row, axis, axis] = ANY_SPEED_M_S**2
    count = len(ids)
    for earlier in range(len(old)):
        if time_s - old[earlier, _TIME, 0] <= FORGET_S:
            row = 0
            while row < len(ids) and ids[row] != old_ids[earlier]:
                row += 1
            if row == len(ids):
                row, all_ids[count], count = count, old_ids[earlier], count + 1
            for entry in range(4 * (_TIME + 1)):
                filters[row, entry // 4, entry % 4] = old[earlier, entry // 4, entry % 4]
    return all_ids[:count], filters[:count]


@kernel
def _update(filters: Tables, time_s: float, measured: Table, place_noise: Tables, velocity_noise: Tables) -> np.ndarray:
    states = measured.copy()
    for row in range(len(measured)):
        track = filters[row]
        if math.isnan(measured[row, 0]):
            continue
        is_new = math.isnan(track[_TIME, 0])
        _predict(track, 0.0 if is_new else time_s - track[_TIME, 0])
        track[_TIME, 0] = time_s
        # A box that leaps has gained or lost a part of its object. That moves the place, and says nothing of speed.
        if is_new or not _correct(track, _PLACE, measured[row], place_noise[row], LEAP):
            for axis in range(2):
                track[_STATE, axis] = measured[row, axis]
                for other in range(4):
                    track[axis, other] = track[other, axis] = place_noise[row, axis, other] if other < 2 else 0.0
        _correct(track, _VELOCITY, measured[row], velocity_noise[row], math.inf)
        for axis in range(4):
            states[row, axis] = track[_STATE, axis]
    return states


@inline
def _predict(track: np.ndarray, step_s: float) -> None:
    for axis in range(2):
        for other in range(4):
            track[axis, other] += step_s * track[axis + 2, other]
    for axis in range(2):
        for other in range(_STATE + 1):
            track[other, axis] += step_s * track[other, axis + 2]
        track[axis, axis] += WANDER * step_s**3 / 3
        track[axis, axis + 2] += WANDER * step_s**2 / 2
        track[axis + 2, axis] += WANDER * step_s**2 / 2
        track[axis + 2, axis + 2] += WANDER * step_s


@inline
def _correct(track: np.ndarray, x: int, measured: np.ndarray, noise: np.ndarray, most_surprise: float) -> bool:
    """By the measurements of entry `x` and the next, unless they are NaN or too surprising. Returns whether it did."""
    y = x + 1
    xx, xy, yy = track[x, x] + noise[0, 0], track[x, y] + noise[0, 1], track[y, y] + noise[1, 1]
    off_x, off_y, scale = measured[x] - track[_STATE, x], measured[y] - track[_STATE, y], 1 / (xx * yy - xy * xy)
    if not (yy * off_x**2 - 2 * xy * off_x * off_y + xx * off_y**2) * scale <= most_surprise:
        return False
    with_x = (track[x, 0], track[x, 1], track[x, 2], track[x, 3])
    with_y = (track[y, 0], track[y, 1], track[y, 2], track[y, 3])
    for row in range(4):
        gain_x, gain_y = (with_x[row] * yy - with_y[row] * xy) * scale, (with_y[row] * xx - with_x[row] * xy) * scale
        track[_STATE, row] += gain_x * off_x + gain_y * off_y
        for column in range(row, 4):
            less = gain_x * with_x[column] + gain_y * with_y[column]
            track[row, column] = track[column, row] = track[row, column] - less
    return True
