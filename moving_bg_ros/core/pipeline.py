"""The pipeline: its stages, and what they carry from frame to frame, for one unbroken run of video."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from .arrays import Image, Mask, Matrix
from .background.model import BackgroundModel, SceneMotion
from .calibration import Calibration
from .camera.egomotion import Egomotion, fit_egomotion
from .camera.exposure import UNCHANGED, combined
from .camera.lens import Lens
from .camera.registration import CameraMotion, Registration
from .close.stage import CloseLook
from .compiled import Workers
from .depth.approach import Approach
from .depth.image import Depth
from .flow.cells import cell_grid
from .flow.fixtures import Fixtures
from .flow.ground_shift import flat_ground
from .flow.stage import FlowStage
from .frame.feed import Feed
from .frame.frame import Frame
from .frame.visibility import poor_visibility
from .judge.measurements import Measurements
from .judge.stage import Judge
from .key_frames import Effort, Schedule
from .objects.judged import JudgedFinder, moving_levels
from .objects.objects import Objects
from .objects.published import PublishedFinder
from .objects.tracks import Tracker
from .settings import Settings
from .stopwatch import Stopwatch

FLOOD = 0.7  # of the frame; when more seems to move, it is the camera's motion that is wrong
SUDDEN_FLOOD = 0.15  # of the frame, from one frame to the next, while ...
FEW_FOUND = 0.6  # ... under this share of the corners is found again: a cut to a similar view
KEY_FRAMES_TO_REPORT = 3
SNOW = "snow or rain hides small movers"
ERROR_OF_CONTRAST = 0.03  # what resampling and compression add to a pixel's noise


class LostError(Exception):
    """The frame cannot be related to those before it. The message says why."""


@dataclass(frozen=True)
class Sighting:
    """What the stages made of one frame."""

    camera: CameraMotion  # against the last key frame, at the working size
    frame_from_previous: Matrix  # at the working size too
    objects: Objects
    moving: Callable[[], Mask]  # gives how surely each pixel of the working size moves
    doubt: str  # why the objects may be wrong, or incomplete


class Given(NamedTuple):
    """What the user has given for a frame."""

    image: Image
    step_s: float
    calibration: Calibration | None
    down: np.ndarray | None  # gravity's direction in the optical frame, from a pose that is trusted
    depth: Depth | None


class Pipeline(ABC):
    """What both ways share: the movers are kept out of the next frame's camera fit, and out of the background."""

    def __init__(
        self, feed: Feed, settings: Settings, registration: Registration, model: BackgroundModel, tracker: Tracker
    ) -> None:
        self._feed, self._registration, self.model, self.tracker = feed, registration, model, tracker
        self._background = Frame(*feed.frame.pixels.shape) if settings.register_to == "background" else None
        self._movers: Mask = np.zeros(feed.frame.shape, np.uint8)
        self._flagged_share, self.could_report = 0.0, False

    @abstractmethod
    def advance(self, given: Given, watch: Stopwatch) -> Sighting:
        """Take in the feed's latest frame. Raises LostError."""

    def _register(self, not_background: Mask) -> CameraMotion:
        if self._background:
            self._background.fill(self.model.image())
        feed = self._feed
        camera = self._registration.estimate(
            feed.frame, self._background or feed.previous, not_background, feed.ignored.unusable
        )
        if camera is None:
            raise LostError("too few corners match the last frame: a cut, a blur or a blank view")
        return camera

    def _learn(self, movers: Mask, flagged_share: float, camera: CameraMotion, watch: Stopwatch) -> None:
        growth, self._flagged_share = flagged_share - self._flagged_share, flagged_share
        if flagged_share > FLOOD or (self.could_report and growth > SUDDEN_FLOOD and camera.found_share < FEW_FOUND):
            raise LostError(f"{flagged_share:.0%} of the picture changed: a cut, or a failed fit")
        self._movers = movers
        self.model.learn(movers)
        watch.lap("learn")


class PublishedPipeline(Pipeline):
    """As the papers do: every frame is a key frame, and whatever differs from the background is a mover."""

    def __init__(
        self, feed: Feed, settings: Settings, registration: Registration, model: BackgroundModel, first_id: int
    ) -> None:
        self._finder = PublishedFinder(feed, settings, first_id)
        super().__init__(feed, settings, registration, model, self._finder.tracker)

    def advance(self, given: Given, watch: Stopwatch) -> Sighting:
        frame, camera = self._feed.frame, self._register(self._movers)
        watch.lap("camera")
        ground = flat_ground(camera.previous_from_frame, *frame.shape)
        watch.lap("motion")
        difference = self.model.subtract(frame, _scene_motion(frame, camera, ground, given.step_s, 1.0))
        watch.lap("subtract")
        in_input = self._feed.scaling.in_input_pixels(camera.frame_from_previous)
        objects, movers, flagged_share = self._finder.find(difference, in_input, given.step_s)
        watch.lap("objects")
        self._learn(movers, flagged_share, camera, watch)
        self.could_report = True
        return Sighting(camera, camera.frame_from_previous, objects, movers.copy, camera.doubt)


