"""How far away the object in each box is, by a depth image.

A box also holds background, floor, holes, and at times something in front. The object is the nearest surface that
fills much of the box, and does not go on to both sides of it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Table
from ..compiled import inline, kernel
from .image import SATURATED, Depth

THICK_M, THICK_SHARE = 0.3, 0.04  # A surface reaches this far to either side of its depth, plus this share of that.
ENOUGH, MOST_TRIES = 96, 3000  # measurements in a box; and pixels that are tried for them
GAP, BESIDE = 0.1, 0.5  # of a box's width: where the strips beside it begin, and how wide they are
GOES_ON = 0.7  # how much a surface's share of those strips counts against it
FLOOR_M, FLOOR_RAD, FLOOR_WEIGHT = 0.05, math.radians(1), 0.1
OF_BEST, LEAST_SCORE, FEWEST = 0.5, 0.1, 3  # what the object's surface needs; and any surface

# The columns of the answer, in metres along the optical axis. The last is 1 if the surface ends with the box.
DEPTH, NEAREST, SPREAD, STANDS_OUT = range(4)
_WEIGHT, _SUM, _SQUARES, _COUNT = range(4)
_REACH, _BINS = 3, 300  # bins in a surface's half; and in all, which reach 400 m
_BINS_A_LOG = _REACH / THICK_SHARE
_ACROSS, _DOWN = 0.7548776662, 0.5698402910  # Steps of these cover a square evenly, and fall in with no lidar's lines.


class _Gathered(NamedTuple):
    tried: float  # the pixels' weight
    density: float  # the share of it that is measured; -1 out of view
    first: int  # of the bins that are used
    end: int


def ranges_of(boxes: Table, frame_size: tuple[int, int], depth: Depth, falls: Table, height_m: float) -> Table:
    """N x 4, NaN where there is no such surface.

    `falls` are by how much the rays through each box's left, right, top and bottom descend for a metre of depth.
    """
    across, down = depth.values.shape[1] / frame_size[0], len(depth.values) / frame_size[1]
    return _ranges(boxes * (across, down, across, down), depth.values, depth.unit_m, falls, height_m)


@inline
def spread_over(number: int, left: float, top: float, width: float, height: float) -> tuple[float, float]:
    """One of a sequence of points."""
    x, y = 0.5 + number * _ACROSS, 0.5 + number * _DOWN
    return left + (x - int(x)) * width, top + (y - int(y)) * height


@kernel
def _ranges(boxes: Table, values: np.ndarray, unit_m: float, falls: Table, height_m: float) -> np.ndarray:
    found = np.full((len(boxes), 4), np.nan)
    parts, scores = np.zeros((3, _BINS, 4)), np.zeros((2, _BINS))  # the box, and the strips to its left and right
    for row in range(len(boxes)):
        left, top, width, height = boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]
        inside = _gather(values, unit_m, (left, top, width, height), falls[row], height_m, True, parts[0])
        strip = left - (GAP + BESIDE) * width, top, BESIDE * width, height
        lefts = _gather(values, unit_m, strip, falls[row], height_m, False, parts[1])
        strip = left + (1 + GAP) * width, top, BESIDE * width, height
        rights = _gather(values, unit_m, strip, falls[row], height_m, False, parts[2])
        # Where the box has more holes than its surroundings, those may be the object.
        density, best = max(inside.density, lefts.density, rights.density), 0.0
        for at in range(inside.first, inside.end):
            if parts[0, at, _COUNT] and _around(parts[0], at, _COUNT) >= FEWEST:
                on_left = _around(parts[1], at, _WEIGHT) / lefts.tried
                on_right = _around(parts[2], at, _WEIGHT) / rights.tried
                beside = min(on_left, on_right) if min(lefts.density, rights.density) >= 0 else on_left + on_right
                scores[1, at] = _around(parts[0], at, _WEIGHT) / inside.tried / density
                scores[0, at] = scores[1, at] - GOES_ON * beside / density
                best = max(best, scores[0, at])
        if best >= LEAST_SCORE:
            at = _nearest_peak(scores[0], max(OF_BEST * best, LEAST_SCORE))
            found[row, DEPTH] = _mean(parts[0], at, _SUM)
            found[row, NEAREST] = _mean(parts[0], _nearest_peak(scores[0], LEAST_SCORE), _SUM)
            found[row, SPREAD] = math.sqrt(max(_mean(parts[0], at, _SQUARES) - found[row, DEPTH] ** 2, 0.0))
            found[row, STANDS_OUT] = scores[0, at] > scores[1, at] / 2
        for part, used in enumerate((inside, lefts, rights)):
            for at in range(used.first, used.end):
                parts[part, at, _WEIGHT] = parts[part, at, _SUM] = parts[part, at, _SQUARES] = 0.0
                parts[part, at, _COUNT] = scores[0, at] = 0.0
    return found


@inline
def _gather(
    values: np.ndarray, unit_m: float, box: tuple[float, float, float, float], falls: np.ndarray, height_m: float,
    is_box: bool, bins: Table,
) -> _Gathered:  # fmt: skip
    """Fills an empty histogram."""
    left, top = max(box[0], 0.0), max(box[1], 0.0)
    width, height = min(box[0] + box[2], values.shape[1]) - left, min(box[1] + box[3], len(values)) - top
    if not (width > 0 and height > 0):
        return _Gathered(1.0, -1.0, 0, 0)
    tried = measured = 0.0
    count, first, end = 0, _BINS, 0
    for number in range(min(int(width * height) + FEWEST, MOST_TRIES if is_box else MOST_TRIES // 3)):
        x, y = spread_over(number, left, top, width, height)
        across, down = (x - box[0]) / box[2] - 0.5, (y - box[1]) / box[3] - 0.5
        weight = (1 - 3.6 * across**2 * is_box) * (1 - 2 * down**2)  # The middle counts most.
        value = values[min(int(y), len(values) - 1), min(int(x), values.shape[1] - 1)]
        tried += weight
        if 0 < value < SATURATED:
            depth_m, fall = value * unit_m, falls[2] + (down + 0.5) * (falls[3] - falls[2])
            above_m = height_m - depth_m * (fall + across * is_box * (falls[1] - falls[0]))
            measured, count = measured + weight, count + 1
            weight *= FLOOR_WEIGHT if abs(above_m) < FLOOR_M + FLOOR_RAD * depth_m else 1.0
            at = min(int(_BINS_A_LOG * math.log(1 + depth_m * THICK_SHARE / THICK_M)), _BINS - 1)
            bins[at, _WEIGHT], bins[at, _COUNT] = bins[at, _WEIGHT] + weight, bins[at, _COUNT] + 1
            first, end = min(first, at), max(end, at + 1)
            bins[at, _SUM] += weight * depth_m
            bins[at, _SQUARES] += weight * depth_m**2
            if count >= (ENOUGH if is_box else ENOUGH // 3):
                break
    return _Gathered(tried, measured / tried, first, end)


@inline
def _around(bins: Table, at: int, column: int) -> float:
    total = 0.0
    for near in range(max(at - _REACH, 0), min(at + _REACH + 1, _BINS)):
        total += bins[near, column]
    return total


@inline
def _mean(bins: Table, at: int, column: int) -> float:
    return _around(bins, at, column) / _around(bins, at, _WEIGHT)


@inline
def _nearest_peak(scores: np.ndarray, least: float) -> int:
    peak = 0
    while scores[peak] < least:
        peak += 1
    at = peak
    while at <= min(peak + _REACH, _BINS - 1):
        peak, at = at if scores[at] > scores[peak] else peak, at + 1
    return peak
