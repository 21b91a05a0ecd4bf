"""Splits the corners' motion into the camera's turn and its travel.

Only travel causes parallax. To first order, a static point on the ray (x, y) shifts by
`turn_shift(x, y) + nearness * travel_direction(x, y)`, where its nearness is unknown, but positive.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..compiled import inline, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import Patch
from .lens import Lens, Pinhole
from .registration import CameraMotion

EPIPOLAR_PX = 0.23  # a pair this far off its line has half a vote: about the error of tracking
TURN_PENALTY = 0.0088  # flat ground fits two headings equally well; the true one usually needs less turn
ROUNDS = 5  # of reweighting, each twice as strict as the last
LEAST_DIP = 0.08  # radians under the horizon; nearer to it, a pose's tilt is too unsure
GROUND_SHARE = 0.15  # of the corners below that lie on the ground, or seem further; all that stands on it is nearer

# The rows of `pairs`: each one's ray, shift and weight, and then what follows from a heading.
_X, _Y, _SHIFT_X, _SHIFT_Y, _WEIGHT, _PITCH, _YAW, _ROLL, _ACROSS, _NEARNESS, _ROWS = range(11)
_NO_GRAVITY = np.zeros(3)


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
def travel_direction(heading: Floats | tuple[float, float, float], x: Patch, y: Patch) -> tuple[Patch, Patch]:
    return heading[2] * x - heading[0], heading[2] * y - heading[1]


class Egomotion(NamedTuple):
    """How the camera moved since the previous frame, in its optical frame."""

    lens: Lens
    heading: Floats  # a unit vector; it points to where the camera was
    turn: Floats  # radians, times the focal length
    nearness: float  # of the typical corner: pixels of shift for each unit of `travel_direction`
    epipolar_error_px: float  # the typical corner's distance from its epipolar line
    parallax_px: float  # and from the homography
    level_ground: Floats  # its nearness on the ray (x, y) is this times (x, y, 1); zeros without a pose


def fit_egomotion(camera: CameraMotion, lens: Lens, last: Egomotion | None, down: np.ndarray | None) -> Egomotion:
    """`down` is gravity's direction in the optical frame."""
    heading = last.heading.copy() if last else np.array([0, 0, 1], np.float32)
    turn, ground = np.zeros(3, np.float32), np.zeros(3, np.float32)
    straight = lens.straightened(camera.corners), lens.straightened(camera.matches), camera.weights
    nearness, error_px = _fit(*straight, lens.pinhole, _NO_GRAVITY if down is None else down, heading, turn, ground)
    return Egomotion(lens, heading, turn, nearness, error_px, camera.agreement.parallax_px, ground)


@kernel
def _fit(
    corners: np.ndarray, matches: np.ndarray, weights: np.ndarray, pinhole: Pinhole, down: np.ndarray,
    heading: Floats, turn: Floats, ground: Floats,
) -> tuple[float, float]:  # fmt: skip
    """Sets the last three. Returns the typical corner's nearness, and its distance from its epipolar line."""
    (fx, fy, cx, cy), pairs = pinhole, np.empty((_ROWS, len(corners)), np.float32)
    for i in range(len(corners)):
        # Halfway along its shift, the first-order model holds to the second order.
        (x, y), (to_x, to_y) = (corners[i, 0], corners[i, 1]), (matches[i, 0], matches[i, 1])
        pairs[_X, i], pairs[_Y, i] = ((x + to_x) / 2 - cx) / fx, ((y + to_y) / 2 - cy) / fy
        pairs[_SHIFT_X, i], pairs[_SHIFT_Y, i], pairs[_WEIGHT, i] = to_x - x, (to_y - y) * fx / fy, weights[i]
    _search(pairs, heading, turn)
    sign = _face_forward(pairs, heading, turn)

    nearness, across, over_dip = np.empty(len(corners)), np.empty(len(corners)), np.empty(len(corners))
    static = below = 0
    for i in range(len(corners)):
        if weights[i] == 1:
            nearness[static], across[static] = sign * pairs[_NEARNESS, i], pairs[_ACROSS, i]
            dip = (corners[i, 0] - cx) / fx * down[0] + (corners[i, 1] - cy) / fy * down[1] + down[2]
            over_dip[below], below, static = nearness[static] / dip, below + (dip > LEAST_DIP), static + 1
    # The scale is the picture's, not the pose's, so that a slipping wheel or a wrong height does no harm.
    scale = max(quantile(over_dip[:below], GROUND_SHARE), 0.0)
    ground[0], ground[1], ground[2] = down[0] * scale, down[1] * scale, down[2] * scale
    return quantile(nearness[:static], 0.5), quantile(across[:static], 0.75)


