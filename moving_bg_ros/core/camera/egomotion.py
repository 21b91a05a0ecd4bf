"""Splits the corners' motion into the camera's turn and its travel.

Only travel causes parallax. To first order, a static point on the ray (x, y) shifts by
`turn_shift(x, y) + nearness * travel_direction(x, y)`, where its nearness is unknown, but positive.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats
from ..compiled import inline, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import Patch
from .lens import Lens
from .registration import CameraMotion

EPIPOLAR_PX = 0.23  # a pair this far off its line has half a vote: about the error of tracking
TURN_PENALTY = 0.0088  # flat ground fits two headings equally well; the true one usually needs less turn
ROUNDS = 5  # of reweighting, each twice as strict as the last
LEAST_DIP = 0.08  # radians under the horizon; nearer to it, a pose's tilt is too unsure
GROUND_SHARE = 0.15  # of the corners below that lie on the ground, or seem further; all that stands on it is nearer


def _spread_over_hemisphere(count: int) -> Floats:
    ahead = (np.arange(count) + 0.5) / count
    angle, aside = np.arange(count) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - ahead**2)
    return np.c_[aside * np.cos(angle), aside * np.sin(angle), ahead].astype(np.float32)


_HEADINGS = _spread_over_hemisphere(16)
_NUDGES = np.vstack(
    [sign * step * np.eye(3, dtype=np.float32) for step in (0.15, 0.06, 0.025, 0.01, 0.004) for sign in (1, -1)]
)


@inline
def turn_shift(turn: Floats, x: Patch, y: Patch) -> tuple[Patch, Patch]:
    return turn[0] * x * y - turn[1] * (1 + x * x) + turn[2] * y, turn[0] * (1 + y * y) - turn[1] * x * y - turn[2] * x


@inline
def travel_direction(heading: Floats, x: Patch, y: Patch) -> tuple[Patch, Patch]:
    return heading[2] * x - heading[0], heading[2] * y - heading[1]


class Egomotion(NamedTuple):
    """How the camera moved since the previous frame, in its optical frame."""

    lens: Lens
    heading: Floats  # a unit vector; it points to where the camera was
    turn: Floats  # radians, times the focal length
    nearness: float  # of the typical corner: pixels of shift for each unit of `travel_direction`
    epipolar_error_px: float  # the typical corner's distance from its epipolar line
    plane_error_px: float  # and from the homography, which is far more in a 3D scene
    level_ground: Floats  # its nearness on the ray (x, y) is this times (x, y, 1); zeros without a pose


def fit_egomotion(camera: CameraMotion, lens: Lens, last: Egomotion | None, down: np.ndarray | None) -> Egomotion:
    """`down` is gravity's direction in the optical frame."""
    heading = last.heading.copy() if last else np.array([0, 0, 1], np.float32)
    turn, rays, matched = np.zeros(3, np.float32), lens.rays(camera.corners), lens.rays(camera.matches)
    # Halfway along its shift, the first-order model holds to the second order.
    pairs = np.array([*(rays + matched).T / 2, *(matched - rays).T * lens.focal, camera.weights], np.float32)
    _search(pairs, _HEADINGS, _NUDGES, heading, turn)
    static = camera.weights == 1
    nearness, across = _decompose(pairs, heading, turn)[:, static]
    errors_px = quantile(across, 0.75), quantile(camera.errors_px[static], 0.75)
    ground = np.zeros(3) if down is None else _level_ground(down, rays[static], nearness)
    return Egomotion(lens, heading, turn, quantile(nearness, 0.5), *errors_px, ground.astype(np.float32))


def _level_ground(down: np.ndarray, rays: np.ndarray, nearness: Floats) -> np.ndarray:
    """The scale is the picture's, not the pose's, so that a slipping wheel or a wrong height does no harm."""
    dip = rays @ down[:2] + down[2]
    below = dip > LEAST_DIP
    return down * max(quantile(nearness[below] / dip[below], GROUND_SHARE), 0)


