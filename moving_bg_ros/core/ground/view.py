"""Where a box's object stands, and how surely, by one frame alone: by its depth, or else on level ground."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Flags, Mask, Matrix, Table, Tables
from ..calibration import Calibration
from ..compiled import inline, kernel
from ..compiled.vectors import Vector3, dot, normalised, origin, plus, rotated, scaled, vector
from ..depth.image import Depth
from ..depth.ranges import DEPTH, NEAREST, SPREAD, STANDS_OUT, ranges_of

TILT_RAD = math.radians(1.0)  # the pose's error and the ground's slope together; waiting does not average it out
JITTER_RAD = math.radians(0.15)  # what a pose's error changes by from frame to frame
LOWEST_RAD = 2 * TILT_RAD  # Feet nearer the horizon than this could be at twice the range.
EDGE_ERROR_PX = 1.0  # of a box's edge, at the working size, ...
EDGE_ERROR = 0.05  # ... plus this share of the box, for limbs and shadows
SHAPE_ERROR = 0.25  # of the object's size: one view does not show where its middle is
DEEPEST = 1.3  # Seen from the side, an object is taken to be as deep as it is wide, but at most this times its height.
RANGE_NOISE_M, RANGE_ERROR = 0.02, 0.02  # of a range by depth: from frame to frame; and the share that stays
BEHIND_SURFACE = 0.3  # of its depth, an object's middle lies behind what is seen of it
BEHIND_FEET = 1.25  # times their range
_SIDEWAYS = 0.1  # the cosine from the optical axis, beyond which depth along that says little
_EDGES = ((0.0, 0.5), (1.0, 0.5), (0.5, 0.0), (0.5, 1.0))  # the middles of a box's left, right, top and bottom
_NOTHING_IGNORED = np.full((1, 1), 255, np.uint8)
_Cut = Flags
Pair = tuple[float, float]


class Footprints(NamedTuple):
    """A row for each box, NaN where it has no place. Metres, in the world; the covariances are of x and y."""

    position: Table  # N x 2
    size: Table  # N x 3
    scatter: Tables  # N x 2 x 2: the error that is new in each frame
    bias: Tables  # N x 2 x 2: the error that stays
    base: Table  # N x 2: its z, and that one's variance
    nearest_m: np.ndarray  # over the ground, to its nearest surface; NaN unless depth gave its range
    whole: Flags  # whether all of it is in view


class _Camera(NamedTuple):
    world_from_camera: Matrix
    ground_z: float
    noise_rad: float


@dataclass(frozen=True, eq=False)
class GroundView:
    """A calibrated camera above level ground, or with depth, or both."""

    calibration: Calibration  # at the frame's size
    world_from_camera: Matrix
    ground_z: float  # NaN if only depth gives places
    factor: float = 1.0  # input pixels in a working pixel
    allowed: Mask | None = None  # at the working size: where the picture is not ignored
    depth: Depth | None = None
    # The first that were asked for, which are the detections'. Their places, obstacles and memories all need them.
    _first: dict[bytes, Footprints] = field(default_factory=dict, init=False, repr=False)

    @property
    def height_m(self) -> float:
        return float(self.world_from_camera[2, 3] - self.ground_z)

    def footprints(self, boxes: Table) -> Footprints:
        """Of N x 4 boxes. Each is taken for an upright body that fills the ellipse in it, however the camera rolls."""
        boxes = np.asarray(boxes, np.float64)
        if known := self._first.get(boxes.tobytes()):
            return known
        lens, count, (bearings, cut) = self.calibration, len(boxes), self.edge_bearings(boxes)
        prints = Footprints(
            np.empty((count, 2)), np.empty((count, 3)), np.empty((count, 2, 2)), np.empty((count, 2, 2)),
            np.empty((count, 2)), np.empty(count), np.empty(count, np.bool_),
        )  # fmt: skip
        if self.depth:
            falls = bearings @ -self.world_from_camera[2, :3] / np.maximum(bearings[..., 2], _SIDEWAYS)
            ranges = ranges_of(boxes, (lens.width, lens.height), self.depth, falls, self.height_m)
        else:
            ranges = np.full((count, 4), np.nan)
        noise_rad = math.hypot(EDGE_ERROR_PX * self.factor / lens.fx, JITTER_RAD)
        camera = _Camera(self.world_from_camera, float(self.ground_z), noise_rad)
        _stand(bearings, cut, ranges, camera, prints)
        if not self._first:
            self._first[boxes.tobytes()] = prints
        return prints

    def rays(self, pixels: Table) -> Table:
        """Unit ones, in the world, through N x 2 pixels."""
        return self.calibration.bearings(pixels) @ self.world_from_camera[:3, :3].T

    def edge_bearings(self, boxes: ArrayLike) -> tuple[Tables, _Cut]:
        """Through the middles of N boxes' edges, in the optical frame; and whether the object may go on beyond each."""
        lens, allowed = self.calibration, _NOTHING_IGNORED if self.allowed is None else self.allowed
        edges, cut = _edges(np.array(boxes, np.float64, order="C"), (lens.width, lens.height), self.factor, allowed)
        return lens.bearings(edges).reshape(-1, 4, 3), cut

    def places(self, boxes: Table) -> tuple[Table, Tables]:
        """N x 3 positions, and their covariances."""
        prints, covariances = self.footprints(boxes), np.zeros((len(boxes), 3, 3))
        covariances[:, :2, :2] = prints.scatter + prints.bias
        covariances[:, 2, 2], covariances[np.isnan(prints.position[:, 0])] = prints.base[:, 1], np.nan
        return np.c_[prints.position, prints.base[:, 0]], covariances


