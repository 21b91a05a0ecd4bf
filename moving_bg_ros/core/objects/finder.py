"""From a frame's difference with the background to tracked objects."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...arrays import Floats, Integers, Mask, Matrix
from ...settings import Settings
from ..compiled import Workers, kernel
from ..compiled.planes import mask_above
from ..flow.cells import ACTIVE, RESTING, TENTATIVE, Motion
from ..frame.frame import Frame
from .belief import Belief
from .blobs import Blobs, find_blobs, measure_motion
from .runs import Runs, paint
from .shadows import cut_shadows
from .specks import follow_specks
from .tracks import CONFIRM, Tracker, Tracks

FEWEST_PIXELS = 6  # at the working size; fewer cannot be told from noise


@dataclass(frozen=True)
class Objects:
    tracks: Tracks  # those to report
    movers: Mask  # all that may be moving, shadows and unconfirmed tracks too, at the working size
    flagged_share: float  # of the frame, before any blob was dropped
    _runs: Runs
    _reported: Mask  # by region of `_runs`

    def paint(self, mask: Mask, factor: int) -> None:
        """Set the reported objects in a mask `factor` times the working size."""
        paint(self._runs, self._reported, factor, mask)


class ObjectFinder:
    def __init__(
        self, shape: tuple[int, int], allowed: Mask | None, settings: Settings, first_id: int, workers: Workers
    ) -> None:
        self._allowed, self._strictness = allowed, settings.tolerance
        self._min_area = float(max(settings.min_area * shape[0] * shape[1], FEWEST_PIXELS))
        self.belief = Belief(*shape, workers) if settings.motion_check else None
        self.tracker = Tracker(first_id, CONFIRM if settings.motion_check else 0.0)
        self.frames_to_confirm = math.ceil(CONFIRM) + 1 if settings.motion_check else 1

    def prepare(self, frame: Frame, previous: Frame) -> None:
        """Call before `find`. It may run beside the camera's registration."""
        if self.belief:
            self.belief.prepare(frame, previous)

    def find(
        self, difference: Floats, frame: Frame, previous: Frame, motion: Motion, frame_from_previous: Matrix
    ) -> Objects:
        mask = self._foreground(difference, frame, previous, motion)
        blobs, runs = find_blobs(mask, self._min_area)
        with_shadows = runs.copy()
        if self.belief:
            cut_shadows(blobs, runs, difference)
            measure_motion(blobs, runs, self.belief.planes, motion.cells, self._strictness, motion.depth)
            if not motion.depth:  # In a street, every glint on a near wall would be a speck.
                beliefs = self.belief.planes, self.belief.before
                follow_specks(blobs, frame.colour, previous.colour, *beliefs, motion.cells, self._strictness)
        tracks, ids = self.tracker.update(blobs, frame_from_previous, motion.step_s)
        protected, reported = _mask_values(blobs, ids)
        movers = np.zeros(frame.shape, np.uint8)
        paint(with_shadows, protected, 1, movers)
        return Objects(tracks, movers, cv2.countNonZero(mask) / mask.size, runs, reported)

    def _foreground(self, difference: Floats, frame: Frame, previous: Frame, motion: Motion) -> Mask:
        if self.belief:
            mask = self.belief.weigh(difference, frame, previous, motion)
        else:
            mask = cv2.medianBlur(mask_above(difference, 0.0, *frame.shape), 3)
        return mask if self._allowed is None else mask & self._allowed


@kernel
def _mask_values(blobs: Blobs, ids: Integers) -> tuple[Mask, Mask]:
    """What each blob is painted with: for the model, which must not learn it, and for the user."""
    protected, reported = np.zeros(len(blobs), np.uint8), np.zeros(len(blobs), np.uint8)
    for index, blob in enumerate(blobs):
        if ids[index] > 0:
            protected[index], reported[index] = RESTING if blob.support < 0 else ACTIVE, 255
        elif ids[index] == 0:
            protected[index] = TENTATIVE
    return protected, reported
