"""The pipeline: its stages, and what they carry from frame to frame, for one unbroken run of video."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Mask, Matrix
from ..calibration import Calibration
from ..settings import Settings
from .background.model import BackgroundModel
from .camera.registration import CameraMotion, Registration
from .compiled import Workers
from .flow.cells import Motion, cells_on_plane
from .flow.check import MotionCheck
from .frame.feed import Feed
from .frame.frame import Frame
from .objects.finder import ObjectFinder, Objects
from .stopwatch import Stopwatch

FLOOD = 0.7  # of the frame; when more seems to move, it is the camera's motion that is wrong
SUDDEN_FLOOD = 0.15  # of the frame, from one frame to the next, while ...
FEW_FOUND = 0.6  # ... under this share of the corners is found again: a cut to a similar view


class LostError(Exception):
    """The frame cannot be related to those before it. The message says why."""


@dataclass(frozen=True)
class Sighting:
    """What the stages made of one frame, at the working size."""

    camera: CameraMotion
    frame_from_previous: Matrix
    objects: Objects


class Pipeline:
    def __init__(
        self,
        feed: Feed,
        settings: Settings,
        registration: Registration,
        model: BackgroundModel,
        first_id: int,
        workers: Workers,
    ) -> None:
        first_frame, self._unusable = feed.frame, feed.ignored.unusable
        self._registration, self.model, self._workers = registration, model, workers
        self.check = (
            MotionCheck(first_frame, self._unusable, settings.tolerance, workers) if settings.motion_check else None
        )
        self.finder = ObjectFinder(first_frame.shape, feed.ignored.allowed, settings, first_id, workers)
        self._background = Frame(*first_frame.pixels.shape) if settings.register_to == "background" else None
        self._movers: Mask = np.zeros(first_frame.shape, np.uint8)
        self._frames, self._flagged_share = 0, 0.0

    @property
    def could_report(self) -> bool:
        """Whether enough frames have passed for an object to be confirmed."""
        return self._frames >= self.finder.frames_to_confirm

    def advance(
        self, frame: Frame, previous: Frame, calibration: Calibration | None, step_s: float, watch: Stopwatch
    ) -> Sighting:
        with self._workers.meanwhile(self.finder.prepare, frame, previous):
            camera = self._register(frame, previous)
        watch.lap("camera")
        motion = self._motion(frame, previous, camera, calibration, step_s)
        watch.lap("motion")
        difference = self.model.subtract(frame, motion)
        watch.lap("subtract")
        frame_from_previous = cv2.invert(camera.previous_from_frame)[1]
        objects = self.finder.find(difference, frame, previous, motion, frame_from_previous)
        self._refuse_flood(objects.flagged_share, camera)
        watch.lap("objects")
        self.model.learn(objects.movers)
        watch.lap("learn")
        self._movers, self._frames = objects.movers, self._frames + 1
        return Sighting(camera, frame_from_previous, objects)

    def _register(self, frame: Frame, previous: Frame) -> CameraMotion:
        if self._background:
            self._background.fill(self.model.image())
        camera = self._registration.estimate(frame, self._background or previous, self._movers, self._unusable)
        if camera is None:
            raise LostError("too few corners match the last frame: a cut, a blur or a blank view")
        if self._background and self.check:  # The motion check compares with the previous frame all the same.
            previous.expose(*camera.exposure)
        return camera

    def _motion(
        self, frame: Frame, previous: Frame, camera: CameraMotion, calibration: Calibration | None, step_s: float
    ) -> Motion:
        if self.check:
            return self.check.measure(frame, previous, camera, calibration, self._movers, step_s)
        cells = cells_on_plane(camera.previous_from_frame, *frame.shape)
        return Motion(camera.previous_from_frame, step_s, cells, camera.exposure)

    def _refuse_flood(self, flagged_share: float, camera: CameraMotion) -> None:
        growth, self._flagged_share = flagged_share - self._flagged_share, flagged_share
        if flagged_share > FLOOD or (self.could_report and growth > SUDDEN_FLOOD and camera.found_share < FEW_FOUND):
            raise LostError(f"{flagged_share:.0%} of the picture changed: a cut, or a failed fit")
