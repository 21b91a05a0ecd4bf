"""The poses so far: the camera's velocity, whether they jump, and an old one brought up to date.

Poses often come at a fraction of the camera's rate. The travel since the last is guessed; the turn is the picture's.
"""

from __future__ import annotations

import math
from collections import deque
from statistics import median

import numpy as np

from ..arrays import Matrix, Table
from ..calibration import Calibration
from .pose import Pose
from .projection import projected

OLDEST_S = 0.6  # A pose is carried forward for this long. One that stays the same for longer is at rest.
JUMP_M = 0.2  # from where its speed would have taken the camera, plus what these allow:
HARDEST_M_S2 = 20.0  # acceleration
JUMP_JITTERS = 5.0  # times the poses' usual scatter
_STEPS = 7  # over which the usual velocity is taken
_SLOW_S = 0.09  # Between poses that are this far apart, one step gives the velocity better than several.
_MOMENT_S = 1e-3
_CROSS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]) * 0.1  # focal lengths from the optical centre


class PoseHistory:
    def __init__(self) -> None:
        self.velocity = [0.0, 0.0, 0.0]  # of late
        self.jumped = False  # in this frame
        self.is_measured = True  # False while a pose is carried forward at an unknown speed
        self._time_s = self._came_s = self._moved_s = self._interval_s = 0.0
        self._given: Pose | None = None
        self.last: Pose | None = None
        self._before: Pose | None = None
        self._velocities: deque[list[float]] = deque(maxlen=_STEPS)
        self._steps: deque[tuple[float, float, Matrix]] = deque()  # each one's end, length and homography

    def update(self, pose: Pose | None, frame_from_previous: Matrix, lens: Calibration, step_s: float) -> Pose | None:
        """For every frame. Returns the pose at its time. The homography is at the size of `lens`."""
        self._time_s, self.jumped = self._time_s + step_s, False
        self._steps.append((self._time_s, step_s, frame_from_previous))
        while self._steps[0][0] < self._time_s - OLDEST_S:
            self._steps.popleft()
        if pose is None:
            return None
        last, self._given, taken_s = self._given, pose, self._time_s - pose.age_s
        if last is None:
            self._came_s = self._moved_s = taken_s
        elif pose.age_s or pose.world_from_camera.tobytes() != last.world_from_camera.tobytes():
            self._came_s = taken_s
        self.jumped = last is not None and self._travel(last, pose, taken_s, step_s)
        unturned_s, stale_s = self._time_s - self._came_s, self._time_s - self._moved_s
        self.is_measured = bool(self._velocities) or stale_s < _MOMENT_S
        if taken_s - self._moved_s > self._interval_s * 1.5 - step_s:  # A newer one was due: it has stopped.
            stale_s = 0.0
        is_slow = self._velocities and self._interval_s > _SLOW_S and not self.jumped
        travel = np.multiply(self._velocities[-1] if is_slow else self.velocity, stale_s)
        if stale_s > _MOMENT_S or _MOMENT_S < unturned_s <= OLDEST_S:
            pose = self._carry(pose, travel, lens)
        self._before, self.last = self.last, pose
        return pose

    def world_from_old(self) -> Matrix:
        """Had the world jumped in this frame."""
        if self._before is None or self.last is None:
            return np.eye(4)
        expected = self._before.world_from_camera.copy()
        expected[:3, 3] += np.multiply(self.velocity, self._steps[-1][1])
        return self.last.world_from_camera @ np.linalg.inv(expected)

    def _travel(self, last: Pose, pose: Pose, taken_s: float, frame_s: float) -> bool:
        """Notes the velocity, unless the place is only held. Returns whether it jumped."""
        step_s, usual, travel = taken_s - self._moved_s, self.velocity, (pose.place - last.place).tolist()
        rests = self._velocities and not any(self._velocities[-1])
        if step_s < _MOMENT_S or not (any(travel) or rests or step_s > OLDEST_S):
            return False
        velocity, jumped = [each / step_s for each in travel], False
        if len(self._velocities) > 2 and any(travel):
            jitter = median([math.dist(each, usual) for each in self._velocities])
            surprise = math.dist(velocity, usual) - JUMP_JITTERS * jitter - HARDEST_M_S2 * step_s
            timing_m = math.hypot(*usual) * min(step_s - frame_s, frame_s)  # A held pose's time is known to a frame.
            jumped = surprise * step_s > JUMP_M + max(timing_m, 0)
        if not any(travel) and not rests:
            self._velocities.clear()
        self._velocities.append(velocity)
        self.velocity = [median(axis) for axis in zip(*self._velocities, strict=True)]
        self._moved_s, self._interval_s = taken_s, step_s if any(travel) else 0.0
        return jumped

    def _carry(self, pose: Pose, travel: np.ndarray, lens: Calibration) -> Pose:
        """Turned so that the ground in the middle of the picture stays where it was."""
        matrix = pose.world_from_camera.copy()
        matrix[:3, 3] += travel
        if _MOMENT_S < self._time_s - self._came_s <= OLDEST_S:
            pixels = _CROSS * lens.fx + (lens.cx, lens.cy)
            then, now = lens.bearings(pixels) @ pose.rotation.T, lens.bearings(self._followed(pixels))
            if pose.height_m > 0:
                then -= np.maximum(-then[:, 2:], 0) / pose.height_m * travel
            if np.isfinite(now).all():
                left, _, right = np.linalg.svd(then.T @ now)
                matrix[:3, :3] = left * (1, 1, np.linalg.det(left @ right)) @ right
        return pose._replace(world_from_camera=matrix)

    def _followed(self, pixels: Table) -> Table:
        """From when the pose was taken, to now."""
        for end_s, step_s, frame_from_previous in self._steps:
            if end_s > self._came_s:
                pixels = pixels + min((end_s - self._came_s) / step_s, 1) * (
                    projected(frame_from_previous, pixels) - pixels
                )
        return pixels
