"""The ground that a robot must keep off: each object's footprint, and all that is nearer where it may be instead."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..arrays import Flags, Matrix, Table, Tables
from ..compiled import inline, kernel
from ..compiled.vectors import plus, rotated
from .view import GroundView, Pair

POINT_SPACING_M = 0.05  # a costmap's usual cell
MOST_POINTS_A_SIDE = 32
POINT_HEIGHT_M = 0.25  # above the ground: Nav2 drops what is at floor level, and by default what is over 0.5 m
OVERHEAD_M = 2.0  # What depth shows to be further above the ground is marked at its own height.
MISSED_SHARE = 0.15  # of a box's height, by which it may end above the feet
SLENDER = 3.5  # A person whose head is out of view is this many times as tall as wide.
NARROWEST_M, SHORTEST_M = 0.25, 0.5  # What a box shows is taken to be at least this wide, and this long.
# What seems taller than a giant may be the upper part of a nearer person, with at least these measures.
GIANT_M, TORSO_WIDTH_M, TORSO_HEIGHT_M, HEAD_M = 1.9, 0.4, 0.9, 1.5
HEAD_WIDTH_M = 0.15  # A box that only just rises into view may be no more than a head.
NEAR_M = 5.0  # What has no place is marked from as near as it may be, up to here.

# An area is a level parallelogram: the x, y and z of its middle, and the x and y of each of two sides.
MIDDLE, ALONG, ACROSS = slice(0, 3), slice(3, 5), slice(5, 7)
NO_AREAS = np.empty((0, 7))


class Placed(Protocol):
    @property
    def xywh(self) -> tuple[int, int, int, int]: ...
    @property
    def position(self) -> tuple[float, ...]: ...
    @property
    def size(self) -> tuple[float, ...]: ...


def areas_of(objects: Sequence[Placed], view: GroundView) -> Tables:
    """N x 2 areas, NaN where there is none: each one's footprint, and a lane from there towards the camera."""
    rows = np.array([(*each.xywh, *each.position, *each.size) for each in objects], np.float64).reshape(-1, 10)
    nearest = np.full(len(rows), np.nan) if view.depth is None else view.footprints(rows[:, :4]).nearest_m
    return _areas(*view.edge_bearings(rows[:, :4]), rows, nearest, view.world_from_camera, float(view.ground_z))


def points_of(areas: np.ndarray) -> Table:
    """N x 3: a grid over each."""
    areas = areas.reshape(-1, 7)
    return _points(areas[np.isfinite(areas).all(axis=1)])


@kernel
def _points(areas: Table) -> np.ndarray:
    count = 0
    for area in areas:
        count += _points_along(area[3], area[4]) * _points_along(area[5], area[6])
    points, count = np.empty((count, 3)), 0
    for area in areas:
        rows, columns = _points_along(area[3], area[4]), _points_along(area[5], area[6])
        for row in range(rows):
            for column in range(columns):
                along, across = row / (rows - 1) - 0.5, column / (columns - 1) - 0.5
                for axis in range(2):
                    points[count, axis] = area[axis] + (along * area[3 + axis] + across * area[5 + axis])
                points[count, 2], count = area[2], count + 1
    return points


@inline
def _points_along(x: float, y: float) -> int:
    return int(min(math.hypot(x, y) / POINT_SPACING_M + 2, MOST_POINTS_A_SIDE))


