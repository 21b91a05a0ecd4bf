"""Gives each frame its view of the world, if its pose and the calibration can be trusted."""

from __future__ import annotations

import functools
import math

import numpy as np

from ..arrays import Matrix
from ..calibration import OFF_CENTRE, Calibration
from ..camera.lens_check import LAGGING, LensCheck
from ..camera.pose import Pose
from ..camera.pose_check import JUMP, MISMATCH, NOT_OPTICAL, SLIP, PoseCheck, stands_like_a_body
from ..camera.pose_history import OLDEST_S, PoseHistory
from ..camera.registration import CameraMotion
from ..depth.image import Depth
from ..frame.feed import Feed
from ..ground.view import GroundView
from .placer import Placer

SHORTEST_FOCAL = 0.08  # of the longer side; a fisheye that sees all round has twice that
_SKYWARD = math.sin(math.radians(70))


class Locator:
    def __init__(self, placer: Placer) -> None:
        self._check, self._lens_check, self._placer = PoseCheck(), LensCheck(), placer
        self._history = PoseHistory()
        self.guess: GroundView | None = None  # the last view by the last pose, trusted or not
        self.world_from_old: Matrix | None = None  # if the poses jumped in the last view

    @property
    def zoom(self) -> float:
        return self._lens_check.zoom

    def restart(self) -> None:
        """The next frame does not follow the last."""
        self._history, self.guess = PoseHistory(), None
        self._check.restart()
        self._lens_check.restart()
        self._placer.forget()

    def bridge(self, feed: Feed) -> None:
        """For a frame that could not be matched with the last key frame."""
        self._lens_check.bridge(feed.previous.pixels, feed.frame.pixels)

    def forget_lens(self) -> None:
        self._lens_check = LensCheck()

    def down(self, pose: Pose | None) -> np.ndarray | None:
        """Gravity's direction in the optical frame, if poses have agreed with the picture so far."""
        if pose is None or self._check.doubt or not pose.is_finite:
            return None
        return -pose.rotation[2] if pose.rotation[2, 2] <= _SKYWARD else None

    def view(
        self, given: Pose | None, lens: Calibration, depth: Depth | None, camera: CameraMotion,
        frame_from_previous: Matrix, feed: Feed, step_s: float,
    ) -> tuple[GroundView | None, str]:  # fmt: skip
        """For every frame: its view of the world, or else why its pose gives none. `lens` is at its size, unzoomed."""
        unusable = _unusable(given)
        small = _scaled(lens, *feed.frame.shape)
        pose = self._history.update(None if unusable else given, frame_from_previous, small.zoomed(self.zoom), step_s)
        self._check_pose(pose, depth is not None, camera, frame_from_previous, feed.is_key, small, step_s)
        if last := self._history.last:
            ground_z = last.ground_z if last.height_m > 0 else math.nan
            parts = feed.scaling.factor, feed.ignored.allowed, depth
            self.guess = GroundView(lens.zoomed(self.zoom), last.world_from_camera, ground_z, *parts)
        if pose is None:
            return None, unusable
        if doubt := _flaw(lens) or self._doubt(pose, depth is not None):
            self._placer.forget()
            return None, doubt
        self._placer.velocity = self._history.velocity
        return self.guess, ""

    def _check_pose(
        self, pose: Pose | None, has_depth: bool, camera: CameraMotion, frame_from_previous: Matrix, is_key: bool,
        lens: Calibration, step_s: float,
    ) -> None:  # fmt: skip
        history, last_doubt = self._history, self._check.doubt
        pose = pose if history.is_measured else None
        if pose and has_depth:  # Places do not rest on the ground's height then, so it need not be right.
            pose = pose._replace(ground_z=math.nan)
        if history.jumped:
            self._lens_check.restart()
        self._lens_check.update(pose, camera, frame_from_previous, is_key, lens, step_s)
        if self._lens_check.was_just_told or self._lens_check.doubt == LAGGING:
            self._check.restart()
        self._check.update(pose, camera, is_key, lens.zoomed(self.zoom), step_s, history.jumped)
        has_jumped = history.jumped or (self._check.doubt == JUMP and not last_doubt)
        self.world_from_old = history.world_from_old() if has_jumped else None

    def _doubt(self, pose: Pose, has_depth: bool) -> str:
        doubt = self._check.doubt
        if doubt in ("", MISMATCH, SLIP) or (doubt == NOT_OPTICAL and not stands_like_a_body(pose)):
            doubt = self._lens_check.doubt or doubt  # It knows more of the cause.
        if doubt:
            return doubt
        if math.isnan(pose.ground_z) and not has_depth:
            return "the ground's height is unknown"
        if pose.height_m <= 0 and not has_depth:
            return "the pose puts the camera at or under the ground: check the ground's height, and that z is up"
        # A level camera's body frame has z up, which shows even at rest.
        return f"the camera would look at the sky: {NOT_OPTICAL}" if pose.rotation[2, 2] > _SKYWARD else ""


def _flaw(lens: Calibration) -> str:
    """Numbers that no camera has, though they fit any image's shape."""
    if min(lens.fx, lens.fy) < SHORTEST_FOCAL * max(lens.width, lens.height):
        return "the calibration's focal length is too short for any lens: give it in pixels, not in mm or as a share"
    if lens.cropped:
        return ""
    if max(abs(lens.cx), abs(lens.cy)) < 2:
        return "the calibration's optical centre is in the image's corner: give cx and cy in pixels from there"
    if _off_centre(lens, lens.cx, lens.cy) > OFF_CENTRE > 3 * _off_centre(lens, lens.cy, lens.cx):
        return "the calibration's cx and cy seem swapped: give one for the image as it is, after any turning"
    return ""


def _off_centre(lens: Calibration, x: float, y: float) -> float:
    return max(abs(x / lens.width - 0.5), abs(y / lens.height - 0.5))


def _unusable(pose: Pose | None) -> str:
    if pose and not pose.is_finite:
        return "the pose holds NaN or infinity"
    return f"the pose is {pose.age_s:.1f} s older than the frame" if pose and pose.age_s > OLDEST_S else ""


@functools.lru_cache(maxsize=8)
def _scaled(calibration: Calibration, height: int, width: int) -> Calibration:
    return calibration.scaled_to(width, height)
