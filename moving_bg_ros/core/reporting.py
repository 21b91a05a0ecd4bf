"""Turns what the pipeline saw into a result."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .frame.feed import Feed
from .given_boxes import Belief
from .ground.view import GroundView
from .objects.objects import Objects
from .pipeline import Sighting
from .results import Detection, Result, State
from .world.placer import Placer


@dataclass(frozen=True)
class Report:
    """Small enough to keep, so that a repeated frame can be answered again with arrays of its own."""

    state: State
    reason: str = ""
    sighting: Sighting | None = None
    detections: tuple[Detection, ...] = ()
    ground: GroundView | None = None
    repeated: bool = False

    def as_result(self, feed: Feed) -> Result:
        scaling, sighting = feed.scaling, self.sighting
        mask = np.zeros(scaling.input_shape, np.uint8)
        if sighting is None:
            return Result(self.state, mask, reason=self.reason, repeated=self.repeated)
        belief = None
        if self.state.can_see:
            belief = Belief(sighting.moving, scaling.factor, feed.ignored.allowed)
            sighting.objects.paint(mask)
            feed.ignored.erase(mask)
        homography = np.eye(3) if self.repeated else scaling.in_input_pixels(sighting.frame_from_previous)
        inliers, error_px, _, _ = sighting.camera.agreement
        return Result(
            self.state, mask, self.detections, homography, self.reason, inliers, error_px * scaling.factor,
            self.repeated, self.ground, belief=belief,
        )  # fmt: skip


def detections_of(objects: Objects, timed: bool, placer: Placer, ground: GroundView | None) -> tuple[Detection, ...]:
    """`timed` says whether stamps gave the time step."""
    tracks = objects.tracks
    ids, boxes, slides = tracks["id"].copy(), objects.xywh, tracks["velocity"] * (1.0 if timed else math.nan)
    places = placer.place(ground, ids, boxes, slides) if ground else [()] * len(ids)
    rows = zip(*[each.tolist() for each in (boxes, ids, objects.scores, slides, tracks["age_s"])], places, strict=True)
    return tuple(
        [
            Detection(tuple(box), number, score, tuple(slide), age_s, *place)
            for box, number, score, slide, age_s, place in rows
        ]
    )
