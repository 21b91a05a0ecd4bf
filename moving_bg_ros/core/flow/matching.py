"""Where each small cell of the picture came from: patch matching, coarse to fine.

A flow field is a stack of planes with one pixel per cell. Shifts point from this frame to the previous one.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Matrix
from ..camera.klt import FINE_PX, Template, descend, mismatch, step, template_at
from ..camera.projection import project
from ..compiled import Workers, inline, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import MARGIN, SIDE, Patch, larger
from ..compiled.planes import load, look_ahead, new_planes
from ..frame.frame import Frame
from .cells import CELL, COST, PLANE_X, PLANE_Y, RESIDUAL_X, RESIDUAL_Y, XX, XY, YY, cell_grid

LEVELS = 4  # of the pyramid, which reaches shifts of about 30 pixels from the homography
STRIP = 2  # rows of tiles that pass good matches down; fixed, so that threads do not change the result
# A tile is quiet, and is not searched, if the homography leaves no more mismatch than these explain.
QUIET_PX = 0.25
QUIET_NOISES = 2.5  # times the typical mismatch
LEAST_NOISE = 0.08  # squared grey levels: what rounding to whole ones leaves
STAY_BIAS = 0.86  # another start must match this much better than the homography
SAME_START_PX = 1.0  # starts this close descend to the same match
DESCENT_STEPS = 3  # fewer than for corners, since a cell starts near its match


class _Level(NamedTuple):
    """Of both frames' pyramids."""

    now: Floats
    previous: Floats
    scale: float
    rows: int  # of tiles
    columns: int