@kernel
def _areas(
    bearings: Tables, cut: Flags, objects: Table, by_depth_m: np.ndarray, world_from_camera: Matrix, ground_z: float
) -> np.ndarray:
    """`objects` has each one's box, position and size."""
    areas, camera = np.full((len(objects), 2, 7), np.nan), world_from_camera[:3, 3]
    for row in range(len(objects)):
        x, y, z, length, width = objects[row, 4], objects[row, 5], objects[row, 6], objects[row, 7], objects[row, 8]
        away, nearest_m, wide = _nearest(
            bearings[row], cut[row], world_from_camera, camera[2] - ground_z, objects[row, 9]
        )
        floor_z = ground_z if ground_z < camera[2] else z if z < camera[2] else camera[2] - POINT_HEIGHT_M
        z = (z if z > floor_z + OVERHEAD_M else floor_z) + POINT_HEIGHT_M
        nearest_m, farthest_m = nearest_m if math.isnan(by_depth_m[row]) else by_depth_m[row], NEAR_M
        if not math.isnan(x):
            _put(areas[row, 0], (x, y), z, (length, 0.0), (0.0, width))
            farthest_m = (x - camera[0]) * away[0] + (y - camera[1]) * away[1]
            if farthest_m - nearest_m < (abs(away[0]) * length + abs(away[1]) * width) / 2:
                continue
            farthest_m = min(farthest_m, nearest_m + NEAR_M)
        if nearest_m < farthest_m:
            middle_m, long_m = (nearest_m + farthest_m) / 2, farthest_m - nearest_m
            middle = camera[0] + middle_m * away[0], camera[1] + middle_m * away[1]
            aside = -away[1] * wide * middle_m, away[0] * wide * middle_m
            _put(areas[row, 1], middle, z, (long_m * away[0], long_m * away[1]), aside)
    return areas


@inline
def _put(area: np.ndarray, middle: Pair, z: float, along: Pair, across: Pair) -> None:
    area[2] = z
    for axis in range(2):
        area[axis], area[3 + axis], area[5 + axis] = middle[axis], along[axis], across[axis]


@inline
def _nearest(
    bearings: Table, is_cut: Flags, world_from_camera: Matrix, height_m: float, seeming_height_m: float
) -> tuple[Pair, float, float]:
    """The level direction to it, the least distance at which it may stand, and the angle that its width spans."""
    middle = 0.0, 0.0, 0.0
    for edge in range(4):
        middle = plus(middle, 1.0, rotated(world_from_camera, bearings[edge]))
    level = math.hypot(middle[0], middle[1]) + 1e-12
    away, cos = (middle[0] / level, middle[1] / level), level / math.hypot(level, middle[2])
    low, high, left, right = -math.inf, math.inf, -math.inf, math.inf
    no_feet = no_head = False
    cuts = 0
    for edge in range(4):
        x, y, z = rotated(world_from_camera, bearings[edge])
        dip, aside = math.atan2(-z, x * away[0] + y * away[1]), y * away[0] - x * away[1]
        no_feet, no_head = is_cut[edge] if dip > low else no_feet, is_cut[edge] if dip < high else no_head
        low, high, left, right, cuts = (
            max(low, dip),
            min(high, dip),
            max(left, aside),
            min(right, aside),
            cuts + is_cut[edge],
        )
    wide, tall = left - right + 1e-9, low - high + 1e-9
    by_size_m = max(NARROWEST_M / wide, SHORTEST_M / max(wide, tall)) * cos
    foot = low + MISSED_SHARE * max(tall, no_head * SLENDER * wide) * cos
    by_feet_m = height_m / math.tan(foot) if foot > 0 and height_m > 0 else math.inf
    if no_feet and not no_head and by_feet_m > NEAR_M and tall < 2 * wide:  # A camera that is tilted up
        return away, HEAD_WIDTH_M / wide * cos, wide
    if no_feet:  # Its sides may be out of view too.
        return away, min(by_feet_m, by_size_m) * (0.5 if cuts > 2 else 1.0), wide
    if math.isnan(seeming_height_m):
        return away, min(by_feet_m, by_size_m), wide
    if seeming_height_m > GIANT_M and tall > wide and height_m < GIANT_M:
        by_head_m = (HEAD_M - height_m) / math.tan(-high) if high < 0 and not no_head else 0.0
        return away, min(by_feet_m, max(TORSO_WIDTH_M / wide * cos, TORSO_HEIGHT_M / tall * cos, by_head_m)), wide
    return away, by_feet_m, wide
