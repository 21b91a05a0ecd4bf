"""Smoothing that runs far through even colour and stops at edges, so that a mover's outline fills its body."""

from __future__ import annotations

import numpy as np

from ...arrays import Floats
from ..compiled import Workers, inline, kernel
from ..compiled.patch import MARGIN, SIDE, Patch, at, filled, read, transposed
from ..compiled.planes import blend, load, look_ahead, new_planes, store, tiles
from ..frame.frame import Frame

EDGE_LEVELS = 11.5  # a step in colour of this size halves a link
FLAT_LINK = 0.96
EDGE_LINK = 0.04
MOST_PIXELS = 30.0  # that a neighbour stands for. Across an edge far fewer, or the ground would drown a speck.


class Spread:
    """A recursive filter, run both ways along rows and then along columns.

    Rows are filtered as the columns of a transposed copy, where each step is one vector operation.
    """

    def __init__(self, height: int, width: int, workers: Workers) -> None:
        self._workers = workers
        self._links = new_planes(1, height, width)
        self._sideways = new_planes(2, width, height)  # values, links

    def apply(self, values: Floats, frame: Frame) -> None:
        """Smooth the first layer of `values` in place."""
        height, width = frame.shape
        self._workers.over_rows(_along_rows, tiles(height), frame.colour, width, values, self._sideways, self._links)
        _along_columns(values, self._links, height, width)


@inline
def _link(step: Patch) -> Patch:
    """The share of a neighbour's weight that carries over a step in colour."""
    return blend(EDGE_LINK, FLAT_LINK, EDGE_LEVELS**2 / (EDGE_LEVELS**2 + step * step))


@kernel
def _along_rows(
    first: int, end: int, colour: Floats, width: int, values: Floats, sideways: Floats, links: Floats
) -> None:
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, width, SIDE):
            look_ahead(colour, x, y)
            look_ahead(values, x, y)
            look_ahead(links, x, y)
            across, down = filled(0), filled(0)
            for channel in range(len(colour)):
                place = at(colour, channel, x, y)
                across += abs(read(place, 0, 0) - read(place, -1, 0))
                down += abs(read(place, 0, 0) - read(place, 0, -1))
            store(sideways, 0, y, x, transposed(load(values, 0, x, y)))
            store(sideways, 1, y, x, transposed(_link(across)))
            store(links, 0, x, y, _link(down))
    _sweep(sideways[0], sideways[1], width, first * SIDE, end * SIDE)
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, width, SIDE):
            store(values, 0, x, y, transposed(load(sideways, 0, y, x)))


@kernel
def _along_columns(values: Floats, links: Floats, height: int, width: int) -> None:
    _sweep(values[0], links[0], height, 0, width)


@inline
def _sweep(values: Floats, links: Floats, height: int, left: int, right: int) -> None:
    """Down the columns from `left` to `right`, and back up. A pixel's link is to the one above it."""
    start, counts = MARGIN + left, np.empty(right - left, np.float32)
    for step in (1, -1):
        for x in range(len(counts)):
            counts[x] = 1
        for done in range(1, height):
            y = MARGIN + (done if step > 0 else height - 1 - done)
            _average(values[y, start:], values[y - step, start:], links[y + (step < 0), start:], counts)


@inline
def _average(row: Floats, neighbours: Floats, links: Floats, counts: Floats) -> None:
    """Each neighbour stands for `counts` pixels behind it, so that the first one past an edge has no special say."""
    for x in range(len(counts)):
        most = np.float32(1) + np.float32(MOST_PIXELS) * links[x] * links[x]
        counts[x] = np.float32(1) + links[x] * min(counts[x], most)
        row[x] = neighbours[x] + (row[x] - neighbours[x]) / counts[x]
