"""The pose that the user gives, and how far a pair of them is from explaining the picture."""

from __future__ import annotations

import math
import numbers
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Matrix, Table
from ..compiled import inline, kernel
from ..compiled.numerics import quantile
from ..compiled.vectors import Vector3, angle_rad, dot, normalised, origin, plus, rotated, vector
from ..limits import FrameError

NEAREST_M = 0.15  # Nothing that a camera tracks is nearer.
DEEPEST_GROUND = 1.6  # times the camera's height: real ground falls away, and shows reflections
AT_REST = 5.0  # The picture rests if it moves this many times less than the nearest ground should.
FEWEST_ON_GROUND = 6  # points
_BELOW_HORIZON = math.sin(math.radians(4))
_RESTING_RAD = math.radians(0.1)
_IDENTITY = np.eye(3)
_ROUNDING = 0.02  # of a rotation's entries, as when they were typed in


class Pose(NamedTuple):
    world_from_camera: Matrix
    ground_z: float  # NaN if unknown
    age_s: float = 0.0  # at the frame's time

    @property
    def height_m(self) -> float:
        return float(self.world_from_camera[2, 3] - self.ground_z)

    @property
    def place(self) -> np.ndarray:
        return self.world_from_camera[:3, 3]

    @property
    def rotation(self) -> np.ndarray:
        return self.world_from_camera[:3, :3]

    @property
    def is_finite(self) -> bool:
        return math.isfinite(sum(self.world_from_camera.ravel().tolist()))


def checked_pose(pose: object, ground_z: object, stamp: object = None, pose_stamp: object = None) -> Pose:
    """A copy. One that is not finite is let through, since localisers give those while they are lost."""
    try:
        matrix = np.array(pose, np.float64, order="C")
    except (TypeError, ValueError):
        raise FrameError(f"the pose must be a 4x4 matrix of numbers, not {type(pose).__name__}") from None
    if matrix.shape != (4, 4):
        raise FrameError(f"the pose must be a 4x4 matrix, not of shape {matrix.shape}")
    if not isinstance(ground_z, numbers.Real) or math.isinf(ground_z):
        raise FrameError(f"ground_z must be a height in metres, or NaN if that is unknown, not {ground_z!r}")
    given = Pose(matrix, float(ground_z), _age_s(stamp, pose_stamp))
    if given.is_finite:
        last_row_error, rotation_error = _errors_of_form(matrix)
        if last_row_error > _ROUNDING:
            raise FrameError("the pose's last row must be 0, 0, 0, 1; is it transposed?")
        if rotation_error > _ROUNDING:
            raise FrameError("the pose's upper left 3x3 must be a rotation, without scaling or mirroring")
    return given


def _age_s(stamp: object, pose_stamp: object) -> float:
    if pose_stamp is None:
        return 0.0
    if not isinstance(stamp, numbers.Real) or not isinstance(pose_stamp, numbers.Real):
        raise FrameError(f"pose_stamp and stamp must both be numbers of seconds, not {pose_stamp!r} and {stamp!r}")
    age_s = float(stamp) - float(pose_stamp)
    return round(age_s, 5) if age_s > 0 else 0.0


def _errors_of_form(matrix: np.ndarray) -> tuple[float, float]:
    rotation, (x, y, z, one) = matrix[:3, :3], matrix[3].tolist()
    skew = cv2.norm(rotation @ rotation.T, _IDENTITY, cv2.NORM_INF)
    return max(abs(x), abs(y), abs(z), abs(one - 1)), skew if cv2.determinant(rotation) > 0 else math.inf


@kernel
def discrepancies_rad(before: Pose, now: Pose, rays_before: Table, rays_now: Table) -> tuple[float, float, float]:
    """For pairs of unit rays to the same points: how far they moved, their misfit, and their shortfall.

    The misfit is by how much the typical pair misses every static point above the ground. Those below the horizon
    count by themselves too: the others could be far off, and so cannot show a lack of travel.

    The shortfall is how much further the nearest ground would have moved, had the camera travelled as the poses say.
    Their turn is taken to cancel all that it can. So its noise never adds to this, and a finer tolerance can apply.
    """
    count, resting, low = len(rays_now), 0, 0
    moved, errors, low_errors, shortfalls = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        moved[i] = angle_rad(vector(rays_before[i]), vector(rays_now[i]))
        resting += moved[i] < _RESTING_RAD
    travel = plus(origin(now.world_from_camera), -1.0, origin(before.world_from_camera))
    height_m = now.world_from_camera[2, 3] - now.ground_z
    for i in range(count):
        ray, least = rotated(now.world_from_camera, rays_now[i]), 0.0
        if height_m > 0:  # The ground is in the way.
            least = max(-ray[2], 0.0) / (DEEPEST_GROUND * height_m)
        errors[i] = _miss_rad(rotated(before.world_from_camera, rays_before[i]), ray, travel, least)
        # What rests while much else moves may be part of the vehicle.
        low_errors[low] = 0.0 if moved[i] < _RESTING_RAD and resting < 2 / 3 * count else errors[i]
        low += -ray[2] > _BELOW_HORIZON
        turned = angle_rad(ray, rotated(before.world_from_camera, rays_now[i]))
        shortfalls[i] = angle_rad(ray, normalised(plus(ray, least, travel))) - turned
    misfit = max(quantile(errors, 0.5), quantile(low_errors[:low], 0.5) if low >= FEWEST_ON_GROUND else 0.0)
    largest = quantile(shortfalls, (count - FEWEST_ON_GROUND // 2 + 0.5) / (count - 1))  # but for a few
    # A bonnet or a car ahead rests in the picture at any speed, so a shortfall holds only while nearly all of it does.
    return quantile(moved, 0.5), misfit, largest - AT_REST * quantile(moved, 0.9)


@inline
def _miss_rad(then: Vector3, ray: Vector3, travel: Vector3, least_nearness: float) -> float:
    """A static point was seen along `ray + nearness * travel`. Its nearness is what fits best, within what can be."""
    turned, moved = plus(ray, -dot(ray, then), then), plus(travel, -dot(travel, then), then)
    nearness = max(min(-dot(turned, moved) / (dot(moved, moved) + 1e-12), 1 / NEAREST_M), least_nearness)
    return angle_rad(normalised(plus(ray, nearness, travel)), then)
