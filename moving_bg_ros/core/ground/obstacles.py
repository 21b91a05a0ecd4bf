"""The ground that a robot must keep off: each object's footprint, and all that is nearer where it may be instead."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Table
from .view import GroundView

POINT_SPACING_M = 0.05  # a costmap's usual cell
MOST_POINTS_A_SIDE = 32
POINT_HEIGHT_M = 0.25  # above the ground: Nav2 drops what is at floor level, and by default what is over 0.5 m
MISSED_SHARE = 0.15  # of a box's height, by which it may end above the feet
SLENDER = 3.5  # A person whose head is out of view is this many times as tall as wide.
NARROWEST_M, SHORTEST_M = 0.25, 0.5  # What a box shows is taken to be at least this wide, and this long.
NEAR_M = 5.0  # What has no place is marked from as near as it may be, up to here.


class Area(NamedTuple):
    """A parallelogram on the ground."""

    middle: np.ndarray
    along: np.ndarray
    across: np.ndarray

    def points(self) -> Table:
        """N x 2: a grid over it."""
        along, across = (
            np.linspace(-0.5, 0.5, min(math.ceil(np.hypot(*side) / POINT_SPACING_M) + 1, MOST_POINTS_A_SIDE))[:, None]
            * side
            for side in (self.along, self.across)
        )
        return (self.middle + along[:, None] + across).reshape(-1, 2)


class Placed(Protocol):
    @property
    def xywh(self) -> tuple[int, int, int, int]: ...
    @property
    def position(self) -> tuple[float, ...]: ...
    @property
    def size(self) -> tuple[float, ...]: ...


def areas_of(found: Placed, view: GroundView) -> Iterator[Area]:
    """Its footprint, if it has a place; and a lane from there towards the camera."""
    camera, place = view.world_from_camera[:2, 3], np.array(found.position[:2])
    away, nearest_m, wide = _nearest(found, view)
    farthest_m = NEAR_M
    if np.isfinite(place).all():
        yield Area(place, np.array([found.size[0], 0]), np.array([0, found.size[1]]))
        farthest_m = float((place - camera) @ away)
        if farthest_m - nearest_m < np.abs(away) @ found.size[:2] / 2:
            return
    if nearest_m < farthest_m:
        along, aside = (farthest_m - nearest_m) * away, np.array([-away[1], away[0]])
        yield Area(camera + nearest_m * away + along / 2, along, aside * wide * (nearest_m + farthest_m) / 2)


def points_of(areas: Iterable[Area], view: GroundView) -> Table:
    """N x 3."""
    flat = np.concatenate([np.empty((0, 2)), *(each.points() for each in areas)])
    return np.column_stack([flat, np.full(len(flat), view.ground_z + POINT_HEIGHT_M)])


def _nearest(found: Placed, view: GroundView) -> tuple[np.ndarray, float, float]:
    """The level direction to it, the least distance at which it may stand, and the angle that its width spans."""
    rays, is_cut = view.edge_rays(found.xywh)
    middle = rays.sum(axis=0)
    away = middle[:2] / (np.hypot(*middle[:2]) + 1e-12)
    dips = np.arctan2(-rays[:, 2], rays[:, :2] @ away)
    wide, tall = np.ptp(rays[:, :2] @ (-away[1], away[0])) + 1e-9, np.ptp(dips) + 1e-9
    by_size_m = max(NARROWEST_M / wide, SHORTEST_M / max(wide, tall)) * np.hypot(*middle[:2]) / np.linalg.norm(middle)
    foot = dips.max() + MISSED_SHARE * max(tall, is_cut[dips.argmin()] * SLENDER * wide) * math.cos(dips.mean())
    by_feet_m = view.height_m / math.tan(foot) if foot > 0 else math.inf
    if is_cut[dips.argmax()]:  # Its feet are out of view, and its sides may be too.
        return away, min(by_feet_m, by_size_m) * (0.5 if is_cut.sum() > 2 else 1), wide
    return away, by_feet_m if math.isfinite(found.position[0]) else min(by_feet_m, by_size_m), wide