@inline
def on_ground(world_from_camera: Matrix, height_m: float, bearing: np.ndarray) -> Pair:
    """From under the camera to where a ray meets the ground; NaN near the horizon and above it."""
    x, y, z = rotated(world_from_camera, bearing)
    reach = height_m / -z if -z > math.sin(LOWEST_RAD) else math.nan
    return x * reach, y * reach


@kernel
def _edges(boxes: Table, size: tuple[int, int], factor: float, allowed: Mask) -> tuple[Tables, _Cut]:
    """Each edge's middle, and whether the object may go on beyond it, out of the frame or behind what is ignored."""
    edges, cut = np.empty((len(boxes), 4, 2)), np.empty((len(boxes), 4), np.bool_)
    for index, box in enumerate(boxes):
        for side, (across, down) in enumerate(_EDGES):
            x, y = box[0] + across * box[2] - 0.5, box[1] + down * box[3] - 0.5
            edges[index, side, 0], edges[index, side, 1] = x, y
            x, y = x + 4 * factor * (across - 0.5), y + 4 * factor * (down - 0.5)
            inside = 0 <= x <= size[0] - 1 and 0 <= y <= size[1] - 1
            row, column = min(int(y / factor), len(allowed) - 1), min(int(x / factor), allowed.shape[1] - 1)
            cut[index, side] = not (inside and allowed[row, column])
    return edges, cut


class _Outline(NamedTuple):
    """A box as the camera sees it, in the world's directions."""

    dip: float  # of its middle, under the horizon
    away: Pair  # the direction to it
    down: Pair  # how far each of its two half-axes reaches towards the nadir, as the tangent of an angle
    sideways: Pair
    ahead: float  # the cosine between its middle and the optical axis


@inline
def _outline(world_from_camera: Matrix, bearings: Table) -> _Outline:
    left, right = rotated(world_from_camera, bearings[0]), rotated(world_from_camera, bearings[1])
    top, bottom = rotated(world_from_camera, bearings[2]), rotated(world_from_camera, bearings[3])
    middle = normalised(plus(plus(left, 1.0, right), 1.0, plus(top, 1.0, bottom)))
    dip, azimuth = math.atan2(-middle[2], math.hypot(middle[0], middle[1])), math.atan2(middle[1], middle[0])
    x, y = math.cos(azimuth), math.sin(azimuth)
    first, second = _half_axis(left, right, middle), _half_axis(top, bottom, middle)
    nadir, aside = (-x * math.sin(dip), -y * math.sin(dip), -math.cos(dip)), (-y, x, 0.0)
    down, sideways = (dot(first, nadir), dot(second, nadir)), (dot(first, aside), dot(second, aside))
    return _Outline(dip, (x, y), down, sideways, dot(middle, vector(world_from_camera[:, 2])))


@inline
def _half_axis(start: Vector3, end: Vector3, middle: Vector3) -> Vector3:
    return plus(scaled(end, 0.5 / dot(end, middle)), -0.5 / dot(start, middle), start)


