"""The pipeline: its stages, and what they carry from frame to frame, for one unbroken run of video."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Mask
from ..calibration import Calibration
from ..settings import Settings
from .background.model import BackgroundModel, SceneMotion
from .camera.egomotion import Egomotion, fit_egomotion
from .camera.lens import Lens
from .camera.registration import CameraMotion, Registration
from .compiled import Workers
from .flow.cells import cell_grid
from .flow.fixtures import Fixtures
from .flow.ground_shift import flat_ground
from .flow.stage import FlowStage
from .frame.feed import Feed
from .frame.frame import Frame
from .frame.visibility import poor_visibility
from .judge.measurements import Measurements
from .judge.stage import Judge, Verdict
from .objects.finder import ObjectFinder, Objects
from .stopwatch import Stopwatch

FLOOD = 0.7  # of the frame; when more seems to move, it is the camera's motion that is wrong
SUDDEN_FLOOD = 0.15  # of the frame, from one frame to the next, while ...
FEW_FOUND = 0.6  # ... under this share of the corners is found again: a cut to a similar view
ERROR_OF_CONTRAST = 0.03  # what resampling and compression add to a pixel's noise


class LostError(Exception):
    """The frame cannot be related to those before it. The message says why."""


@dataclass(frozen=True)
class Sighting:
    """What the stages made of one frame, at the working size. The papers' way has no verdict."""

    camera: CameraMotion
    objects: Objects
    doubt: str  # why the objects may be wrong, or incomplete
    verdict: Verdict | None = None


class Given(NamedTuple):
    """What the user knows of a frame, beside its pixels."""

    step_s: float
    calibration: Calibration | None
    down: np.ndarray | None  # gravity's direction in the optical frame, from a pose that is trusted


class Pipeline:
    """Only here does a stage's output feed back: the movers are kept out of the camera's fit and the background."""

    def __init__(
        self, feed: Feed, settings: Settings, registration: Registration, model: BackgroundModel, first_id: int
    ) -> None:
        self._registration, self.model, self._unusable = registration, model, feed.ignored.unusable
        self.finder = ObjectFinder(feed.frame.shape, feed.ignored.allowed, settings, first_id)
        self._background = Frame(*feed.frame.pixels.shape) if settings.register_to == "background" else None
        self._movers: Mask = np.zeros(feed.frame.shape, np.uint8)
        self._frames, self._flagged_share = 0, 0.0

    @property
    def could_report(self) -> bool:
        """Whether enough frames have passed for an object to be confirmed."""
        return self._frames >= self.finder.frames_to_confirm

    def advance(self, frame: Frame, previous: Frame, given: Given, watch: Stopwatch) -> Sighting:
        camera = self._register(frame, previous)
        watch.lap("camera")
        sighting = self._look(frame, previous, camera, given, watch)
        self._refuse_flood(sighting.objects.flagged_share, camera)
        watch.lap("objects")
        self._movers, self._frames = sighting.objects.movers, self._frames + 1
        self.model.learn(self._movers)
        watch.lap("learn")
        return sighting

    def _look(self, frame: Frame, previous: Frame, camera: CameraMotion, given: Given, watch: Stopwatch) -> Sighting:
        """As the papers do: whatever differs from the background is a mover."""
        ground = flat_ground(camera.previous_from_frame, *frame.shape)
        watch.lap("motion")
        difference = self.model.subtract(frame, _scene_motion(frame, camera, ground, given.step_s, 1.0))
        watch.lap("subtract")
        objects = self.finder.in_difference(difference, camera.frame_from_previous, given.step_s)
        return Sighting(camera, objects, camera.doubt)

    def _not_background(self) -> Mask:
        return self._movers

    def _register(self, frame: Frame, previous: Frame) -> CameraMotion:
        if self._background:
            self._background.fill(self.model.image())
        reference = self._background or previous
        camera = self._registration.estimate(frame, reference, self._not_background(), self._unusable)
        if camera is None:
            raise LostError("too few corners match the last frame: a cut, a blur or a blank view")
        return camera

    def _refuse_flood(self, flagged_share: float, camera: CameraMotion) -> None:
        growth, self._flagged_share = flagged_share - self._flagged_share, flagged_share
        if flagged_share > FLOOD or (self.could_report and growth > SUDDEN_FLOOD and camera.found_share < FEW_FOUND):
            raise LostError(f"{flagged_share:.0%} of the picture changed: a cut, or a failed fit")


class JudgedPipeline(Pipeline):
    """The default: geometry and the background measure, and the judge decides."""

    def __init__(
        self, feed: Feed, settings: Settings, registration: Registration, model: BackgroundModel, first_id: int,
        judge: Judge, workers: Workers,
    ) -> None:  # fmt: skip
        super().__init__(feed, settings, registration, model, first_id)
        self._flow, self._judge = FlowStage(feed.frame, self._unusable, workers), judge
        self._fixtures = Fixtures(cell_grid(*feed.frame.shape))
        self._lens = Lens(None, *feed.frame.shape)
        self._egomotion: Egomotion | None = None

    def _look(self, frame: Frame, previous: Frame, camera: CameraMotion, given: Given, watch: Stopwatch) -> Sighting:
        if given.calibration != self._lens.calibration:
            self._lens = Lens(given.calibration, *frame.shape)
        if self._background:  # Registration has exposed that, and flow compares with the previous frame.
            previous.expose(*camera.exposure)
        egomotion = self._egomotion = fit_egomotion(camera, self._lens, self._egomotion, given.down)
        flow = self._flow.measure(frame, previous, camera, egomotion, self._movers)
        self._fixtures.update(flow, given.step_s)
        watch.lap("motion")
        motion = _scene_motion(frame, camera, flow.ground, given.step_s, flow.noise)
        difference = self.model.subtract(frame, motion)
        watch.lap("subtract")
        measured = Measurements(frame, previous, egomotion, flow, self._fixtures.fixed, motion, difference)
        verdict = self._judge.judge(measured)
        watch.lap("judge")
        objects = self.finder.in_verdict(verdict, measured, camera.frame_from_previous)
        return Sighting(camera, objects, poor_visibility(frame, flow.noise) or camera.doubt, verdict)

    def _not_background(self) -> Mask:
        return self._fixtures.added_to(self._movers)


def _scene_motion(
    frame: Frame, camera: CameraMotion, ground: np.ndarray, step_s: float, mismatch: float
) -> SceneMotion:
    # Cells are matched on smoothed frames, which have about half of a pixel's noise.
    noise = math.hypot(2 * math.sqrt(mismatch), ERROR_OF_CONTRAST * frame.contrast)
    return SceneMotion(camera.previous_from_frame, ground, camera.exposure, step_s, noise)
