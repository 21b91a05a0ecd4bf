"""Where the world frame is on the Earth, from NavSatFix messages and the places at which they were taken."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .earth import Earth
from .transforms import RESTART_NS, TransformError, nanoseconds

_NO_FIX = -1  # of NavSatStatus. Its default since Jazzy, -2, only says that the driver did not set it.
_EVERY_NS = 200 * 10**6  # Fixes that come faster tell no more.
_RECENT = 9  # fixes, whose median ties the frames: a few, so that it follows odometry's drift
_TRACK, _TRACK_STEP_M = 200, 0.5  # the fixes that give the heading, and the travel between them
_LEAST_NOISE_M = 0.1
_WANDER = 1 / 3  # of a receiver's stated error: what changes along a short track
_SURE_RAD = math.radians(5)


class _Fix(NamedTuple):
    degrees: tuple[float, float]
    place: complex  # the world's x and y


class Fixes:
    def __init__(self, topic: str) -> None:
        """`topic` is empty unless the user has named one."""
        self.earth: Earth | None = None
        self._problem = topic and f"no fix has come on {topic}"
        self._waiting: deque[Any] = deque(maxlen=64)
        self._last_ns = -RESTART_NS
        self._recent: deque[_Fix] = deque(maxlen=_RECENT)
        self._track: deque[_Fix] = deque(maxlen=_TRACK)
        self._heading_rad: float | None = None  # as the track has shown it
        self._north_refuted = False

    @property
    def missing(self) -> str:
        """Why there is no `earth`, though there should be."""
        return "" if self.earth else self._problem

    def add(self, message: Any) -> None:
        stamp_ns, latitude, longitude = nanoseconds(message.header.stamp), message.latitude, message.longitude
        is_valid = abs(latitude) <= 90 and abs(longitude) <= 360 and (latitude or longitude)
        if message.status.status == _NO_FIX or not is_valid:
            self._problem = "the receiver has no fix"
        elif not stamp_ns or stamp_ns // _EVERY_NS != self._last_ns // _EVERY_NS:
            if stamp_ns < self._last_ns:
                self._waiting.clear()
            self._waiting.append(message)
            self._last_ns = stamp_ns

    def advance(self, stamp_ns: int, place_of: Callable[[str, int], np.ndarray], points_north: bool) -> None:
        """Take in the fixes up to a stamp. `place_of` gives a frame's place in the world, at a stamp.

        `points_north` says whether the world's y is taken to do so until the track shows otherwise.
        """
        while self._waiting:
            fix_ns = nanoseconds(self._waiting[0].header.stamp)
            if stamp_ns and fix_ns > stamp_ns:
                self._problem = f"the first fix is stamped {(fix_ns - stamp_ns) / 1e9:.1f} s after the image"
                return
            message = self._waiting.popleft()
            try:
                self._tie(message, place_of(message.header.frame_id, fix_ns), points_north)
            except TransformError:
                self._problem = "there is no pose at the fix's stamp: it is new, or the two have different clocks"

    def _tie(self, message: Any, place: np.ndarray, points_north: bool) -> None:
        fix = _Fix((message.latitude, message.longitude), complex(*place[:2]))
        self._recent.append(fix)
        if not self._track or abs(fix.place - self._track[-1].place) >= _TRACK_STEP_M:
            self._track.append(fix)
            variance = message.position_covariance[0]
            self._fit_heading(math.sqrt(variance) if 0 < variance < math.inf else 0.0)
        if self._heading_rad is None and (self._north_refuted or not points_north):
            self.earth, self._problem = None, "the world frame's heading is unknown until the camera has travelled"
            return
        heading_rad = self._heading_rad or 0.0
        in_world, on_earth = _both_ways(self._recent)
        here = in_world - on_earth * cmath.rect(1, heading_rad)
        point = float(np.median(here.real)), float(np.median(here.imag)), float(place[2])
        self.earth = Earth(*fix.degrees, message.altitude, point, heading_rad)

    def _fit_heading(self, stated_error_m: float) -> None:
        if len(self._track) < 3:
            return
        in_world, on_earth = (each - each.mean() for each in _both_ways(self._track))
        heading_rad = cmath.phase(np.vdot(on_earth, in_world))
        misfit_m = float(np.std(in_world - on_earth * cmath.rect(1, heading_rad)))
        # A receiver's errors last, so more fixes do not shrink this; only a longer track does.
        error_rad = max(misfit_m, _WANDER * stated_error_m, _LEAST_NOISE_M) / float(np.std(in_world))
        self._north_refuted = abs(heading_rad) > 3 * error_rad
        if error_rad < _SURE_RAD:
            self._heading_rad = heading_rad if abs(heading_rad) > 2 * error_rad else 0.0


def _both_ways(fixes: deque[_Fix]) -> tuple[np.ndarray, np.ndarray]:
    """Their places in the world; and east and north of the last one."""
    east_north = Earth(*fixes[-1].degrees).points([each.degrees for each in fixes])
    return np.array([each.place for each in fixes]), east_north @ (1, 1j)
