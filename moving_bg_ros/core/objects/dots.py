"""Dots: a few pixels that stand out from those round them, and that the background lacks."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Shorts
from ..compiled import inline
from ..compiled.patch import AREA, MARGIN, SHORT_ONE, SIDE, Patch, at, columns, larger, largest, mean, rows, smaller
from ..compiled.planes import load, read

RING_PX = 2  # from a dot's middle to the pixels that it must stand out from
LEAST_NOISES = 3.0  # by which a new dot does
LEAST_CHANGED = 0.05
_RING = tuple((dx, dy) for dx in (-RING_PX, 0, RING_PX) for dy in (-RING_PX, 0, RING_PX) if dx or dy)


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
    return planes[0, np.uint64(MARGIN + y), np.uint64(MARGIN + x)] * (1 / SHORT_ONE)


@inline
def difference(picture: Picture, x: int, y: int) -> float:
    return pixel(picture.colour, x, y) - pixel(picture.expected, x, y)


@inline
def new_dot(picture: Picture, left: int, top: int) -> Dot:
    """The strongest in a tile."""
    changed = load(picture.changed, 0, left, top) > LEAST_CHANGED
    if not mean(changed):
        return Dot(-1, -1, 0.0)
    signs = 2 * (load(picture.colour, 0, left, top) > load(picture.expected, 0, left, top)) - 1
    return _strongest(picture, left, top, changed * signs, LEAST_NOISES * picture.noise)


@inline
def dot_near(picture: Picture, expected: Dot, reach_px: int) -> Dot:
    """The strongest of the same sign, up to 3 pixels away."""
    near = larger(abs(columns() - 3), abs(rows() - 3)) < reach_px + 0.5
    signs, least = near * math.copysign(1.0, expected.contrast), max(0.3 * abs(expected.contrast), picture.noise)
    return _strongest(picture, expected.x - 3, expected.y - 3, signs, least)


@inline
def _strongest(picture: Picture, left: int, top: int, signs: Patch, least: float) -> Dot:
    """A dot must stand out from all of its ring: in the frame, or, beside an edge of the background, from that."""
    frame, background = at(picture.colour, 0, left, top), at(picture.expected, 0, left, top)
    middle = read(frame, 0, 0)
    differs = middle - read(background, 0, 0)
    contrasts = signs * differs
    for dx, dy in _RING:
        other = read(frame, dx, dy)
        apart = differs - (other - read(background, dx, dy))
        contrasts = smaller(contrasts, larger(signs * (middle - other), signs * apart / 2))
    ranks = contrasts + (columns() + SIDE * rows()) * 1e-4  # No two are equal.
    contrast = largest(ranks)
    if contrast <= least:
        return Dot(-1, -1, 0.0)
    best = (1 - (ranks < contrast)) * AREA
    return Dot(
        left + int(mean(best * columns())), top + int(mean(best * rows())), np.float64(mean(best * signs) * contrast)
    )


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
    scale, ahead, behind = 1 / difference(picture, dot.x, dot.y), 0.0, 0.0
    for distance in range(RING_PX + 1, MARGIN):
        dx, dy = round(distance * along_x), round(distance * along_y)
        ahead = max(ahead, abs(difference(picture, dot.x + dx, dot.y + dy) * scale))
        behind = max(behind, difference(picture, dot.x - dx, dot.y - dy) * scale)
    return min(ahead, 1.0), min(behind, 1.0)


@inline
def line_beneath(picture: Picture, dot: Dot, along_x: float, along_y: float) -> float:
    """How far a thin line of the background stands out, under the dot or beside it, as a share of its contrast."""
    strongest, dx, dy = 0.0, round(-along_y), round(along_x)
    for offset in range(-1, 2):
        x, y = dot.x + offset * dx, dot.y + offset * dy
        left = pixel(picture.expected, x, y) - pixel(picture.expected, x - RING_PX * dx, y - RING_PX * dy)
        right = pixel(picture.expected, x, y) - pixel(picture.expected, x + RING_PX * dx, y + RING_PX * dy)
        strongest = max(strongest, min(left, right), -max(left, right))
    return min(strongest / abs(dot.contrast), 2.0)
