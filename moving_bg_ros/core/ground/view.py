"""Where on level ground a box's object stands, and how surely, by one frame alone."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Flags, Mask, Matrix, Table, Tables
from ..calibration import Calibration
from ..compiled import inline, kernel
from ..compiled.vectors import Vector3, dot, normalised, origin, plus, rotated, scaled

TILT_RAD = math.radians(1.0)  # the pose's error and the ground's slope together; waiting does not average it out
JITTER_RAD = math.radians(0.15)  # what a pose's error changes by from frame to frame
LOWEST_RAD = 2 * TILT_RAD  # Feet nearer the horizon than this could be at twice the range.
EDGE_ERROR_PX = 1.0  # of a box's edge, at the working size, ...
EDGE_ERROR = 0.05  # ... plus this share of the box, for limbs and shadows
SHAPE_ERROR = 0.25  # of the object's size: one view does not show where its middle is
DEEPEST = 1.3  # Seen from the side, an object is taken to be as deep as it is wide, but at most this times its height.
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
    whole: Flags  # whether all of it is in view


@dataclass(frozen=True, eq=False)
class GroundView:
    """A calibrated camera above level ground."""

    calibration: Calibration  # at the frame's size
    world_from_camera: Matrix
    ground_z: float
    factor: float = 1.0  # input pixels in a working pixel
    allowed: Mask | None = None  # at the working size: where the picture is not ignored

    @property
    def height_m(self) -> float:
        return float(self.world_from_camera[2, 3] - self.ground_z)

    def footprints(self, boxes: Table) -> Footprints:
        """Of N x 4 boxes. Each is taken for an upright body that fills the ellipse in it, however the camera rolls."""
        lens, count, (edges, cut) = self.calibration, len(boxes), self._edges_of(boxes)
        prints = Footprints(
            np.empty((count, 2)), np.empty((count, 3)), np.empty((count, 2, 2)), np.empty((count, 2, 2)),
            np.empty(count, np.bool_),
        )  # fmt: skip
        noise_rad = math.hypot(EDGE_ERROR_PX * self.factor / lens.fx, JITTER_RAD)
        _stand(lens.bearings(edges).reshape(-1, 4, 3), cut, self.world_from_camera, self.height_m, noise_rad, prints)
        return prints

    def rays(self, pixels: Table) -> Table:
        """Unit ones, in the world, through N x 2 pixels."""
        return self.calibration.bearings(pixels) @ self.world_from_camera[:3, :3].T

    def edge_rays(self, box: ArrayLike) -> tuple[Table, Flags]:
        """Those through the middles of a box's edges; and whether the object may go on beyond each."""
        (edges,), (cut,) = self._edges_of(np.reshape(box, (1, 4)))
        return self.rays(edges), cut

    def _edges_of(self, boxes: Table) -> tuple[Tables, _Cut]:
        size, allowed = (self.calibration.width, self.calibration.height), self.allowed
        return _edges(
            np.array(boxes, np.float64, order="C"), size, self.factor, _NOTHING_IGNORED if allowed is None else allowed
        )

    @property
    def height_variance(self) -> float:
        """The ground's height is as unsure as its slope makes it."""
        return (TILT_RAD * self.height_m) ** 2

    def covariances(self, flat: np.ndarray) -> np.ndarray:
        """N x 3 x 3 from those of x and y."""
        whole = np.zeros((len(flat), 3, 3))
        whole[:, :2, :2], whole[:, 2, 2] = flat, self.height_variance
        whole[np.isnan(flat).any(axis=(1, 2))] = np.nan
        return whole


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


@inline
def _outline(world_from_camera: Matrix, bearings: Table) -> _Outline:
    left, right = rotated(world_from_camera, bearings[0]), rotated(world_from_camera, bearings[1])
    top, bottom = rotated(world_from_camera, bearings[2]), rotated(world_from_camera, bearings[3])
    middle = normalised(plus(plus(left, 1.0, right), 1.0, plus(top, 1.0, bottom)))
    dip, azimuth = math.atan2(-middle[2], math.hypot(middle[0], middle[1])), math.atan2(middle[1], middle[0])
    x, y = math.cos(azimuth), math.sin(azimuth)
    first, second = _half_axis(left, right, middle), _half_axis(top, bottom, middle)
    nadir, aside = (-x * math.sin(dip), -y * math.sin(dip), -math.cos(dip)), (-y, x, 0.0)
    return _Outline(dip, (x, y), (dot(first, nadir), dot(second, nadir)), (dot(first, aside), dot(second, aside)))


@inline
def _half_axis(start: Vector3, end: Vector3, middle: Vector3) -> Vector3:
    return plus(scaled(end, 0.5 / dot(end, middle)), -0.5 / dot(start, middle), start)


@kernel
def _stand(
    bearings: Tables,
    cut: _Cut,
    world_from_camera: Matrix,
    height_m: float,
    noise_rad: float,
    prints: Footprints,
) -> None:
    for index in range(len(bearings)):
        dip, away, down, sideways = _outline(world_from_camera, bearings[index])
        tall, wide = 2 * math.hypot(down[0], down[1]), 2 * math.hypot(sideways[0], sideways[1])
        foot, cos, steep = dip + math.atan(tall / 2), math.cos(dip), max(math.sin(dip), 0.0)
        distance = height_m / math.sin(foot) if foot > LOWEST_RAD and min(tall, wide) > 1e-9 else math.nan
        nearest, extent, width = distance * math.cos(foot), distance * tall, distance * wide
        # The extent in the picture is depth * sin + height * cos. The view settles the one that it shows best.
        depth, height = min(width, DEEPEST * extent), min(width, extent) / DEEPEST
        unexplained = extent - depth * steep - height * cos
        depth, prints.size[index, 2] = depth + unexplained * steep, max(height + unexplained * cos, height / 2)

        prints.whole[index] = not (cut[index, 0] or cut[index, 1] or cut[index, 2] or cut[index, 3])
        lowest_edge = 2 * (abs(down[1]) > abs(down[0])) + (down[0] + down[1] > 0)
        unseen = (not prints.whole[index]) * max(extent, width) / 2
        no_feet = cut[index, lowest_edge] * abs(nearest) * cos / 2
        for axis, aside in enumerate((-away[1], away[0])):
            first = aside * sideways[0] * distance - away[axis] * down[0] * depth / tall
            second = aside * sideways[1] * distance - away[axis] * down[1] * depth / tall
            prints.size[index, axis] = 2 * math.hypot(first, second)
            prints.position[index, axis] = origin(world_from_camera)[axis] + away[axis] * (nearest + depth / 2)

        stretch = distance / math.sin(foot)  # metres of range for a radian of dip
        along, across = stretch * (noise_rad + EDGE_ERROR * tall), distance * (noise_rad + EDGE_ERROR * wide)
        _set_ellipse(prints.scatter[index], away, along + unseen + no_feet, across + unseen)
        along, across = stretch * TILT_RAD + SHAPE_ERROR * depth, distance * TILT_RAD + SHAPE_ERROR * width / 2
        _set_ellipse(prints.bias[index], away, along + unseen + no_feet, across + unseen)


@inline
def _set_ellipse(covariance: np.ndarray, away: Pair, along_m: float, across_m: float) -> None:
    (x, y), along, across = away, along_m**2, across_m**2
    covariance[0, 0], covariance[1, 1] = x * x * along + y * y * across, y * y * along + x * x * across
    covariance[0, 1] = covariance[1, 0] = x * y * (along - across)