@kernel
def _search(pairs: Floats, headings: Floats, nudges: Floats, heading: Floats, turn: Floats) -> None:
    """Try the last heading, then others all round, then ever smaller steps from the best."""
    trial, trial_turn, least = heading.copy(), turn.copy(), math.inf
    for index in range(-1, len(headings) + len(nudges)):
        for axis in range(3 if index >= 0 else 0):
            nudged = index >= len(headings)
            trial[axis] = heading[axis] + nudges[index - len(headings), axis] if nudged else headings[index, axis]
        cost = _fit_turn(pairs, trial, trial_turn)
        if cost < least:
            least, length = cost, math.sqrt(trial[0] ** 2 + trial[1] ** 2 + trial[2] ** 2)
            for axis in range(3):
                heading[axis], turn[axis] = trial[axis] / length, trial_turn[axis]


@inline
def _fit_turn(pairs: Floats, heading: Floats, turn: Floats) -> float:
    """Fit `turn` so that the shifts lie on the epipolar lines of `heading`; return how far they stay off them."""
    zero: Any = np.float32(0)  # float32 throughout, so that twice as many fit in a vector
    one: Any = np.float32(1)
    pitch = yaw = roll = cost = total = zero
    for round_ in range(ROUNDS):
        sharpness = np.float32((round_ > 0) / (EPIPOLAR_PX * (1 << max(ROUNDS - 2 - round_, 0))) ** 2)
        aa = ab = ac = bb = bc = cc = ad = bd = cd = cost = total = zero
        for i in range(pairs.shape[1]):
            x, y = pairs[0, i], pairs[1, i]
            along_x, along_y = travel_direction(heading, x, y)
            scale = one / np.sqrt(along_x * along_x + along_y * along_y + np.float32(1e-6))
            nx, ny = -along_y * scale, along_x * scale
            # What a unit of pitch, yaw and roll, and the measured shift, come to across the line.
            a, b, c = nx * x * y + ny * (one + y * y), -nx * (one + x * x) - ny * x * y, nx * y - ny * x
            d = nx * pairs[2, i] + ny * pairs[3, i]
            off = d - a * pitch - b * yaw - c * roll
            w = pairs[4, i] / (one + off * off * sharpness)
            cost, total = cost + (pairs[4, i] - w), total + pairs[4, i]
            aa, ab, ac, ad = aa + w * a * a, ab + w * a * b, ac + w * a * c, ad + w * a * d
            bb, bc, bd, cc, cd = bb + w * b * b, bc + w * b * c, bd + w * b * d, cc + w * c * c, cd + w * c * d
        ridge = np.float32(1e-4) * (total + one)
        pitch, yaw, roll = _solve_symmetric(aa + ridge, ab, ac, bb + ridge, bc, cc + ridge, ad, bd, cd)
    turn[0], turn[1], turn[2] = pitch, yaw, roll
    return cost / (total + 1) + TURN_PENALTY * math.log(1 + math.sqrt(pitch * pitch + yaw * yaw))


@inline
def _solve_symmetric(
    aa: float, ab: float, ac: float, bb: float, bc: float, cc: float, a: float, b: float, c: float
) -> tuple[float, float, float]:
    m00, m01, m02 = bb * cc - bc * bc, ac * bc - ab * cc, ab * bc - ac * bb
    m11, m12, m22 = aa * cc - ac * ac, ab * ac - aa * bc, aa * bb - ab * ab
    det = aa * m00 + ab * m01 + ac * m02
    return (m00 * a + m01 * b + m02 * c) / det, (m01 * a + m11 * b + m12 * c) / det, (m02 * a + m12 * b + m22 * c) / det


@kernel
def _decompose(pairs: Floats, heading: Floats, turn: Floats) -> Floats:
    """Each pair's nearness, and its distance from its epipolar line. Flips `heading` so that most lie in front."""
    parts, in_front = np.empty((2, pairs.shape[1]), np.float32), 0.0
    for i in range(pairs.shape[1]):
        turn_x, turn_y = turn_shift(turn, pairs[0, i], pairs[1, i])
        dx, dy = travel_direction(heading, pairs[0, i], pairs[1, i])
        x, y, reach = pairs[2, i] - turn_x, pairs[3, i] - turn_y, math.sqrt(dx * dx + dy * dy) + 1e-6
        parts[0, i], parts[1, i] = (x * dx + y * dy) / reach**2, abs(x * dy - y * dx) / reach
        in_front += pairs[4, i] if parts[0, i] > 0 else -pairs[4, i]
    for signed in heading, parts[0]:
        for i in range(len(signed) if in_front < 0 else 0):
            signed[i] = -signed[i]
    return parts