@kernel
def _stand(bearings: Tables, cut: _Cut, ranges: Table, camera: _Camera, prints: Footprints) -> None:
    world_from_camera, ground_z, noise_rad = camera
    eye = origin(world_from_camera)
    for index in range(len(bearings)):
        dip, away, down, sideways, ahead = _outline(world_from_camera, bearings[index])
        tall, wide = 2 * math.hypot(down[0], down[1]), 2 * math.hypot(sideways[0], sideways[1])
        foot, cos, steep = dip + math.atan(tall / 2), math.cos(dip), max(math.sin(dip), 0.0)
        to_feet = (eye[2] - ground_z) / math.sin(foot) if foot > LOWEST_RAD else math.nan
        distance = ranges[index, DEPTH] / ahead if ahead > _SIDEWAYS else math.nan
        # A surface that goes on beside the box, behind where the feet are, is the background.
        is_ranged = distance > 0 and (ranges[index, STANDS_OUT] > 0 or not distance > BEHIND_FEET * to_feet)
        distance = (distance if is_ranged else to_feet) if min(tall, wide) > 1e-9 else math.nan
        extent, width = distance * tall, distance * wide
        # The extent in the picture is depth * sin + height * cos. The view settles the one that it shows best.
        depth, height = min(width, DEEPEST * extent), min(width, extent) / DEEPEST
        unexplained = extent - depth * steep - height * cos
        depth, height = depth + unexplained * steep, max(height + unexplained * cos, height / 2)

        prints.whole[index] = not (cut[index, 0] or cut[index, 1] or cut[index, 2] or cut[index, 3])
        feet_cut = cut[index, 2 * (abs(down[1]) > abs(down[0])) + (down[0] + down[1] > 0)]
        unseen = (not prints.whole[index]) * max(extent, width) / 2
        if is_ranged:
            middle_m, unseen = (distance + BEHIND_SURFACE * depth * cos) * cos, min(unseen, width / 2)
            along = RANGE_NOISE_M + ranges[index, SPREAD] / 3 + EDGE_ERROR * depth / 2
            along_bias = RANGE_ERROR * distance + steep * distance * TILT_RAD
            z = eye[2] - (distance * cos * math.tan(foot) if foot < 1 else distance * steep + height)
            z_error = distance * TILT_RAD + (SHAPE_ERROR + steep) * height
            on_it = abs(z - ground_z) < z_error or (feet_cut and z > ground_z)
            prints.base[index, 0], prints.base[index, 1] = ground_z if on_it else z, z_error**2
            prints.nearest_m[index] = ranges[index, NEAREST] / ahead * cos
        else:
            nearest, stretch = distance * math.cos(foot), distance / math.sin(foot)  # metres of range for a radian
            middle_m, no_feet = nearest + depth / 2, feet_cut * abs(nearest) * cos / 2
            along, along_bias = stretch * (noise_rad + EDGE_ERROR * tall) + no_feet, stretch * TILT_RAD + no_feet
            # The ground's height is as unsure as its slope makes it.
            prints.base[index, 0] = ground_z if distance > 0 else math.nan
            prints.base[index, 1], prints.nearest_m[index] = (TILT_RAD * (eye[2] - ground_z)) ** 2, math.nan

        prints.size[index, 2] = height
        for axis, aside in enumerate((-away[1], away[0])):
            first = aside * sideways[0] * distance - away[axis] * down[0] * depth / tall
            second = aside * sideways[1] * distance - away[axis] * down[1] * depth / tall
            prints.size[index, axis] = 2 * math.hypot(first, second)
            prints.position[index, axis] = eye[axis] + away[axis] * middle_m
        across, across_bias = distance * (noise_rad + EDGE_ERROR * wide), distance * TILT_RAD + SHAPE_ERROR * width / 2
        unseen_along = unseen * (SHAPE_ERROR if is_ranged else 1.0)
        _set_ellipse(prints.scatter[index], away, along + unseen_along, across + unseen * (not is_ranged))
        _set_ellipse(prints.bias[index], away, along_bias + SHAPE_ERROR * depth + unseen_along, across_bias + unseen)


@inline
def _set_ellipse(covariance: np.ndarray, away: Pair, along_m: float, across_m: float) -> None:
    (x, y), along, across = away, along_m**2, across_m**2
    covariance[0, 0], covariance[1, 1] = x * x * along + y * y * across, y * y * along + x * x * across
    covariance[0, 1] = covariance[1, 0] = x * y * (along - across)
