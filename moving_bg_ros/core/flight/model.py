"""What is estimated at each moment of a flight, and how the picture and the telemetry bear on it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Table
from .angles import rotations, wrapped
from .log import Logged
from .smoother import Chain, Prior, Term

# A state's entries.
PLACE, ANGLES, POSE = slice(0, 3), slice(3, 6), slice(0, 6)
Z, HEADING, PITCH, ROLL = 2, 3, 4, 5
ZOOM = 6  # the logarithm of the focal length, over the one that is stated
HEIGHT = 7  # the logarithm of the height above the ground that is in view
SLOPE = slice(8, 10)  # of that ground, along x and y
DRIFT, BIAS, OFFSETS = slice(10, 13), slice(13, 16), slice(10, 16)  # what the log adds to the place, and to the angles
LAG = 16  # seconds by which the log is late
SIZE = 17
GIVEN = [HEADING, PITCH, ROLL, HEIGHT]  # what the user may state for the first frame

NUDGES = np.array([1e-4] * 3 + [1e-7] * 7 + [1e-4] * 3 + [1e-7] * 3 + [1e-5])
NUDGED = np.r_[np.zeros((1, SIZE)), np.diag(NUDGES)]  # a state, and then each entry nudged
_STRIDES = np.array([math.inf] * 3 + [0.5] * 7 + [math.inf] * 3 + [0.5] * 4)
USUAL_HEIGHT_M, USUAL_PITCH_RAD = 60.0, math.radians(-55)
_VAGUE = np.array([math.radians(45), math.radians(30), 1.5])  # pitch, roll and HEIGHT, before anything is known
_GIVEN_ERRORS = np.array([*np.radians([2, 1, 1]), 0.02])
_DRIFT_M, _DRIFT_S = np.array([1.5, 1.5, 0.5]), 60.0  # of a GPS and a barometer, and how long that lasts
_BIAS_RAD = np.radians([2.0, 1.0, 1.0])  # of a compass and a gimbal
_SURVEYING = 0.25  # times that, for a sender that measures where it looks
_BIAS_WANDER_RAD, _BIAS_OF_TURN = math.radians(0.03), 0.01  # in a second; and for each radian that it turns
_USUAL_LAG_S, _LAG_S, _LAG_WANDER_S = 0.1, 0.15, 0.002  # A log is late, if anything.
_ZOOM_WANDER = 0.0005
_SLOPE, _TERRAIN_M = math.radians(2), 150.0  # and the distance over which the ground is much the same
_ROUGHNESS_M = 0.1  # of the ground's height, over a metre
_GROUND_ERROR_M, _GROUND_ERROR = 0.3, 0.03  # of the stated ground; the second is a share of the height above it
_LANDSCAPE_M = 2000.0  # over which that error stays much the same
_RANGE_ERROR = 0.005  # the same share, for a ground that is measured
_SHALLOWEST = math.sin(math.radians(2))
_SHALLOWEST_VIEW = math.sin(math.radians(10))


class Link(NamedTuple):
    """The picture's motion from one moment to another. Points are on the plane one unit ahead of the stated lens."""

    before: Table  # a grid, row by row
    after: Table
    error: float  # of each point
    step_s: float
    shift: float  # in widths of the picture
    blind_rad: float  # how far the camera may have turned unseen
    swept_m: float  # how far the view has moved over the ground


class Moment(NamedTuple):
    time_s: float
    logged: Logged
    link: Link  # from the moment before


class Start(NamedTuple):
    """What is known at the first moment, besides the log."""

    focal_error: float  # of the stated lens, as a share
    given: tuple[float, ...]  # the entries of GIVEN, or NaN


def chain_of(moments: Sequence[Moment], start: Start, prior: Prior | None) -> Chain:
    logged = Logged._make(map(np.array, zip(*(each.logged for each in moments), strict=True)))
    links = Link._make(map(np.array, zip(*(each.link for each in moments), strict=True)))
    first = (np.arange(len(moments)) == 0)[:, None]

    def terms(before: np.ndarray, now: np.ndarray) -> dict[str, Term]:
        changes = {name: Term(each * ~first, tail) for name, (each, tail) in _changes(before, now, links, logged)}
        at_start = {name: Term(each * first, tail) for name, (each, tail) in _at_start(now, start, logged)}
        return changes | at_start | dict(_against_log(now, logged, np.where(first[:, 0], _LANDSCAPE_M, links.swept_m)))

    return Chain(terms, prior, NUDGES, _STRIDES)