@inline
def _search(pairs: Floats, heading: Floats, turn: Floats) -> None:
    """Try the last heading, then others all round, then ever smaller steps from the best."""
    trial, least = heading.copy(), math.inf
    for index in range(-1, len(_HEADINGS) + len(_NUDGES)):
        for axis in range(3 if index >= 0 else 0):
            nudged = index >= len(_HEADINGS)
            trial[axis] = heading[axis] + _NUDGES[index - len(_HEADINGS), axis] if nudged else _HEADINGS[index, axis]
        _across_the_lines(pairs, trial)
        cost, trial_turn = _fit_turn(pairs)
        if cost < least:
            least, length = cost, math.sqrt(trial[0] ** 2 + trial[1] ** 2 + trial[2] ** 2)
            for axis in range(3):
                heading[axis], turn[axis] = trial[axis] / length, trial_turn[axis]


@inline
def _across_the_lines(pairs: Floats, heading: Floats) -> None:
    """What a unit of pitch, yaw and roll, and the measured shift, come to across each pair's epipolar line."""
    one: Any = np.float32(1)
    to = heading[0], heading[1], heading[2]
    for i in range(pairs.shape[1]):
        x, y = pairs[_X, i], pairs[_Y, i]
        along_x, along_y = travel_direction(to, x, y)
        scale = one / np.sqrt(along_x * along_x + along_y * along_y + np.float32(1e-6))
        nx, ny = -along_y * scale, along_x * scale
        pairs[_PITCH, i], pairs[_YAW, i] = nx * x * y + ny * (one + y * y), -nx * (one + x * x) - ny * x * y
        pairs[_ROLL, i], pairs[_ACROSS, i] = nx * y - ny * x, nx * pairs[_SHIFT_X, i] + ny * pairs[_SHIFT_Y, i]


@inline
def _fit_turn(pairs: Floats) -> tuple[float, tuple[float, float, float]]:
    """How far the shifts stay off their epipolar lines, and the turn that puts them nearest."""
    zero: Any = np.float32(0)  # float32 throughout, so that twice as many fit in a vector
    one: Any = np.float32(1)
    pitch = yaw = roll = kept = total = zero
    for i in range(pairs.shape[1]):
        total += pairs[_WEIGHT, i]
    for round_ in range(ROUNDS):
        sharpness = np.float32((round_ > 0) / (EPIPOLAR_PX * (1 << max(ROUNDS - 2 - round_, 0))) ** 2)
        aa = ab = ac = bb = bc = cc = ad = bd = cd = kept = zero
        for i in range(pairs.shape[1]):
            a, b, c, d = pairs[_PITCH, i], pairs[_YAW, i], pairs[_ROLL, i], pairs[_ACROSS, i]
            off = d - a * pitch - b * yaw - c * roll
            w = pairs[_WEIGHT, i] / (one + off * off * sharpness)
            kept, aa, ab, ac, ad = kept + w, aa + w * a * a, ab + w * a * b, ac + w * a * c, ad + w * a * d
            bb, bc, bd, cc, cd = bb + w * b * b, bc + w * b * c, bd + w * b * d, cc + w * c * c, cd + w * c * d
        ridge = np.float32(1e-4) * (total + one)
        pitch, yaw, roll = _solve_symmetric(aa + ridge, ab, ac, bb + ridge, bc, cc + ridge, ad, bd, cd)
    penalty = TURN_PENALTY * math.log(1 + math.sqrt(pitch * pitch + yaw * yaw))
    return (total - kept) / (total + 1) + penalty, (pitch, yaw, roll)


@inline
def _solve_symmetric(
    aa: float, ab: float, ac: float, bb: float, bc: float, cc: float, a: float, b: float, c: float
) -> tuple[float, float, float]:
    m00, m01, m02 = bb * cc - bc * bc, ac * bc - ab * cc, ab * bc - ac * bb
    m11, m12, m22 = aa * cc - ac * ac, ab * ac - aa * bc, aa * bb - ab * ab
    det = aa * m00 + ab * m01 + ac * m02
    return (m00 * a + m01 * b + m02 * c) / det, (m01 * a + m11 * b + m12 * c) / det, (m02 * a + m12 * b + m22 * c) / det


@inline
def _face_forward(pairs: Floats, heading: Floats, turn: Floats) -> int:
    """Splits each shift along and across its line. Multiplies `heading` by the sign that puts most pairs in front."""
    in_front = 0.0
    for i in range(pairs.shape[1]):
        turn_x, turn_y = turn_shift(turn, pairs[_X, i], pairs[_Y, i])
        dx, dy = travel_direction(heading, pairs[_X, i], pairs[_Y, i])
        x, y, reach = pairs[_SHIFT_X, i] - turn_x, pairs[_SHIFT_Y, i] - turn_y, math.sqrt(dx * dx + dy * dy) + 1e-6
        pairs[_NEARNESS, i], pairs[_ACROSS, i] = (x * dx + y * dy) / reach**2, abs(x * dy - y * dx) / reach
        in_front += pairs[_WEIGHT, i] if pairs[_NEARNESS, i] > 0 else -pairs[_WEIGHT, i]
    sign = -1 if in_front < 0 else 1
    heading[0], heading[1], heading[2] = sign * heading[0], sign * heading[1], sign * heading[2]
    return sign
