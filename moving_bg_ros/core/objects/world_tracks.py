"""A Kalman filter for each track's place and velocity on the ground."""

from __future__ import annotations

import numpy as np

WANDER = 2.0  # (m/s)^2 a second: how fast a velocity's variance grows, as walkers turn and cars brake
ANY_SPEED_M_S = 15.0  # before anything is known
LEAP = 14.0  # squared deviations; chance exceeds it once in a thousand frames
FORGET_S = 3.0

_PLACE, _VELOCITY = slice(0, 2), slice(2, 4)


class WorldTracks:
    """States are x, y and their rates."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[float, np.ndarray, np.ndarray]] = {}  # by id: time, state, covariance

    def forget(self) -> None:
        self._known.clear()

    def update(
        self, time_s: float, ids: list[int], measured: np.ndarray, place_noise: np.ndarray, velocity_noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The N x 4 states and their covariances. A measured velocity may be NaN."""
        self._known = {key: each for key, each in self._known.items() if time_s - each[0] <= FORGET_S}
        if not ids:
            return np.empty((0, 4)), np.empty((0, 4, 4))
        unknown = (time_s, np.zeros(4), np.eye(4) * ANY_SPEED_M_S**2)
        times_s, state, covariance = map(np.array, zip(*(self._known.get(key, unknown) for key in ids), strict=True))
        state, covariance = _predicted(state, covariance, time_s - times_s)

        # A box that leaps has gained or lost a part of its object. That moves the place, and says nothing of speed.
        off = (measured - state)[:, _PLACE, None]
        surprise = (off * np.linalg.solve(covariance[:, _PLACE, _PLACE] + place_noise, off)).sum(axis=(1, 2))
        anew = (surprise > LEAP) | [key not in self._known for key in ids]
        _correct(state, covariance, ~anew, _PLACE, measured, place_noise)
        covariance[anew, _PLACE] = covariance[anew, :, _PLACE] = 0
        state[anew, _PLACE], covariance[anew, _PLACE, _PLACE] = measured[anew, _PLACE], place_noise[anew]
        _correct(state, covariance, np.isfinite(measured).all(axis=1), _VELOCITY, measured, velocity_noise)
        self._known.update({key: (time_s, state[row], covariance[row]) for row, key in enumerate(ids)})
        return state, covariance


def _predicted(state: np.ndarray, covariance: np.ndarray, steps_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    step = steps_s[:, None, None]
    ahead = np.eye(4, k=2)
    motion = np.eye(4) + step * ahead
    wander = step**3 / 3 * ahead @ ahead.T + step**2 / 2 * (ahead + ahead.T) + step * ahead.T @ ahead
    return (motion @ state[..., None])[..., 0], motion @ covariance @ motion.transpose(0, 2, 1) + WANDER * wander


def _correct(
    state: np.ndarray, covariance: np.ndarray, rows: np.ndarray, part: slice, measured: np.ndarray, noise: np.ndarray
) -> None:
    if rows.any():
        before = covariance[rows]
        gain = before[:, :, part] @ np.linalg.inv(before[:, part, part] + noise[rows])
        state[rows] += (gain @ (measured - state)[rows, part, None])[..., 0]
        after = before - gain @ before[:, part]
        covariance[rows] = (after + after.transpose(0, 2, 1)) / 2
