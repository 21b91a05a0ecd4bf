"""The way that a track has gone over the ground."""

from __future__ import annotations

import bisect
import math
from datetime import datetime
from typing import Any, NamedTuple

from ...core.results import Detection
from ..earth import Whereabouts

_STEP_S = 0.5  # Shorter steps would add the places' noise to the distance.
_MOST_POINTS = 1000
_CORRECTED_S = 20.0  # how far back along a line a correction of the camera's pose reaches


class _Visit(NamedTuple):
    time_s: float
    found: Detection
    whereabouts: Whereabouts


class TrackPath:
    def __init__(self, time_s: float, found: Detection, whereabouts: Whereabouts) -> None:
        self._first = self._stepped = self._latest = _Visit(time_s, found, whereabouts)
        self._distance_m, self._spacing_s = 0.0, _STEP_S
        self._step = [0.0] * 3  # what is not yet counted in the distance
        self._points = _on_the_map(self._first)

    def add(self, time_s: float, found: Detection, whereabouts: Whereabouts) -> None:
        last, self._latest = self._latest, _Visit(time_s, found, whereabouts)
        self._step = [so_far + more for so_far, more in zip(self._step, _moved(last, self._latest), strict=True)]
        if time_s - self._stepped.time_s < _STEP_S - 1e-6:
            return
        self._distance_m += math.hypot(*self._step)
        self._points = _corrected(self._points, self._stepped, self._latest)
        self._step, self._stepped = [0.0] * 3, self._latest
        if not self._points or time_s - self._points[-1][0] >= self._spacing_s - 1e-3:
            self._points += _on_the_map(self._latest)
        if len(self._points) >= _MOST_POINTS:
            self._points, self._spacing_s = self._points[::2], 2 * self._spacing_s

    def summary(self) -> dict[str, Any]:
        """Its part of the track's line in tracks.jsonl."""
        first, latest, points = self._first, self._latest, _corrected(self._points, self._stepped, self._latest)
        distance_m = self._distance_m + math.hypot(*self._step)
        elapsed_s, end = latest.time_s - first.time_s, _on_the_map(latest)
        return {
            "distance_m": round(distance_m, 2),
            "speed_m_s": round(distance_m / elapsed_s, 2) if elapsed_s > 0 else None,
            "start_time": _iso(first.whereabouts.clock),
            "end_time": _iso(latest.whereabouts.clock),
            "path": points if points[-1:] == end else points + end,
        }


NO_PATH: dict[str, Any] = {"distance_m": None, "speed_m_s": None, "start_time": None, "end_time": None, "path": []}


def _moved(last: _Visit, now: _Visit) -> list[float]:
    """By its velocity where that is known, since its place also shifts whenever the camera's is corrected."""
    elapsed_s = now.time_s - last.time_s
    if elapsed_s <= _STEP_S and math.isfinite(now.found.speed):
        return [each * elapsed_s for each in now.found.world_velocity]
    return [end - start for start, end in zip(last.found.position, now.found.position, strict=True)]


def _corrected(points: list[list[Any]], last: _Visit, now: _Visit) -> list[list[Any]]:
    """The recent points follow the world's shift over the Earth, which would otherwise be drawn as the object's."""
    old, new = _on_the_map(last), _on_the_map(last._replace(whereabouts=now.whereabouts))
    if not old or not new or old == new:
        return points
    north, east = new[0][1] - old[0][1], math.remainder(new[0][2] - old[0][2], 360)
    first = bisect.bisect(points, [now.time_s - _CORRECTED_S])
    recent = []
    for time_s, latitude, longitude in points[first:]:
        share = math.cos(math.pi / 2 * (now.time_s - time_s) / _CORRECTED_S) ** 2
        moved = latitude + share * north, math.remainder(longitude + share * east, 360)
        recent.append([time_s, *(round(each, 7) for each in moved)])
    return points[:first] + recent


def _on_the_map(visit: _Visit) -> list[list[Any]]:
    """Its time, latitude and longitude, if it has those."""
    (degrees,) = visit.whereabouts.degrees([visit.found.position])
    return [] if degrees[0] is None else [[round(visit.time_s, 3), *degrees]]


def _iso(clock: datetime | None) -> str | None:
    return clock.isoformat(timespec="milliseconds").replace("+00:00", "Z") if clock else None
