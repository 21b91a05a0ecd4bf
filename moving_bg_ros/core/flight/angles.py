"""A camera's orientation as a gimbal's three angles, in a world whose x is east, y north and z up.

Heading turns clockwise from north, then roll lowers the right side, then pitch raises the view. Unlike aviation's
order, this one stays well defined when the camera looks straight down.
"""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from ..arrays import Matrix

Angles = TypeVar("Angles", float, np.ndarray)
_OPTICAL_FROM_AIRCRAFT = np.array([(0, 1, 0), (0, 0, 1), (1, 0, 0.0)])  # whose axes are ahead, right and down


def rotations(angles: np.ndarray) -> np.ndarray:
    """`world_from_camera`, ... x 3 x 3, of ... x 3 headings, pitches and rolls."""
    sin, cos = np.sin(angles), np.cos(angles)
    matrices = np.empty((*angles.shape, 3))
    level, under = np.zeros(angles.shape), np.empty(angles.shape)  # ahead and down, before the pitch
    level[..., 0], level[..., 1] = sin[..., 0], cos[..., 0]
    under[..., 0], under[..., 1], under[..., 2] = -cos[..., 0] * sin[..., 2], sin[..., 0] * sin[..., 2], -cos[..., 2]
    matrices[..., 0, 0], matrices[..., 1, 0] = cos[..., 0] * cos[..., 2], -sin[..., 0] * cos[..., 2]
    matrices[..., 2, 0] = -sin[..., 2]
    matrices[..., 1] = under * cos[..., 1:2] + level * sin[..., 1:2]
    matrices[..., 2] = level * cos[..., 1:2] - under * sin[..., 1:2]
    return matrices


def angles_of(world_from_camera: Matrix) -> tuple[float, float, float]:
    (east, _, _), (north, _, _), (right_z, down_z, ahead_z) = world_from_camera[:3, :3].tolist()
    return math.atan2(-north, east), math.atan2(ahead_z, -down_z), math.atan2(-right_z, math.hypot(east, north))


def from_aviation(*turns_deg: tuple[float, float, float]) -> Matrix:
    """`world_from_camera` after each yaw, pitch and roll in turn: an aircraft's, say, and then its gimbal's."""
    world_from_body = np.array([(0, 1, 0), (1, 0, 0), (0, 0, -1.0)])
    for turn in turns_deg:
        (sy, sp, sr), (cy, cp, cr) = np.sin(np.radians(turn)).tolist(), np.cos(np.radians(turn)).tolist()
        world_from_body = world_from_body @ [
            (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
            (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
            (-sp, cp * sr, cp * cr),
        ]
    return world_from_body @ _OPTICAL_FROM_AIRCRAFT.T


def aviation_angles(world_from_camera: Matrix) -> tuple[float, float, float]:
    """The yaw, pitch and roll, in degrees, from which `from_aviation` makes it."""
    right, _, (east, north, up) = world_from_camera.T
    level = math.hypot(east, north)
    yaw = math.atan2(east, north) if level > 1e-9 else math.atan2(-right[1], right[0])
    pitch = math.atan2(up, level)
    unrolled = from_aviation((math.degrees(yaw), math.degrees(pitch), 0.0))
    return (
        math.degrees(yaw),
        math.degrees(pitch),
        math.degrees(math.atan2(right @ unrolled[:, 1], right @ unrolled[:, 0])),
    )


def wrapped(angles: Angles) -> Angles:
    return (angles + math.pi) % math.tau - math.pi