def moved_points(before: np.ndarray, now: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where ... x M x 2 points of the ground show, once the camera has gone from one state to the other."""
    rays, nearness = _to_ground(before, points)
    seen = (rays - nearness[..., None] * (now - before)[..., None, PLACE]) @ rotations(now[..., ANGLES])
    return np.asarray(seen[..., :2] / np.maximum(seen[..., 2:], 0.1) * np.exp(now[..., ZOOM, None, None]))


def offsets_m(states: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From the camera to the ground that ... x M x 2 points show. Those near the horizon are taken to be under it."""
    rays, nearness = _to_ground(states, points)
    return np.asarray(rays / np.maximum(nearness, _SHALLOWEST / np.exp(states[..., HEIGHT, None]))[..., None])


def _to_ground(states: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rays in the world, and for each the inverse of the multiple that reaches the ground."""
    turned = np.swapaxes(rotations(states[..., ANGLES]), -1, -2)
    rays = points * np.exp(-states[..., ZOOM, None, None]) @ turned[..., :2, :] + turned[..., 2:, :]
    slope = states[..., SLOPE]
    above_m = np.exp(states[..., HEIGHT]) + (slope * _reach_m(states)).sum(axis=-1)
    return rays, ((rays[..., :2] * slope[..., None, :]).sum(axis=-1) - rays[..., 2]) / above_m[..., None]


def _reach_m(states: np.ndarray) -> np.ndarray:
    """From under the camera to the ground that is in view, roughly."""
    heading, pitch = states[..., HEADING], states[..., PITCH]
    length = np.exp(states[..., HEIGHT]) * np.cos(pitch) / np.maximum(-np.sin(pitch), _SHALLOWEST_VIEW)
    return np.stack([length * np.sin(heading), length * np.cos(heading)], axis=-1)


def _ground_z(states: np.ndarray) -> np.ndarray:
    return states[..., Z, None] - np.exp(states[..., HEIGHT, None])


def _changes(before: np.ndarray, now: np.ndarray, links: Link, logged: Logged) -> list[tuple[str, Term]]:
    change, root_s = now - before, np.sqrt(np.maximum(links.step_s, 0.01))[:, None]
    picture = (moved_points(before, now, links.before) - links.after) / np.reshape(links.error, (-1, 1, 1))
    swept_m, turned = np.maximum(links.swept_m, 0.01)[:, None], np.abs(logged.rates[:, ANGLES]) * root_s**2
    sweep = change[..., :2] + _reach_m(now) - _reach_m(before)
    rise = _ground_z(now) - _ground_z(before) - (before[..., SLOPE] * sweep).sum(axis=-1, keepdims=True)
    slow = [
        _fading(before[..., DRIFT], now[..., DRIFT], root_s**2 / _DRIFT_S) / _drift_m(logged),
        _fading(before[..., SLOPE], now[..., SLOPE], swept_m / _TERRAIN_M) / _SLOPE,
        change[..., BIAS] / (_BIAS_WANDER_RAD * root_s + _BIAS_OF_TURN * np.minimum(turned, math.pi)),
        change[..., LAG, None] / (_LAG_WANDER_S * root_s),
        wrapped(change[..., ANGLES]) / math.pi,
    ]
    return [
        ("picture", Term(picture.reshape(*picture.shape[:-2], -1), 40.0)),
        ("zoom", Term(change[..., ZOOM, None] / _ZOOM_WANDER, 2.0)),
        ("terrain", Term(rise / (_ROUGHNESS_M * np.sqrt(swept_m)), 9.0)),
        ("slow", Term(np.concatenate(slow, axis=-1))),
    ]


def _fading(before: np.ndarray, now: np.ndarray, elapsed: np.ndarray) -> np.ndarray:
    """What is new in a Gauss-Markov process, after that share of its memory."""
    return np.asarray((now - np.exp(-elapsed) * before) / np.sqrt(-np.expm1(-2 * elapsed)))


def _drift_m(logged: Logged) -> np.ndarray:
    """Coarse rounding lasts too, while the drone is slow or flies along a meridian."""
    return np.hypot(_DRIFT_M, np.outer(logged.rounding_m, (1, 1, 0)) / math.sqrt(12))


def _against_log(now: np.ndarray, logged: Logged, swept_m: np.ndarray) -> list[tuple[str, Term]]:
    off = now[..., POSE] + now[..., OFFSETS] - np.nan_to_num(logged.values) - now[..., LAG, None] * logged.rates
    off[..., ANGLES] = wrapped(off[..., ANGLES])
    off /= logged.errors
    anew = np.sqrt(np.minimum(swept_m / _LANDSCAPE_M, 1))[:, None]  # only as other ground comes into view
    return [
        ("place", Term(off[..., PLACE], 12.0)),
        ("angles", Term(off[..., ANGLES], 12.0)),
        ("ground", Term(_above(now, logged, logged.ground_z, _GROUND_ERROR) * anew, 1.2)),  # Hills are common.
        ("range", Term(_above(now, logged, logged.ranged_z, _RANGE_ERROR), 50.0)),
    ]


def _above(now: np.ndarray, logged: Logged, ground_z: ArrayLike, share: float) -> np.ndarray:
    """In deviations, from a stated ground that is off by this share of the height above it."""
    weight = np.nan_to_num(1 / (_GROUND_ERROR_M + share * np.abs(logged.values[:, Z] - ground_z)))
    return np.asarray((_ground_z(now) - np.nan_to_num(np.c_[ground_z])) * weight[:, None])


def _at_start(now: np.ndarray, start: Start, logged: Logged) -> list[tuple[str, Term]]:
    vague = (now[..., [PITCH, ROLL, HEIGHT]] - (USUAL_PITCH_RAD, 0, math.log(USUAL_HEIGHT_M))) / _VAGUE
    small = [
        now[..., DRIFT] / _drift_m(logged),
        now[..., SLOPE] / _SLOPE,
        (now[..., LAG, None] - _USUAL_LAG_S) / _LAG_S,
    ]
    given = wrapped(now[..., GIVEN] - np.nan_to_num(start.given)) * np.isfinite(start.given)
    bias_rad = _BIAS_RAD * np.where(np.isnan(np.c_[logged.ranged_z]), 1, _SURVEYING)
    # Any one of these may be far off: a compass, a focal length before cropping, a guess.
    doubtful = np.concatenate(
        [now[..., BIAS] / bias_rad, now[..., ZOOM, None] / start.focal_error, given / _GIVEN_ERRORS], axis=-1
    )
    return [
        ("start", Term(np.concatenate([vague, *small], axis=-1))),
        *((f"start {index}", Term(doubtful[..., index, None], 12.0)) for index in range(doubtful.shape[-1])),
    ]
