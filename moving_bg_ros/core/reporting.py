"""Turns what the pipeline saw into a result."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .calibration import Calibration
from .frame.feed import Feed
from .given_boxes import Belief
from .ground.view import GroundView
from .objects.objects import Objects
from .pipeline import Sighting
from .results import UNKNOWN, Detection, Result, State
from .world.placer import Placer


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

    def as_result(self, feed: Feed, lens: Calibration | None, depth_reason: str) -> Result:
        scaling, sighting = feed.scaling, self.sighting
        mask = np.zeros(scaling.input_shape, np.uint8)
        if sighting is None:
            return Result(
                self.state,
                mask,
                reason=self.reason,
                repeated=self.repeated,
                depth_reason=depth_reason,
                calibration=lens,
            )
        belief = None
        if self.state.can_see:
            belief = Belief(sighting.moving, scaling.factor, feed.ignored.allowed)
            sighting.objects.paint(mask)
            feed.ignored.erase(mask)
        homography = np.eye(3) if self.repeated else scaling.in_input_pixels(sighting.frame_from_previous)
        inliers, error_px, _, _ = sighting.camera.agreement
        return Result(
            self.state, mask, self.detections, homography, self.reason, inliers, error_px * scaling.factor,
            self.repeated, self.ground, self.pose_reason, depth_reason, belief, calibration=lens,
        )  # fmt: skip


def detections_of(objects: Objects, timed: bool, placer: Placer, ground: GroundView | None) -> tuple[Detection, ...]:
    """`timed` says whether stamps gave the time step."""
    tracks = objects.tracks
    ids, boxes, slides = tracks["id"].copy(), objects.xywh, tracks["velocity"] * (1.0 if timed else math.nan)
    columns = boxes, ids, objects.scores, slides, tracks["age_s"]
    rows = zip(*[each.tolist() for each in columns], strict=True)
    if ground is None:
        return tuple(
            [Detection(tuple(box), number, score, tuple(slide), age_s) for box, number, score, slide, age_s in rows]
        )
    places = placer.place(ground, ids, boxes, slides).tolist()
    return tuple(
        [
            Detection(tuple(box), number, score, tuple(slide), age_s, *_in_metres(place, timed))
            for (box, number, score, slide, age_s), place in zip(rows, places, strict=True)
        ]
    )


def _in_metres(place: tuple[float, ...], timed: bool) -> tuple[Any, ...]:
    """A detection's last fields."""
    x, y, z, along_x, along_y, length, width, height, xx, xy, yy, zz, along_xx, along_xy, along_yy = place
    if math.isnan(x):
        return ()
    position = (x, y, z)
    size = (length, width, height)
    covariance = ((xx, xy, 0.0), (xy, yy, 0.0), (0.0, 0.0, zz))
    if math.isnan(along_x) or not timed:
        return position, UNKNOWN, size, covariance
    spread = (along_xx, along_xy, 0.0), (along_xy, along_yy, 0.0), (0.0, 0.0, 0.0)
    return position, (along_x, along_y, 0.0), size, covariance, spread
