"""Chooses the key frames, which the networks look at. The others are answered from the camera's motion and tracks."""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from .camera.registration import CameraMotion
from .objects import kalman
from .objects.tracks import Tracks, may_leap

USUAL_S = 0.11  # at most, between key frames; slow movers show better across this than from one frame to the next
SHORTEST_S = 0.028  # and at least, when something asks for one sooner
STARTING_S = 0.14  # in which the first objects are confirmed
FAR_PX = 12.0  # at the working size: a camera that has moved further is hard to match
NEAR_SHARE = 0.01  # of the picture; a box that covers more is near, and its outline changes from frame to frame


class Effort(Enum):
    FOLLOW = auto()  # It is no key frame.
    NEAR = auto()  # The judge runs, but only near things are looked at closely.
    FULL = auto()


class Schedule:
    def __init__(self, frame_area: int) -> None:
        self.near_area = NEAR_SHARE * frame_area
        self.since_key_s = self._since_full_s = self._run_s = 0.0

    def next(self, step_s: float, camera: CameraMotion, tracks: Tracks) -> tuple[Effort, float]:
        """The effort for a frame, and its time since the last key frame. `camera` is against that frame."""
        elapsed_s, self._run_s = self.since_key_s + step_s, self._run_s + step_s
        self._since_full_s += step_s
        effort = self._effort(elapsed_s, step_s, camera, tracks[tracks["logit"] > 0])
        self.since_key_s = elapsed_s if effort is Effort.FOLLOW else 0.0
        self._since_full_s *= effort is not Effort.FULL
        return effort, elapsed_s

    def _effort(self, elapsed_s: float, step_s: float, camera: CameraMotion, likely: Tracks) -> Effort:
        if self._since_full_s + step_s > USUAL_S:
            return Effort.FULL
        if elapsed_s < SHORTEST_S:
            return Effort.FOLLOW
        sizes, soon_s = kalman.sizes(likely), elapsed_s + step_s
        is_fast = np.hypot(*likely["velocity"].T) * step_s > sizes
        if self._run_s < STARTING_S or (may_leap(likely) | is_fast & (likely["id"] == 0)).any():
            return Effort.FULL
        moved_px = np.abs(camera.matches - camera.corners).sum() / max(len(camera.corners), 1)
        is_near = (sizes**2 > self.near_area).any() or moved_px * soon_s / elapsed_s > FAR_PX
        return Effort.NEAR if is_near else Effort.FOLLOW
