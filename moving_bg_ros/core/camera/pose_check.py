"""Holds the given poses against the picture, and names the likely cause when they disagree.

From one frame to the next, a pose's noise is as large as the camera's motion. So a few points are followed for half a
second, over which an error adds up and noise does not.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ...calibration import Calibration
from .pose import Pose, angles_rad, misfit_rad, shortfall_rad
from .registration import CameraMotion

SPAN_S = 0.5
PROBES, FEWEST_PROBES = 96, 12
REACH_PX = 5.0  # A corner further from a probe may be at another depth.
TOLERANCE_RAD = math.radians(1.7)  # for two poses' noise, ...
TOLERANCE_OF_MOTION = 0.2  # ... plus this share of how far the picture moved, for the lens and the probes' drift
SLIP_RAD = math.radians(0.6)  # of `shortfall_rad`: some 0.7 m of false travel, seen from 40 m up
TRUST_AFTER_S = 1.0  # of agreement
JUMP_M = 0.2  # from where its speed would have taken the camera, plus what these two allow:
HARDEST_M_S2 = 20.0  # acceleration
JUMP_JITTERS = 5.0  # times the poses' usual scatter
_HISTORY = 128  # poses: two spans, at any usual frame rate
_STEPS = 7  # over which the usual velocity is taken
_LEVEL = 0.3  # the sine of an axis that counts as level

NOT_OPTICAL = "the pose seems to be of the camera's body (x ahead, z up), not of its optical frame (z ahead, y down)"
JUMP = "the pose jumped, as when localisation corrects itself"
SLIP = "the pose travels further than the picture does: a wheel slips, or the ground is lower than given"
OFFSET = "the pose is about {ms:.0f} ms {way} the picture: a time offset between the camera's stamps and the pose's"
MISMATCH = "the pose disagrees with the picture: check for a time offset, the camera's mounting and its calibration"
_BODY_FROM_OPTICAL = np.array([(0, 0, 1, 0), (-1, 0, 0, 0), (0, -1, 0, 0), (0, 0, 0, 1.0)])


class _Span(NamedTuple):
    """The same points, as unit rays from two frames."""

    before: Pose
    now: Pose
    start_s: float
    end_s: float
    rays_before: np.ndarray
    rays_now: np.ndarray

    def misfit(self, before: Pose, now: Pose) -> float:
        """Over 1 if these poses cannot be the two frames'."""
        tolerance = TOLERANCE_RAD + TOLERANCE_OF_MOTION * self.motion_rad
        return misfit_rad(before, now, self.rays_before, self.rays_now) / tolerance

    def misfit_as_body(self) -> float:
        return self.misfit(_as_optical(self.before), _as_optical(self.now))

    @property
    def motion_rad(self) -> float:
        return float(np.median(angles_rad(self.rays_before, self.rays_now)))


