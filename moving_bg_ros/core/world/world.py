"""All that the detector knows in metres: which lens, pose and depth to trust, where objects are, and who stands."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..arrays import Image, Matrix
from ..calibration import Calibration
from ..camera.pose import Pose
from ..camera.registration import CameraMotion
from ..clock import WENT_BACK, Tick
from ..depth.check import DepthCheck
from ..depth.image import Depth
from ..frame.feed import Feed
from ..ground.view import GroundView
from ..results import Detection, Result, State
from .likeness import Likeness, Shot
from .locator import Locator
from .placer import Placer
from .standing import Standing


class World:
    """For each frame: `begin`; if it is no repeat, `usable` and `view`; and `finish`."""

    def __init__(self) -> None:
        self.placer, self._standing, self._depth_check = Placer(), Standing(), DepthCheck()
        self._locator: Locator | None = None  # from the first pose on
        self._fitted: Calibration | None = None
        self._pose: Pose | None = None
        self._unchecked: tuple[tuple[Detection, ...], GroundView] | None = None  # kept for a repeated frame
        self._step_s, self._lens_reason, self._pose_reason, self._depth_reason = 0.0, "", "", ""

    @property
    def lens(self) -> Calibration | None:
        """At the frame's size and zoom."""
        return self._fitted.zoomed(self._locator.zoom) if self._fitted and self._locator else self._fitted

    @property
    def down(self) -> np.ndarray | None:
        """Gravity's direction in the optical frame, if the pose is trusted."""
        return self._locator.down(self._pose) if self._locator and self._fitted else None

    def begin(self, feed: Feed, tick: Tick, calibration: Calibration | None, pose: Pose | None) -> None:
        self._step_s, self._pose = tick.step_s, pose
        self._fitted, self._lens_reason = _fitted(calibration, *feed.scaling.input_shape)
        self.placer.time_s += tick.step_s
        if tick.broken_by == WENT_BACK and self._locator:  # A recording starts again. After a gap, the zoom holds.
            self._locator.forget_lens()

    def usable(self, depth: Depth | None, feed: Feed, step_s: float) -> Depth | None:
        if depth is None:
            self._depth_reason = ""
            return None
        height_m = self._pose.height_m if self._pose else math.nan
        self._depth_reason = self._depth_check.doubt(
            depth, feed.frame.pixels, self._fitted, self.down, height_m, step_s
        )
        return None if self._depth_reason else depth

    def view(
        self, camera: CameraMotion, frame_from_previous: Matrix, depth: Depth | None, feed: Feed, step_s: float
    ) -> GroundView | None:
        if not (self._pose or self._locator):
            return None
        locator = self._locator = self._locator or Locator(self.placer)
        if self._fitted is None:
            self.restart()
            return None
        view, self._pose_reason = locator.view(
            self._pose, self._fitted, depth, camera, frame_from_previous, feed, step_s
        )
        if locator.world_from_old is not None:
            self._standing.follow_jump(locator.world_from_old)
        return view

    def finish(self, result: Result, feed: Feed) -> Result:
        """With the lens, the reasons, and those who stand."""
        standing, pose_reason = result.standing, "" if result.state is State.LOST else self._pose_reason
        if self._locator:
            standing = self._standing.update(feed.frame.pixels, result, self._step_s, self._locator.guess)
        if self._pose and not (self._fitted or result.ground):
            pose_reason = self._lens_reason
        if not result.repeated:
            self._unchecked = None
        return replace(
            result, pose_reason=pose_reason, depth_reason=self._depth_reason, standing=standing, calibration=self.lens
        )

    def place_unchecked(self, result: Result, pose: Pose, lens: Calibration, velocity: list[float]) -> Result:
        """The last frame's result, by a pose that is given afterwards."""
        if not (result.belief and pose.is_finite and pose.height_m > 0):
            return result
        if not (result.repeated and self._unchecked):
            view = GroundView(lens, pose.world_from_camera, pose.ground_z, result.belief.factor, result.belief.allowed)
            self.placer.velocity = velocity
            self._unchecked = self._placed(result.detections, view), view
        return replace(result, detections=self._unchecked[0], ground=self._unchecked[1], calibration=lens)

    def _placed(self, found: tuple[Detection, ...], view: GroundView) -> tuple[Detection, ...]:
        rows = np.array([(each.id, *each.xywh, *each.velocity) for each in found]).reshape(-1, 7)
        places = self.placer.place(view, rows[:, 0].astype(np.int64), rows[:, 1:5].astype(np.int64), rows[:, 5:].copy())
        pairs = zip(found, places, strict=True)
        return tuple(Detection(each.xywh, each.id, each.score, each.velocity, each.age_s, *at) for each, at in pairs)

    def restart(self) -> None:
        """The next frame does not follow the last. Those who stand are remembered."""
        self._pose_reason = ""
        if self._locator:
            self._locator.restart()

    def bridge(self, feed: Feed) -> None:
        """For a frame that could not be matched with the last key frame."""
        if self._locator:
            self._locator.bridge(feed)

    @staticmethod
    def rehearse(frame: Image, result: Result) -> None:
        """Reaches the kernels that only a near object would."""
        if result.ground and result.obstacles is not None:
            Likeness.upright((0, 0, 16, 16), 1.0, result.mask, Shot(np.atleast_3d(frame), result.ground))


def _fitted(calibration: Calibration | None, height: int, width: int) -> tuple[Calibration | None, str]:
    """The lens of such frames; or else why there is none."""
    if calibration is None:
        return None, "places need the camera's calibration"
    try:
        return calibration.fitted_to(width, height), ""
    except ValueError as error:
        return None, str(error)
