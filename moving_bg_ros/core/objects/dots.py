"""Dots: a few pixels that stand out from those round them, and that the background lacks."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Shorts
from ..compiled import inline
from ..compiled.patch import MARGIN, SHORT_ONE, SIDE, at, larger, mean, smaller
from ..compiled.planes import load, read

RING_PX = 2  # from a dot's middle to the pixels that it must stand out from
LEAST_NOISES = 3.0  # by which a new dot does
LEAST_CHANGED = 0.05


class Picture(NamedTuple):
    """A frame, and the background model's `Difference`. Only brightness counts."""

    colour: Shorts
    changed: Shorts
    expected: Shorts
    noise: float


class Dot(NamedTuple):
    x: int  # -1 if there is none
    y: int
    contrast: float  # in grey levels; negative if it is darker


@inline
def pixel(planes: Shorts, x: int, y: int) -> float:
    return planes[0, np.uint64(MARGIN + y), np.uint64(MARGIN + x)] / SHORT_ONE


@inline
def difference(picture: Picture, x: int, y: int) -> float:
    return pixel(picture.colour, x, y) - pixel(picture.expected, x, y)


@inline
def new_dot(picture: Picture, left: int, top: int) -> Dot:
    """The strongest in a tile."""
    changed = load(picture.changed, 0, left, top) > LEAST_CHANGED
    best_x, best_y, best = -1, -1, LEAST_NOISES * picture.noise
    if not mean(changed):
        return Dot(best_x, best_y, best)
    place = at(picture.colour, 0, left, top)
    a, b, c, d = read(place, -RING_PX, 0), read(place, RING_PX, 0), read(place, 0, -RING_PX), read(place, 0, RING_PX)
    middle = read(place, 0, 0)
    apart = larger(middle - larger(larger(a, b), larger(c, d)), smaller(smaller(a, b), smaller(c, d)) - middle)
    for index in range(SIDE * SIDE if mean(changed * (apart > best)) else 0):
        x, y = left + index % SIDE, top + index // SIDE
        if pixel(picture.changed, x, y) > LEAST_CHANGED:
            sign = math.copysign(1.0, difference(picture, x, y))
            contrast = _contrast(picture, x, y, sign)
            if contrast > abs(best):
                best_x, best_y, best = x, y, sign * contrast
    return Dot(best_x, best_y, best)


@inline
def dot_near(picture: Picture, expected: Dot, reach_px: int) -> Dot:
    """The strongest of the same sign."""
    sign = math.copysign(1.0, expected.contrast)
    best_x, best_y, best = -1, -1, max(0.3 * abs(expected.contrast), picture.noise)
    for y in range(expected.y - reach_px, expected.y + reach_px + 1):
        for x in range(expected.x - reach_px, expected.x + reach_px + 1):
            if sign * difference(picture, x, y) > best:
                contrast = _contrast(picture, x, y, sign)
                if contrast > best:
                    best_x, best_y, best = x, y, contrast
    return Dot(best_x, best_y, sign * best)


@inline
def _contrast(picture: Picture, x: int, y: int, sign: float) -> float:
    """Against the ring, in the frame; or, where the ring crosses an edge of the background, in the difference."""
    differs, middle = sign * difference(picture, x, y), pixel(picture.colour, x, y)
    least = differs
    for index in range(9):
        if index != 4:
            ring_x, ring_y = x + (index % 3 - 1) * RING_PX, y + (index // 3 - 1) * RING_PX
            apart = sign * (middle - pixel(picture.colour, ring_x, ring_y))
            least = min(least, max(apart, (differs - sign * difference(picture, ring_x, ring_y)) / 2))
    return least


@inline
def centroid(picture: Picture, dot: Dot) -> tuple[float, float, float]:
    """Its x and y, and the area in pixels."""
    peak, area, across, down = difference(picture, dot.x, dot.y), 0.0, 0.0, 0.0
    for index in range(9):
        dx, dy = index % 3 - 1, index // 3 - 1
        share = max(difference(picture, dot.x + dx, dot.y + dy) / peak - 0.25, 0.0) / 0.75
        area, across, down = area + share, across + share * dx, down + share * dy
    return dot.x + across / area, dot.y + down / area, area


@inline
def changed_around(picture: Picture, dot: Dot) -> float:
    """The share of the pixels up to a tile away."""
    share = 0.0
    for dx, dy in (-SIDE, -SIDE), (-SIDE, 1), (1, -SIDE), (1, 1):
        share += mean(load(picture.changed, 0, dot.x + dx, dot.y + dy) > 0) / 4
    return share


@inline
def company(picture: Picture, dot: Dot, along_x: float, along_y: float) -> tuple[float, float]:
    """The strongest difference ahead of it, and the strongest like it behind, as shares of its own."""
    peak, ahead, behind = difference(picture, dot.x, dot.y), 0.0, 0.0
    for distance in range(RING_PX + 1, MARGIN):
        dx, dy = round(distance * along_x), round(distance * along_y)
        ahead = max(ahead, abs(difference(picture, dot.x + dx, dot.y + dy) / peak))
        behind = max(behind, difference(picture, dot.x - dx, dot.y - dy) / peak)
    return min(ahead, 1.0), min(behind, 1.0)