class PoseCheck:
    def __init__(self) -> None:
        self.doubt = ""  # why the poses are not to be used
        self._agreed_s = self._time_s = 0.0
        self._history: deque[tuple[float, Pose]] = deque(maxlen=_HISTORY)
        self._velocities: deque[np.ndarray] = deque(maxlen=_STEPS)
        self._failed: _Span | None = None
        self._lasting = False  # whether the cause is one that a camera at rest would hide
        self._seen_any = False
        self.restart()

    def restart(self) -> None:
        """The next frame does not follow the last. A doubt stays."""
        self._history.clear()
        self._velocities.clear()
        self._start: tuple[float, Pose] | None = None
        self._probes = np.empty((2, 0, 2))  # in the span's first frame, and in the last one
        self._failed, self._misfit = None, 0.0

    @property
    def velocity(self) -> np.ndarray:
        """The camera's, of late."""
        return np.median(self._velocities, axis=0) if self._velocities else np.zeros(3)

    def update(self, pose: Pose | None, camera: CameraMotion, lens: Calibration, step_s: float) -> None:
        """For every frame, also one without a pose. `lens` is at the working size."""
        self._time_s += step_s
        self._follow(camera)
        if pose is None:
            return
        if not self._seen_any and _stands_like_a_body(pose):
            self.doubt, self._lasting = NOT_OPTICAL, True
        self._seen_any, jumped = True, self._jumped(pose)
        self._history.append((self._time_s, pose))
        span = self._span(pose, lens)
        if jumped:
            self._distrust(self.doubt if self._lasting else JUMP)
        elif span is not None:
            if self._judge(span, step_s) and span.end_s - span.start_s < SPAN_S:
                return
        elif not self._lasting:  # The picture has nothing to say against it.
            self._agree(step_s)
        chosen = camera.corners[camera.weights == 1]
        self._probes = np.array([chosen[:: len(chosen) // PROBES + 1]] * 2, np.float64)
        self._start, self._misfit = (self._time_s, pose), 0.0

    def _follow(self, camera: CameraMotion) -> None:
        """Each probe moves as the nearest corner that is on no mover did, and is lost if none is near."""
        still = camera.weights == 1
        corners, matches = camera.corners[still], camera.matches[still]
        if not len(corners):
            self._probes = self._probes[:, :0]
        elif self._probes.size:
            nearest = ((matches * matches).sum(axis=1) - 2 * self._probes[1] @ matches.T).argmin(axis=1)
            near = np.linalg.norm(matches[nearest] - self._probes[1], axis=1) < REACH_PX
            self._probes[1] += corners[nearest] - matches[nearest]
            self._probes = self._probes[:, near]

    def _span(self, pose: Pose, lens: Calibration) -> _Span | None:
        if self._start is None or self._time_s - self._start[0] > 4 * SPAN_S:
            return None
        rays = lens.bearings(self._probes).reshape(2, -1, 3)
        in_view = ((self._probes[1] >= 0) & (self._probes[1] < (lens.width, lens.height))).all(axis=1)
        rays = rays[:, in_view & np.isfinite(rays).all(axis=(0, 2))]
        if rays.shape[1] < FEWEST_PROBES:
            return None
        return _Span(self._start[1], pose, self._start[0], self._time_s, rays[0], rays[1])

    def _jumped(self, pose: Pose) -> bool:
        if not self._history:
            return False
        last_s, last = self._history[-1]
        step_s, usual = self._time_s - last_s, self.velocity
        velocity, jumped = (pose.place - last.place) / step_s, False
        if len(self._velocities) > 2:
            jitter = np.median(np.linalg.norm(np.array(self._velocities) - usual, axis=1))
            surprise = np.linalg.norm(velocity - usual) - JUMP_JITTERS * jitter - HARDEST_M_S2 * step_s
            jumped = bool(surprise * step_s > JUMP_M)
        self._velocities.append(velocity)
        return jumped

    def _judge(self, span: _Span, step_s: float) -> bool:
        """Whether the poses fit."""
        last, self._misfit = self._misfit, span.misfit(span.before, span.now)
        if self._failed and self._time_s - self._failed.end_s >= SPAN_S:
            # Only now are there poses late enough to show that they lag.
            failed, self._failed = self._failed, None
            if offset := self._offset(failed):
                self.doubt, self._lasting = offset, True
        slip = shortfall_rad(span.before, span.now, span.rays_before, span.rays_now) / SLIP_RAD
        if max(self._misfit, slip) <= 1:
            if self._tells_against_doubt(span, slip):
                self._agree(step_s)
            return True
        self._distrust(self._cause(span, slip > 1, sudden=self._misfit - last > 1))
        return False

    def _tells_against_doubt(self, span: _Span, slip: float) -> bool:
        """A fit counts only if the suspected cause would have spoilt it."""
        if self.doubt == NOT_OPTICAL:
            return span.misfit_as_body() > 2 * self._misfit + 0.2
        if self.doubt == SLIP:
            return slip < 0.1
        return not self._lasting or span.motion_rad > TOLERANCE_RAD / 2

    def _cause(self, span: _Span, slips: bool, sudden: bool) -> str:
        if self._lasting and self.doubt != NOT_OPTICAL:
            return self.doubt
        if slips and span.motion_rad < SLIP_RAD:  # A picture at rest fits a camera that looks anywhere.
            return self.doubt if self._lasting else SLIP
        self._failed = self._failed or span
        self._lasting = span.misfit_as_body() < (1 if self._lasting else self._misfit / 3)
        if self._lasting:
            return NOT_OPTICAL
        return SLIP if slips else JUMP if sudden and not self.doubt else MISMATCH

    def _offset(self, span: _Span) -> str:
        """Words for the shift in time that makes the poses fit, if one does."""
        times, poses = np.array([time_s for time_s, _ in self._history]), [pose for _, pose in self._history]
        first, last = (int(np.abs(times - each).argmin()) for each in (span.start_s, span.end_s))
        shifts = [by for by in range(-first, len(poses) - last) if abs(times[last + by] - span.end_s) <= SPAN_S]
        misfit, _, by = min((span.misfit(poses[first + by], poses[last + by]), abs(by), by) for by in shifts)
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


def _stands_like_a_body(pose: Pose) -> bool:
    """A camera that looks down has its body's x down, and y level. So has one on its side, which its motion clears."""
    x_up, y_up, z_up = pose.rotation[2]
    return bool(x_up < -_LEVEL < z_up and abs(y_up) < _LEVEL)


def _as_optical(pose: Pose) -> Pose:
    return pose._replace(world_from_camera=pose.world_from_camera @ _BODY_FROM_OPTICAL)
