"""Objects as the papers find them: a median filter, closing, and connected regions."""

from __future__ import annotations

import functools
import math

import cv2
import numpy as np

from ..arrays import Mask, Matrix
from ..background.model import Difference
from ..compiled.planes import mask_above
from ..frame.blobs import find_blobs
from ..frame.feed import Feed
from ..frame.runs import paint
from ..settings import Settings
from . import kalman
from .objects import Objects, whole_pixels
from .tracks import AS_PUBLISHED, Tracker

FEWEST_PIXELS = 6  # at the working size; fewer cannot be told from noise
UNKNOWN_SPEED = 10.0  # sizes a second: the error of a velocity that is not measured


class PublishedFinder:
    def __init__(self, feed: Feed, settings: Settings, first_id: int) -> None:
        self._scaling, self._ignored, self.tracker = feed.scaling, feed.ignored, Tracker(first_id, AS_PUBLISHED)
        self._min_area = float(max(settings.min_area * math.prod(feed.scaling.shape), FEWEST_PIXELS))

    def find(self, difference: Difference, frame_from_previous: Matrix, step_s: float) -> tuple[Objects, Mask, float]:
        """Also their pixels at the working size, and the share of the frame that differs."""
        mask = self._ignored.cleared(cv2.medianBlur(mask_above(difference.changed, 0.0, *self._scaling.shape), 3))
        blobs, movers = find_blobs(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, None), self._min_area), np.zeros_like(mask)
        paint(blobs.runs, 1.0, movers)

        boxes, tracker = self._scaling.boxes_in_input(blobs.boxes), self.tracker
        unknown = UNKNOWN_SPEED * (boxes[:, 2:] - boxes[:, :2]).mean(axis=1)
        measured = kalman.measurements(boxes, np.full(len(boxes), kalman.MISFIT), np.zeros((len(boxes), 2)), unknown)
        tracker.predict(frame_from_previous, step_s, 0.0)
        tracker.update(measured, np.ones(len(boxes)), np.ones(len(tracker.awake), bool))
        tracks = tracker.awake[tracker.awake["sighting"] >= 0]
        xywh = whole_pixels(boxes[tracks["sighting"]], self._scaling.input_shape)
        painter = functools.partial(paint, blobs.runs, self._scaling.factor)
        return (
            Objects(tracks, xywh, -np.expm1(-tracks["evidence"]), painter),
            movers,
            cv2.countNonZero(mask) / mask.size,
        )
