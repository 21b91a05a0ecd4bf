"""Where on level ground a box's object stands, and how surely, by one frame alone."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Flags, Mask
from .calibration import Calibration

TILT_RAD = math.radians(1.0)  # the pose's error and the ground's slope together; waiting does not average it out
JITTER_RAD = math.radians(0.15)  # what a pose's error changes by from frame to frame
LOWEST_RAD = 2 * TILT_RAD  # Feet nearer the horizon than this could be at twice the range.
EDGE_ERROR_PX = 1.0  # of a box's edge, at the working size, ...
EDGE_ERROR = 0.05  # ... plus this share of the box, for limbs and shadows
SHAPE_ERROR = 0.25  # of the object's size: one view does not show where its middle is
DEEPEST = 1.3  # Seen from the side, an object is taken to be as deep as it is wide, but at most this times its height.
NEARER_DEVIATIONS = 1.5  # three quarters of the way to a level camera
_EDGES = np.array([(0, 0.5), (1, 0.5), (0.5, 0), (0.5, 1)])  # the middles of a box's left, right, top and bottom
_OUTWARD = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])


class Footprints(NamedTuple):
    """A row for each box, NaN where it has no place. Metres, in the world; the covariances are of x and y."""

    position: np.ndarray  # N x 2
    size: np.ndarray  # N x 3
    scatter: np.ndarray  # N x 2 x 2: the error that is new in each frame
    bias: np.ndarray  # N x 2 x 2: the error that stays
    whole: Flags  # whether all of it is in view
    nearer: np.ndarray  # N x 2: from the position to where it may be instead, if its feet are out of view


@dataclass(frozen=True, eq=False)
class GroundView:
    """A calibrated camera above level ground."""

    calibration: Calibration  # at the frame's size
    world_from_camera: np.ndarray
    ground_z: float
    factor: float = 1.0  # input pixels in a working pixel
    allowed: Mask | None = None  # at the working size: where the picture is not ignored

    @property
    def height_m(self) -> float:
        return float(self.world_from_camera[2, 3] - self.ground_z)

    def on_ground(self, pixels: np.ndarray) -> np.ndarray:
        """x and y of the ground at N x 2 pixels; NaN near the horizon and above it."""
        rays = self._rays(pixels)
        down = np.where(-rays[:, 2:] > math.sin(LOWEST_RAD), -rays[:, 2:], np.nan)
        return np.asarray(self.world_from_camera[:2, 3] + rays[:, :2] * self.height_m / down)

    def footprints(self, boxes: np.ndarray) -> Footprints:
        """Of N x 4 boxes. Each is taken for an upright body that fills the ellipse in it, however the camera rolls."""
        edges = boxes[:, None, :2] + boxes[:, None, 2:] * _EDGES - 0.5
        with np.errstate(invalid="ignore", divide="ignore"):
            return self._footprints(self._rays(edges).reshape(-1, 4, 3), self._cut(edges))

    def covariances(self, flat: np.ndarray) -> np.ndarray:
        """N x 3 x 3 from those of x and y. The ground's height is as unsure as its slope makes it."""
        whole = np.zeros((len(flat), 3, 3))
        whole[:, :2, :2], whole[:, 2, 2] = flat, (TILT_RAD * self.height_m) ** 2
        whole[np.isnan(flat).any(axis=(1, 2))] = np.nan
        return whole

    def _footprints(self, rays: np.ndarray, cut: Flags) -> Footprints:
        middle = rays.sum(axis=1) / np.linalg.norm(rays.sum(axis=1), axis=1, keepdims=True)
        dip, azimuth = np.arcsin(-middle[:, 2].clip(-1, 1)), np.arctan2(middle[:, 1], middle[:, 0])
        away, aside = np.c_[np.cos(azimuth), np.sin(azimuth)], np.c_[-np.sin(azimuth), np.cos(azimuth)]
        sin, cos = np.sin(dip), np.cos(dip)
        # The box's two half-axes, as tangents of angles: how far each reaches towards the nadir, and sideways.
        flat = rays / (rays * middle[:, None]).sum(axis=2, keepdims=True)
        axes = (flat[:, 1::2] - flat[:, ::2]) / 2
        down = -(axes * np.c_[away * sin[:, None], cos][:, None]).sum(axis=2)
        sideways = (axes[..., :2] * aside[:, None]).sum(axis=2)
        tall, wide = (2 * np.linalg.norm(each, axis=1) for each in (down, sideways))

        foot = dip + np.arctan(tall / 2)
        distance = self.height_m / np.sin(np.where((foot > LOWEST_RAD) & (tall * wide > 0), foot, np.nan))
        nearest, extent, width = distance * np.cos(foot), distance * tall, distance * wide
        # The extent in the picture is depth * sin + height * cos. The view settles the one that it shows best.
        depth, height, steep = np.minimum(width, DEEPEST * extent), np.minimum(width, extent) / DEEPEST, sin.clip(0)
        unexplained = extent - depth * steep - height * cos
        depth, height = depth + unexplained * steep, np.maximum(height + unexplained * cos, height / 2)
        spokes = _outer(aside, sideways * distance[:, None]) - _outer(away, down * (depth / tall)[:, None])
        size = np.c_[2 * np.linalg.norm(spokes, axis=2), height]

        stretch = distance / np.sin(foot)  # metres of range for a radian of dip
        noise = math.hypot(EDGE_ERROR_PX * self.factor / self.calibration.fx, JITTER_RAD)
        lowest_edge = 2 * np.abs(down).argmax(axis=1) + (down.sum(axis=1) > 0)
        unseen = cut.any(axis=1) * np.maximum(extent, width) / 2
        no_feet = cut[np.arange(len(cut)), lowest_edge] * np.abs(nearest) * cos / 2
        along, across = stretch * (noise + EDGE_ERROR * tall), distance * (noise + EDGE_ERROR * wide)
        scatter = _ellipses(away, aside, along + unseen + no_feet, across + unseen)
        along, across = stretch * TILT_RAD + SHAPE_ERROR * depth, distance * TILT_RAD + SHAPE_ERROR * width / 2
        bias = _ellipses(away, aside, along + unseen + no_feet, across + unseen)
        position = self.world_from_camera[:2, 3] + away * (nearest + depth / 2)[:, None]
        nearer = -away * (NEARER_DEVIATIONS * no_feet + (no_feet > 0) * depth / 2)[:, None]
        return Footprints(position, size, scatter, bias, np.asarray(~cut.any(axis=1)), nearer)

    def _rays(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(self.calibration.bearings(pixels) @ self.world_from_camera[:3, :3].T)

    def _cut(self, edges: np.ndarray) -> Flags:
        """For each edge, whether the object may go on beyond it, out of the frame or behind what is ignored."""
        beyond = edges + 2 * self.factor * _OUTWARD
        cut = ((beyond < 0) | (beyond > (self.calibration.width - 1, self.calibration.height - 1))).any(axis=2)
        if self.allowed is not None:
            x, y = (beyond // self.factor).clip(0, np.array(self.allowed.shape[::-1]) - 1).astype(int).T
            cut |= self.allowed[y, x].T == 0
        return np.asarray(cut)


def _outer(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(ones[:, :, None] * others[:, None])


def _ellipses(away: np.ndarray, aside: np.ndarray, along_m: np.ndarray, across_m: np.ndarray) -> np.ndarray:
    long, short = away * along_m[:, None], aside * across_m[:, None]
    return np.asarray(_outer(long, long) + _outer(short, short))
