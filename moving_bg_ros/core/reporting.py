"""Turns what the pipeline saw, at the working size, into a result in the input's pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..given_boxes import Belief
from ..ground import GroundView
from ..results import Detection, Result, State
from .frame.feed import Feed
from .frame.scaling import Scaling
from .objects.boxes import BOX
from .objects.finder import Objects
from .pipeline import Sighting


@dataclass(frozen=True)
class Report:
    """Small enough to keep, so that a repeated frame can be answered again with arrays of its own."""

    state: State
    reason: str = ""
    sighting: Sighting | None = None
    detections: tuple[Detection, ...] = ()
    ground: GroundView | None = None
    pose_reason: str = ""
    repeated: bool = False

    def as_result(self, feed: Feed) -> Result:
        scaling, sighting = feed.scaling, self.sighting
        mask = np.zeros(scaling.input_shape, np.uint8)
        if sighting is None:
            return Result(self.state, mask, reason=self.reason, repeated=self.repeated)
        belief = None
        if self.state.can_see:
            levels = sighting.verdict.moving_now() if sighting.verdict else sighting.objects.movers.copy()
            belief = Belief(levels, scaling.factor, feed.ignored.allowed)
            sighting.objects.paint(mask, scaling.factor)
            feed.ignored.erase(mask)
        homography = np.eye(3) if self.repeated else scaling.in_input_pixels(sighting.camera.frame_from_previous)
        inliers, error_px = sighting.camera.agreement()
        return Result(
            self.state, mask, self.detections, homography, self.reason, inliers, error_px * scaling.factor,
            self.repeated, self.ground, self.pose_reason, belief,
        )  # fmt: skip


def detections_of(objects: Objects, scaling: Scaling, timed: bool) -> tuple[Detection, ...]:
    """`timed` says whether stamps gave the time step."""
    tracks, speed_up = objects.tracks, scaling.factor if timed else math.nan
    if not len(tracks):
        return ()
    boxes = scaling.boxes_in_input(np.array([tracks[side] for side, _ in BOX]).T)
    columns = boxes, objects.scores, *(tracks[name] for name in ("id", "velocity_x", "velocity_y", "age_s"))
    return tuple(
        Detection(tuple(box), number, score, (x * speed_up, y * speed_up), age_s)
        for box, score, number, x, y, age_s in zip(*(each.tolist() for each in columns), strict=True)
    )
