"""Holds the given poses against the picture, and names the likely cause when they disagree.

From one frame to the next, a pose's noise is as large as the camera's motion. So a few points are followed for half a
second, over which an error adds up and noise does not.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ..arrays import Table, Tables
from ..calibration import Calibration
from ..compiled import kernel
from .pose import Pose, discrepancies_rad
from .registration import CameraMotion

SPAN_S = 0.5
PROBES, FEWEST_PROBES = 96, 12
REACH_PX = 5.0  # A corner further from a probe may be at another depth.
TOLERANCE_RAD = math.radians(1.7)  # for two poses' noise, ...
TOLERANCE_OF_MOTION = 0.2  # ... plus this share of how far the picture moved, for the lens and the probes' drift
SLIP_RAD = math.radians(0.6)  # of shortfall: some 0.7 m of false travel, seen from 40 m up
TRUST_AFTER_S = 1.0  # of agreement
_HISTORY = 128  # poses: two spans, at any usual frame rate
_LEVEL = 0.3  # the sine of an axis that counts as level

NOT_OPTICAL = "the pose seems to be of the camera's body (x ahead, z up), not of its optical frame (z ahead, y down)"
JUMP = "the pose jumped, as when localisation corrects itself"
SLIP = "the pose travels further than the picture does: a wheel slips, or the ground is lower than given"
OFFSET = "the pose is about {ms:.0f} ms {way} the picture: a time offset between the camera's stamps and the pose's"
MISMATCH = "the pose disagrees with the picture: check for a time offset, the camera's mounting and its calibration"
_BODY_FROM_OPTICAL = np.array([(0, 0, 1, 0), (-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, 0, 1.0)])


class _Fit(NamedTuple):
    motion_rad: float  # of the picture
    misfit: float  # over 1 if the poses cannot be the two frames'
    slip: float  # over 1 if they travel further than the picture


class _Span(NamedTuple):
    """The same points, as unit rays from two frames."""

    before: Pose
    now: Pose
    start_s: float
    end_s: float
    rays_before: Table
    rays_now: Table

    def fit(self, before: Pose, now: Pose) -> _Fit:
        motion_rad, misfit_rad, shortfall_rad = discrepancies_rad(before, now, self.rays_before, self.rays_now)
        return _Fit(
            motion_rad, misfit_rad / (TOLERANCE_RAD + TOLERANCE_OF_MOTION * motion_rad), shortfall_rad / SLIP_RAD
        )

    def misfit_as_body(self) -> float:
        return self.fit(_as_optical(self.before), _as_optical(self.now)).misfit


class PoseCheck:
    def __init__(self) -> None:
        self.doubt = ""  # why the poses are not to be used
        self._agreed_s = self._time_s = 0.0
        self._history: deque[tuple[float, Pose]] = deque(maxlen=_HISTORY)
        self._failed: _Span | None = None
        self._lasting = False  # whether the cause is one that a camera at rest would hide
        self._seen_any = False
        self.restart()

    def restart(self) -> None:
        """The next frame does not follow the last. A doubt stays."""
        self._history.clear()
        self._start: tuple[float, Pose, Calibration] | None = None
        self._probes = np.empty((2, 0, 2))  # in the span's first frame, and in the last key frame
        self._failed, self._misfit = None, 0.0

    def update(
        self, pose: Pose | None, camera: CameraMotion, is_key: bool, lens: Calibration, step_s: float, jumped: bool
    ) -> None:
        """For every frame, also one without a pose. `camera` is against the last key frame, and `lens` at its size."""
        self._time_s += step_s
        followed = _followed(self._probes, camera.corners, camera.matches, camera.weights)
        self._probes = followed if is_key else self._probes
        if pose is None:
            return
        if not self._seen_any and stands_like_a_body(pose):
            self.doubt, self._lasting = NOT_OPTICAL, True
        self._seen_any = True
        self._history.append((self._time_s, pose))
        span = self._span(pose, followed, lens)
        if jumped:
            self._distrust(self.doubt if self._lasting else JUMP)
        elif span is not None:
            if self._judge(span, step_s) and span.end_s - span.start_s < SPAN_S:
                return
        elif not self._lasting:  # The picture has nothing to say against it.
            self._agree(step_s)
        chosen = np.array([camera.corners, camera.corners if is_key else camera.matches])[:, camera.weights == 1]
        self._probes = chosen[:, :: chosen.shape[1] // PROBES + 1].copy()
        self._start, self._misfit = (self._time_s, pose, lens), 0.0

    def _span(self, pose: Pose, probes: Tables, lens: Calibration) -> _Span | None:
        if self._start is None or self._time_s - self._start[0] > 4 * SPAN_S:
            return None
        rays = np.array([self._start[2].bearings(probes[0]), lens.bearings(probes[1])])
        rays = _in_view(rays, probes, lens.width, lens.height)
        if rays.shape[1] < FEWEST_PROBES:
            return None
        return _Span(self._start[1], pose, self._start[0], self._time_s, rays[0], rays[1])

    def _judge(self, span: _Span, step_s: float) -> bool:
        """Whether the poses fit."""
        fit = span.fit(span.before, span.now)
        last, self._misfit = self._misfit, fit.misfit
        if self._failed and self._time_s - self._failed.end_s >= SPAN_S:
            # Only now are there poses late enough to show that they lag.
            failed, self._failed = self._failed, None
            if offset := self._offset(failed):
                self.doubt, self._lasting = offset, True
        if max(fit.misfit, fit.slip) <= 1:
            if self._tells_against_doubt(span, fit):
                self._agree(step_s)
            return True
        self._distrust(self._cause(span, fit, sudden=fit.misfit - last > 1))
        return False

    def _tells_against_doubt(self, span: _Span, fit: _Fit) -> bool:
        """A fit counts only if the suspected cause would have spoilt it."""
        if self.doubt == NOT_OPTICAL:
            return span.misfit_as_body() > 2 * fit.misfit + 0.2
        if self.doubt == SLIP:
            return fit.slip < 0.1
        return not self._lasting or fit.motion_rad > TOLERANCE_RAD / 2

    def _cause(self, span: _Span, fit: _Fit, sudden: bool) -> str:
        if self._lasting and self.doubt != NOT_OPTICAL:
            return self.doubt
        if fit.slip > 1 and fit.motion_rad < SLIP_RAD:  # A picture at rest fits a camera that looks anywhere.
            return self.doubt if self._lasting else SLIP
        self._failed = self._failed or span
        self._lasting = span.misfit_as_body() < (1 if self._lasting else fit.misfit / 3)
        if self._lasting:
            return NOT_OPTICAL
        return SLIP if fit.slip > 1 else JUMP if sudden and not self.doubt else MISMATCH

    def _offset(self, span: _Span) -> str:
        """Words for the shift in time that makes the poses fit, if one does."""
        times, poses = np.array([time_s for time_s, _ in self._history]), [pose for _, pose in self._history]
        first, last = (int(np.abs(times - each).argmin()) for each in (span.start_s, span.end_s))
        shifts = [by for by in range(-first, len(poses) - last) if abs(times[last + by] - span.end_s) <= SPAN_S]
        misfit, _, by = min((span.fit(poses[first + by], poses[last + by]).misfit, abs(by), by) for by in shifts)
        # A jump is mended by any shift that leaves it out, but an offset by one shift only.
        if misfit > 1 / 3 or by in (0, shifts[0], shifts[-1]) or self.doubt in (JUMP, NOT_OPTICAL):
            return ""
        return OFFSET.format(ms=1000 * abs(times[last + by] - times[last]), way="behind" if by > 0 else "ahead of")

    def _distrust(self, why: str) -> None:
        self.doubt, self._agreed_s = why, 0.0

    def _agree(self, step_s: float) -> None:
        self._agreed_s += step_s
        if self._agreed_s >= TRUST_AFTER_S:
            self.doubt, self._lasting = "", False


@kernel
def _followed(probes: Tables, corners: Table, matches: Table, weights: np.ndarray) -> np.ndarray:
    """Each probe moves as the nearest corner that is on no mover did, and is lost if none is near."""
    kept, count = np.empty(probes.shape), 0
    for probe in range(probes.shape[1]):
        nearest, least = -1, REACH_PX**2
        for i in range(len(matches)):
            squared = (matches[i, 0] - probes[1, probe, 0]) ** 2 + (matches[i, 1] - probes[1, probe, 1]) ** 2
            if squared < least and weights[i] == 1:
                nearest, least = i, squared
        for axis in range(2 if nearest >= 0 else 0):
            kept[0, count, axis] = probes[0, probe, axis]
            kept[1, count, axis] = probes[1, probe, axis] + corners[nearest, axis] - matches[nearest, axis]
        count += nearest >= 0
    return kept[:, :count].copy()


@kernel
def _in_view(rays: Tables, probes: Tables, width: int, height: int) -> np.ndarray:
    kept, count = np.empty(rays.shape), 0
    for i in range(rays.shape[1]):
        for axis in range(3):
            kept[0, count, axis], kept[1, count, axis] = rays[0, i, axis], rays[1, i, axis]
        inside = 0 <= probes[1, i, 0] < width and 0 <= probes[1, i, 1] < height
        count += inside and not math.isnan(rays[0, i, 2] + rays[1, i, 2])
    return kept[:, :count].copy()


def stands_like_a_body(pose: Pose) -> bool:
    """A camera that looks down has its body's x down, and y level. So has one on its side, which its motion clears."""
    x_up, y_up, z_up = pose.rotation[2]
    return bool(x_up < -_LEVEL < z_up and abs(y_up) < _LEVEL)


def _as_optical(pose: Pose) -> Pose:
    return pose._replace(world_from_camera=pose.world_from_camera @ _BODY_FROM_OPTICAL)