class Matcher:
    def __init__(self, frame: Frame, workers: Workers) -> None:
        self._workers = workers
        self._shapes = [cell_grid(*shape) for shape in frame.shapes[:LEVELS]]
        self._fields = [new_planes(8, *shape) for shape in self._shapes]
        self._nothing = new_planes(2, *self._shapes[-1])
        self.shape, self._noise = self._shapes[0], LEAST_NOISE

    def match(self, frame: Frame, previous: Frame, previous_from_frame: Matrix) -> tuple[Floats, float]:
        """The finest field, and its typical mismatch."""
        coarser, quiet_cost = self._nothing, QUIET_NOISES * self._noise
        for index in reversed(range(len(self._fields))):
            (rows, columns), field = self._shapes[index], self._fields[index]
            level = _Level(frame.pyramid[index], previous.pyramid[index], 2.0**index, rows // 2, columns // 2)
            strips = math.ceil(level.rows / STRIP)
            self._workers.over_rows(_match_tiles, strips, level, previous_from_frame, quiet_cost, coarser, field)
            coarser = field
        self._noise = LEAST_NOISE + _typical_cost(coarser, *self.shape)
        return coarser, self._noise


@kernel
def _typical_cost(field: Floats, rows: int, columns: int) -> float:
    costs, count = np.empty((rows // 4 + 1) * (columns // 4 + 1)), 0
    for r in range(MARGIN, MARGIN + rows, 4):
        for c in range(MARGIN, MARGIN + columns, 4):
            costs[count], count = field[COST, r, c], count + 1
    return quantile(costs[:count], 0.5)


@inline
def tensor_at(field: Floats, column: int, row: int) -> tuple[Patch, Patch, Patch]:
    """The structure tensors of 8x8 cells."""
    return load(field, XX, column, row), load(field, XY, column, row), load(field, YY, column, row)


@inline
def across_edges(xx: Patch, xy: Patch, yy: Patch, x: Patch, y: Patch) -> Patch:
    """The mismatch that a small shift (x, y) causes: large across an edge, and none along it."""
    return larger(xx * x * x + 2 * xy * x * y + yy * y * y, 0)


@kernel
def _match_tiles(
    first: int, end: int, images: _Level, homography: Matrix, quiet_cost: float, coarser: Floats, field: Floats
) -> None:
    """Most tiles follow the homography, and one step then serves all four of their cells."""
    level, previous, scale, rows, columns = images
    for row in range(first * STRIP, min(end * STRIP, rows)):
        for column in range(columns):
            left, top = column * SIDE, row * SIDE
            plane_x, plane_y = _plane_shift(homography, scale, left, top)
            look_ahead(previous, 1, left, top)
            template = template_at(level, left, top)
            cost, x, y, expected = step(template, previous, left + plane_x, top + plane_y)
            if cost < quiet_cost + QUIET_PX**2 * (template.xx + template.yy):
                for cell in range(4):
                    _record(field, 2 * row + cell // 2, 2 * column + cell % 2, template, x, y, expected)
                continue
            for cell in range(4):
                r, c = 2 * row + cell // 2, 2 * column + cell % 2
                plane = _plane_shift(homography, scale, c * CELL - 2, r * CELL - 2)
                _search_cell(level, previous, coarser, field, r, c, plane)
        for r in range(2 * row, 2 * row + 2):
            along_x, along_y = field[PLANE_X, MARGIN + r, MARGIN:], field[PLANE_Y, MARGIN + r, MARGIN:]
            for c in range(2 * columns):
                along_x[c], along_y[c] = _plane_shift(homography, scale, c * CELL - 2, r * CELL - 2)


@inline
def _plane_shift(homography: Matrix, scale: float, left: int, top: int) -> tuple[float, float]:
    x, y = (left + SIDE / 2) * scale - 0.5, (top + SIDE / 2) * scale - 0.5
    moved_x, moved_y = project(homography, x, y)
    return (moved_x - x) / scale, (moved_y - y) / scale


@inline
def _search_cell(
    level: Floats, previous: Floats, coarser: Floats, field: Floats, row: int, column: int, plane: tuple[float, float]
) -> None:
    left, top = column * CELL - 2, row * CELL - 2
    template, origin_x, origin_y = template_at(level, left, top), left + plane[0], top + plane[1]
    best_x, best_y, least = 0.0, 0.0, STAY_BIAS * mismatch(template.pixels, previous, origin_x, origin_y)
    for source in range(8):
        x, y = _start(source, coarser, field, row, column, plane)
        if min(abs(x - best_x) + abs(y - best_y), abs(x) + abs(y)) > SAME_START_PX:
            cost = mismatch(template.pixels, previous, origin_x + x, origin_y + y)
            if cost < least:
                best_x, best_y, least = x, y, cost
    end_x, end_y, cost = descend(template, previous, origin_x + best_x, origin_y + best_y, DESCENT_STEPS, FINE_PX)
    _record(field, row, column, template, end_x - origin_x, end_y - origin_y, cost)


@inline
def _start(
    source: int, coarser: Floats, field: Floats, row: int, column: int, plane: tuple[float, float]
) -> tuple[float, float]:
    """A residual worth trying. Until a cell is recorded, `field` still holds its last frame's."""
    r, c = MARGIN + row, MARGIN + column
    if source < 3:  # from above, from the left, and this cell's last
        r, c = r - (source == 0 and row % (2 * STRIP) > 0), c - (source == 1)
        return np.float64(field[RESIDUAL_X, r, c]), np.float64(field[RESIDUAL_Y, r, c])
    if source < 7:  # from the four nearest coarser cells
        r, c = MARGIN + (row - 1) // 2 + (source - 3) // 2, MARGIN + (column - 1) // 2 + source % 2
        return 2.0 * coarser[RESIDUAL_X, r, c], 2.0 * coarser[RESIDUAL_Y, r, c]
    # The whole last shift, which holds even if the homography has jumped to another wall.
    last_x, last_y = field[PLANE_X, r, c] + field[RESIDUAL_X, r, c], field[PLANE_Y, r, c] + field[RESIDUAL_Y, r, c]
    return last_x - plane[0], last_y - plane[1]


@inline
def _record(field: Floats, row: int, column: int, template: Template, x: float, y: float, cost: float) -> None:
    r, c = np.uint64(MARGIN + row), np.uint64(MARGIN + column)
    field[RESIDUAL_X, r, c], field[RESIDUAL_Y, r, c], field[COST, r, c] = x, y, cost
    field[XX, r, c], field[XY, r, c], field[YY, r, c] = template.xx, template.xy, template.yy
