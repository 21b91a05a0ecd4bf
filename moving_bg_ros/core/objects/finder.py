"""The objects stage: from the pixels of movers to tracked objects."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Integers, Mask, Matrix
from ...settings import Settings
from ..background.model import Difference
from ..compiled.planes import mask_above
from ..judge.measurements import Measurements
from ..judge.stage import Verdict, level_of
from .blobs import Blobs, Demands, find_blobs, measure_blobs
from .grouping import group_pixels
from .realness import realness
from .runs import Runs, connected_runs, paint
from .speck_blobs import with_specks
from .specks import SpeckTracker
from .tracks import AS_PUBLISHED, JUDGED, Tracker, Tracks

FEWEST_JUDGED, FEWEST_UNJUDGED = 3, 6  # pixels at the working size; fewer cannot be told from noise
OUTLINE_LOGIT = -0.7  # Under 0, since training makes the judge wary of phantoms, and so of thin limbs.
CORE_LOGIT = 1.3  # A blob whose core has less does not count towards a report.
SPECK_CHANGED = 0.1  # Nor does a speck that has differed less from the background.
FLAT_PX = 0.3  # With more parallax, a car ahead that keeps its distance may seem still too.


class Objects(NamedTuple):
    tracks: Tracks  # those to report
    blobs: Blobs
    scores: np.ndarray  # by track
    movers: Mask  # all that may be moving, unconfirmed tracks too, at the working size
    flagged_share: float  # of the frame, before any blob was dropped
    runs: Runs
    ids: Integers  # by blob, as the tracker gives them

    def paint(self, mask: Mask, factor: float) -> None:
        """Set the reported objects in a mask `factor` times the working size."""
        paint(self.runs, self.ids, 1, factor, mask)


class ObjectFinder:
    def __init__(self, shape: tuple[int, int], allowed: Mask | None, settings: Settings, first_id: int) -> None:
        self._shape, self._allowed, self._specks = shape, allowed, SpeckTracker()
        self._added_logit = 1 - 2 * settings.sensitivity
        lifetime, fewest = (JUDGED, FEWEST_JUDGED) if settings.motion_check else (AS_PUBLISHED, FEWEST_UNJUDGED)
        self._min_area = float(max(settings.min_area * shape[0] * shape[1], fewest))
        self.tracker, self.frames_to_confirm = Tracker(first_id, lifetime), math.ceil(lifetime.confirm) + 1

    def in_verdict(self, verdict: Verdict, measured: Measurements, frame_from_previous: Matrix) -> Objects:
        is_flat = measured.egomotion.parallax_px < FLAT_PX
        _, mask = cv2.threshold(verdict.belief, level_of(OUTLINE_LOGIT + self._added_logit), 255, cv2.THRESH_BINARY)
        mask = self._where_allowed(mask)
        runs = group_pixels(mask, verdict.belief, verdict.cells)
        blobs = find_blobs(runs, self._min_area)
        demands = Demands(CORE_LOGIT + 1.5 * self._added_logit, is_flat)
        measure_blobs(blobs, runs, verdict.belief, measured.flow, verdict.gains, demands)
        specks, least_changed = self._specks.update(measured, is_flat), SPECK_CHANGED + 0.15 * self._added_logit
        blobs, runs = with_specks(blobs, runs, specks, least_changed, self._min_area)
        tracks, ids = self.tracker.update(blobs, frame_from_previous, measured.motion.step_s)
        flagged_share = cv2.countNonZero(self._where_allowed(verdict.movers)) / mask.size
        return Objects(tracks, blobs, realness(tracks, blobs), verdict.movers, flagged_share, runs, ids)

    def in_difference(self, difference: Difference, frame_from_previous: Matrix, step_s: float) -> Objects:
        """As the papers do: a median filter, closing, and connected regions."""
        mask = self._where_allowed(cv2.medianBlur(mask_above(difference.changed, 0.0, *self._shape), 3))
        runs = connected_runs(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, None))
        blobs = find_blobs(runs, self._min_area)
        tracks, ids = self.tracker.update(blobs, frame_from_previous, step_s)
        movers = np.zeros(self._shape, np.uint8)
        paint(runs, ids, 0, 1.0, movers)
        return Objects(tracks, blobs, tracks["score"], movers, cv2.countNonZero(mask) / mask.size, runs, ids)

    def _where_allowed(self, mask: Mask) -> Mask:
        return mask if self._allowed is None else mask & self._allowed
