"""Turns what the pipeline saw, at the working size, into a result in the input's pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..results import Detection, Result, State
from .frame.feed import Feed
from .frame.scaling import Scaling
from .objects.tracks import Tracks
from .pipeline import Sighting

_COLUMNS = ("left", "top", "right", "bottom", "id", "score", "velocity_x", "velocity_y")


@dataclass(frozen=True)
class Report:
    """Small enough to keep, so that a repeated frame can be answered again with arrays of its own."""

    state: State
    reason: str = ""
    sighting: Sighting | None = None
    timed: bool = False  # whether stamps gave the time step
    repeated: bool = False

    def as_result(self, feed: Feed) -> Result:
        scaling, sighting = feed.scaling, self.sighting
        mask = np.zeros(scaling.input_shape, np.uint8)
        if sighting is None:
            return Result(self.state, mask, reason=self.reason, repeated=self.repeated)
        detections: tuple[Detection, ...] = ()
        if self.state.can_see:
            sighting.objects.paint(mask, scaling.factor)
            feed.ignored.erase(mask)
            detections = _detections(sighting.objects.tracks, scaling, self.timed)
        homography = np.eye(3) if self.repeated else scaling.in_input_pixels(sighting.frame_from_previous)
        inliers, error_px = sighting.camera.agreement()
        return Result(
            self.state, mask, detections, homography, self.reason, inliers, error_px * scaling.factor, self.repeated
        )


def _detections(tracks: Tracks, scaling: Scaling, timed: bool) -> tuple[Detection, ...]:
    speed_up = scaling.factor if timed else math.nan
    return tuple(
        Detection(scaling.box_in_input(left, top, right, bottom), number, score, (x * speed_up, y * speed_up))
        for left, top, right, bottom, number, score, x, y in zip(
            *(tracks[name].tolist() for name in _COLUMNS), strict=True
        )
    )