class JudgedPipeline(Pipeline):
    """The default: the judge and the fine pass propose, the close look decides, and tracks add up its evidence."""

    def __init__(
        self, feed: Feed, settings: Settings, registration: Registration, model: BackgroundModel, first_id: int,
        judge: Judge, close_look: CloseLook, workers: Workers,
    ) -> None:  # fmt: skip
        self._schedule = Schedule(math.prod(feed.scaling.input_shape))
        self._finder = JudgedFinder(feed, settings, first_id, self._schedule.near_area)
        super().__init__(feed, settings, registration, model, self._finder.tracker)
        self._judge, self._close_look = judge, close_look
        self._flow, self._lens = FlowStage(feed.frame, feed.ignored.unusable, workers), Lens(None, *feed.frame.shape)
        self._fixtures, self._not_background = Fixtures(cell_grid(*feed.frame.shape)), self._movers
        self._approach = Approach(*feed.frame.shape)
        self._egomotion: Egomotion | None = None
        self._key_from_previous, self._exposure = np.eye(3), UNCHANGED  # since the last key frame
        self._moving: Callable[[], Mask] = self._movers.copy
        self._doubt, self._mismatch, self._key_frames = "", math.inf, 0

    def advance(self, given: Given, watch: Stopwatch) -> Sighting:
        feed, camera = self._feed, self._register(self._not_background)
        if not self._background:  # The key frame has followed each frame's exposure.
            camera = camera._replace(exposure=combined(self._exposure, camera.exposure))
        frame_from_previous = camera.frame_from_previous @ self._key_from_previous
        effort, elapsed_s = self._schedule.next(given.step_s, camera, self.tracker.awake)
        feed.is_key = effort is not Effort.FOLLOW
        watch.lap("camera")
        if feed.is_key:
            self._look(camera, given._replace(step_s=elapsed_s), effort, watch)
            frame_from_key, self._key_from_previous, self._exposure = np.eye(3), np.eye(3), UNCHANGED
        else:
            frame_from_key, self._exposure = camera.frame_from_previous, camera.exposure
            self._key_from_previous = camera.previous_from_frame
        self._registration.expect(self._key_from_previous @ cv2.invert(frame_from_previous)[1])
        objects = self._finder.objects(feed.scaling.in_input_pixels(frame_from_key), self._schedule.since_key_s)
        watch.lap("objects")
        moving = functools.partial(moving_levels, self._moving, frame_from_key, objects, feed.scaling.factor)
        return Sighting(camera, frame_from_previous, objects, moving, self._doubt or camera.doubt)

    def _look(self, camera: CameraMotion, given: Given, effort: Effort, watch: Stopwatch) -> None:
        feed, scaling = self._feed, self._feed.scaling
        measured = self._measure(camera, given, watch)
        verdict = self._judge.judge(measured)
        watch.lap("judge")
        flagged_share = cv2.countNonZero(feed.ignored.cleared(verdict.movers)) / verdict.movers.size
        self._learn(verdict.movers, flagged_share, camera, watch)
        frame_from_key, error_px = scaling.in_input_pixels(camera.frame_from_previous), camera.agreement.parallax_px
        request = self._finder.request(frame_from_key, given.step_s, error_px * scaling.factor, effort is Effort.NEAR)
        watch.lap("objects")
        self._finder.take(self._close_look.examine(given.image, measured, verdict, request, frame_from_key, watch))
        self._not_background, self._moving = self._fixtures.added_to(verdict.movers), verdict.moving_now()
        mismatch = min(self._mismatch, measured.flow.noise)  # One jolt is no noise.
        self._mismatch = measured.flow.noise
        self._doubt = poor_visibility(feed.frame, mismatch) or camera.doubt or (SNOW if self._close_look.snows else "")
        self._key_frames += 1
        self.could_report = self._key_frames >= KEY_FRAMES_TO_REPORT

    def _measure(self, camera: CameraMotion, given: Given, watch: Stopwatch) -> Measurements:
        frame, previous = self._feed.frame, self._feed.previous
        if given.calibration != self._lens.calibration:
            self._lens = Lens(given.calibration, *frame.shape)
        if self._background:  # Registration has exposed that, and flow compares with the last key frame.
            previous.expose(*camera.exposure)
        egomotion = self._egomotion = fit_egomotion(camera, self._lens, self._egomotion, given.down)
        flow = self._flow.measure(frame, previous, camera, egomotion, self._movers)
        self._fixtures.update(flow, given.step_s)
        approach = self._approach.measure(given.depth, camera, self._lens, given.step_s)
        watch.lap("motion")
        motion = _scene_motion(frame, camera, flow.ground, given.step_s, flow.noise)
        difference = self.model.subtract(frame, motion)
        watch.lap("subtract")
        return Measurements(frame, previous, egomotion, flow, self._fixtures.fixed, approach, motion, difference)


def _scene_motion(
    frame: Frame, camera: CameraMotion, ground: np.ndarray, step_s: float, mismatch: float
) -> SceneMotion:
    # Cells are matched on smoothed frames, which have about half of a pixel's noise.
    noise = math.hypot(2 * math.sqrt(mismatch), ERROR_OF_CONTRAST * frame.contrast)
    return SceneMotion(camera.previous_from_frame, ground, camera.exposure, step_s, noise)
