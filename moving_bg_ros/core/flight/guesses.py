"""States that are near enough to the truth for least squares to start from."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from .angles import rotations, wrapped
from .log import Logged
from .model import (
    ANGLES,
    BIAS,
    GIVEN,
    HEADING,
    HEIGHT,
    NUDGED,
    NUDGES,
    OFFSETS,
    PITCH,
    PLACE,
    POSE,
    ROLL,
    SIZE,
    USUAL_HEIGHT_M,
    USUAL_PITCH_RAD,
    ZOOM,
    Link,
    Moment,
    Start,
    Z,
    moved_points,
)

_FREE = ZOOM + 1  # the entries that the picture settles from frame to frame
_LOWEST_M, _WANDER_M = 0.5, 0.1
_LEAST_TRAVEL_M = 1.0
_LEAST_ZOOM = 0.005  # between two moments


def first_state(logged: Logged, start: Start) -> np.ndarray:
    state, height_m = np.zeros(SIZE), logged.values[Z] - np.fmax(logged.ground_z, logged.ranged_z)
    state[PITCH] = USUAL_PITCH_RAD
    state[HEIGHT] = math.log(USUAL_HEIGHT_M if math.isnan(height_m) else max(height_m, _LOWEST_M))
    state[POSE] = np.where(np.isnan(logged.values), state[POSE], logged.values)
    state[GIVEN] = np.where(np.isnan(start.given), state[GIVEN], start.given)
    return state


def followed(state: np.ndarray, was: Logged, now: Moment, near: np.ndarray | None = None) -> np.ndarray:
    """The state at a later moment: where the log has gone since, put right by the picture.

    `near` is a state close to it, if one is known, which saves iterations.
    """
    expected, change, link = state.copy(), now.logged.values - was.values, now.link
    change[ANGLES] = wrapped(change[ANGLES])
    expected[POSE] += np.nan_to_num(change)
    errors = np.r_[np.where(np.isnan(change), 1.0, np.hypot(was.errors, now.logged.errors)), 0.1]
    errors[PLACE] += _WANDER_M * math.sqrt(link.step_s)
    errors[ANGLES] += 0.01  # The picture has the last word, unless it is blind.
    found = expected.copy()
    if near is not None:
        found[:_FREE] = near[:_FREE]
    for _ in range(4 if near is None else 1):
        points = moved_points(state, found + NUDGED[: 1 + _FREE], link.before).reshape(1 + _FREE, -1) / link.error
        slopes, off = (points[1:] - points[0]) / NUDGES[:_FREE, None], link.after.ravel() / link.error - points[0]
        pull = slopes @ off + (expected - found)[:_FREE] / errors**2
        found[:_FREE] += np.linalg.solve(slopes @ slopes.T + np.diag(errors**-2), pull)
    found[ZOOM] = np.clip(found[ZOOM], -5, 5)
    found[HEIGHT] = math.log(max(math.exp(state[HEIGHT]) + found[Z] - state[Z], _LOWEST_M))
    return found


def next_state(state: np.ndarray, was: Logged, now: Moment, unsure: float) -> np.ndarray:
    """The same, but without a zoom that the travel could explain, were this share of its effect wrong."""
    found = followed(state, was, now)
    travel = np.linalg.norm(found[PLACE] - state[PLACE]) / math.exp(state[HEIGHT])
    if abs(found[ZOOM] - state[ZOOM]) < _LEAST_ZOOM + unsure * travel:
        found[ZOOM] = state[ZOOM]
    return found


def from_travel(moments: Sequence[Moment], states: np.ndarray) -> Iterator[np.ndarray]:
    """Chains of states that explain the picture's motion over these moments by the logged travel.

    A homography of the ground allows two planes, each with a direction and length of travel.
    """
    travels = np.nan_to_num([each.logged.values[PLACE] - moments[0].logged.values[PLACE] for each in moments])
    furthest = int(np.linalg.norm(travels[:, :2], axis=1).argmax())
    if np.linalg.norm(travel := travels[furthest]) < _LEAST_TRAVEL_M:
        return
    homography = _lens(states[0])
    for moment in moments[1 : furthest + 1]:
        homography = _homography(moment.link) @ homography
    _, turns, shifts, normals = cv2.decomposeHomographyMat(_lens(-states[furthest]) @ homography, np.eye(3))
    middle = np.r_[moments[1].link.before.mean(axis=0), 1]
    for turn, shift, down in zip(turns, np.reshape(shifts, (-1, 3)), np.reshape(normals, (-1, 3)), strict=True):
        if not down @ middle > 0 or not np.linalg.norm(shift) > 1e-6:
            continue
        state = states[0].copy()
        state[ANGLES] = 0.0, math.atan2(-down[2], down[1]), math.asin(np.clip(down[0], -1, 1))
        if abs(state[ROLL]) > math.pi / 2 - 0.01:
            continue
        east, north, _ = rotations(state[ANGLES]) @ -turn.T @ shift
        heading = math.atan2(travel[0], travel[1]) - math.atan2(east, north)
        state[HEADING] = states[0, HEADING] + wrapped(heading - states[0, HEADING])
        state[HEIGHT] = math.log(max(math.hypot(*travel) / math.hypot(*shift), _LOWEST_M))
        state[BIAS] = np.nan_to_num(wrapped(moments[0].logged.values[ANGLES] - state[ANGLES]))
        state[:2] = moments[0].logged.values[:2] - state[OFFSETS][:2]
        chain = [state]
        for was, now in itertools.pairwise(moments):
            chain.append(next_state(chain[-1], was.logged, now, unsure=0.5))
        yield np.array(chain)


def _lens(state: np.ndarray) -> np.ndarray:
    return np.diag([math.exp(state[ZOOM])] * 2 + [1])


def _homography(link: Link) -> np.ndarray:
    homography = cv2.findHomography(link.before, link.after)[0]
    return np.eye(3) if homography is None else np.asarray(homography)
