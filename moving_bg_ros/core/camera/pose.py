"""The pose that the user gives, and how far a pair of them is from explaining the picture."""

from __future__ import annotations

import math
import numbers
from typing import NamedTuple

import numpy as np

from ...limits import FrameError

NEAREST_M = 0.15  # Nothing that a camera tracks is nearer.
DEEPEST_GROUND = 1.6  # times the camera's height: real ground falls away, and shows reflections
AT_REST = 5.0  # The picture rests if it moves this many times less than the nearest ground should.
FEWEST_ON_GROUND = 6  # points
_BELOW_HORIZON = math.sin(math.radians(4))
_RESTING_RAD = math.radians(0.1)
_ROUNDING = 0.02  # of a rotation's entries, as when they were typed in


class Pose(NamedTuple):
    world_from_camera: np.ndarray
    ground_z: float  # NaN if unknown

    @property
    def place(self) -> np.ndarray:
        return self.world_from_camera[:3, 3]

    @property
    def rotation(self) -> np.ndarray:
        return self.world_from_camera[:3, :3]


def checked_pose(pose: object, ground_z: object) -> Pose:
    """A copy. One that is not finite is let through, since localisers give those while they are lost."""
    try:
        matrix = np.array(pose, np.float64)
    except (TypeError, ValueError):
        raise FrameError(f"the pose must be a 4x4 matrix of numbers, not {type(pose).__name__}") from None
    if matrix.shape != (4, 4):
        raise FrameError(f"the pose must be a 4x4 matrix, not of shape {matrix.shape}")
    if not isinstance(ground_z, numbers.Real) or math.isinf(ground_z):
        raise FrameError(f"ground_z must be a height in metres, or NaN if that is unknown, not {ground_z!r}")
    if np.isfinite(matrix).all():
        rotation = matrix[:3, :3]
        if np.abs(matrix[3] - (0, 0, 0, 1)).max() > _ROUNDING:
            raise FrameError("the pose's last row must be 0, 0, 0, 1; is it transposed?")
        if np.abs(rotation @ rotation.T - np.eye(3)).max() > _ROUNDING or np.linalg.det(rotation) < 0:
            raise FrameError("the pose's upper left 3x3 must be a rotation, without scaling or mirroring")
    return Pose(matrix, float(ground_z))


def misfit_rad(before: Pose, now: Pose, rays_before: np.ndarray, rays_now: np.ndarray) -> float:
    """By how much the typical pair of unit rays misses every static point above the ground.

    Those below the horizon count by themselves too: the others could be far off, and so cannot show a lack of travel.
    """
    then, rays, travel = rays_before @ before.rotation.T, rays_now @ now.rotation.T, now.place - before.place
    # A static point was seen along `rays + nearness * travel`. Its nearness is what fits best, within what can be.
    turned, moved = (each - then * (each * then).sum(axis=1, keepdims=True) for each in (rays, travel))
    nearness = -(turned * moved).sum(axis=1) / ((moved * moved).sum(axis=1) + 1e-12)
    seen = rays + np.maximum(np.minimum(nearness, 1 / NEAREST_M), _least_nearness(now, rays))[:, None] * travel
    errors = angles_rad(seen / (np.linalg.norm(seen, axis=1, keepdims=True) + 1e-12), then)
    resting = angles_rad(rays_before, rays_now) < _RESTING_RAD
    on_bonnet = resting & (resting.mean() < 2 / 3)  # What rests while much else moves may be part of the vehicle.
    low = np.where(on_bonnet, 0.0, errors)[-rays[:, 2] > _BELOW_HORIZON]
    return float(max(np.median(errors), np.median(low) if len(low) >= FEWEST_ON_GROUND else 0.0))


def shortfall_rad(before: Pose, now: Pose, rays_before: np.ndarray, rays_now: np.ndarray) -> float:
    """How much further the nearest ground would have moved in the picture, had the camera travelled as the poses say.

    Their turn is taken to cancel all that it can. So its noise never adds to this, and a finer tolerance can apply.
    """
    rays = rays_now @ now.rotation.T
    seen = rays + _least_nearness(now, rays)[:, None] * (now.place - before.place)
    parallax = angles_rad(rays, seen / (np.linalg.norm(seen, axis=1, keepdims=True) + 1e-12))
    turned = angles_rad(rays, rays_now @ before.rotation.T)
    # A bonnet or a car ahead rests in the picture at any speed, so this holds only while nearly all of it does.
    lively = np.quantile(angles_rad(rays_before, rays_now), 0.9)
    return float(np.sort(parallax - turned)[-FEWEST_ON_GROUND // 2] - AT_REST * lively)


def _least_nearness(pose: Pose, rays: np.ndarray) -> np.ndarray:
    """One over the furthest that anything on each of the world's rays can be: the ground is in the way."""
    height_m = pose.place[2] - pose.ground_z
    return np.maximum(-rays[:, 2], 0) / (DEEPEST_GROUND * height_m) if height_m > 0 else np.zeros(len(rays))


def angles_rad(rays: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(np.arccos((rays * others).sum(axis=1).clip(-1, 1)))
