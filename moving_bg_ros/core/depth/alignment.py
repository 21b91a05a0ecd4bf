"""Whether a depth image's edges lie on the picture's, or far better so once it is scaled, shifted or mirrored."""

from __future__ import annotations

import itertools

import cv2
import numpy as np

from ..arrays import Floats, Table
from ..compiled import kernel
from .image import SATURATED, Depth

STEP, STEP_M = 1.15, 0.2  # by which the depth changes at an edge
WIDEST_HOLE = 0.02  # of the width, at an edge
MOST_EDGES, ROWS = 300, 90
CELLS, FEWEST_CELLS = (32, 6), 8  # across and down; and those with edges, for a verdict
MEMORY = 0.8  # of the earlier scores, at each check
CLEAR = 4.0  # standard errors, by which the best score must beat the plain one
MISALIGNED, ALIGNED = 0.4, 0.7  # the plain score's share of the best; between the two, the last verdict holds

# Mirroring, scale and shift, in widths. A small error of registration, or a little lag, is allowed for.
_WARPS = np.array(list(itertools.product((1, -1), 1.04 ** np.arange(-12, 13), np.arange(-10, 11) / 80)))
_IS_PLAIN = (np.abs(_WARPS - (1, 1, 0)) < (1, 0.05, 0.03)).all(axis=1)


class Alignment:
    def __init__(self) -> None:
        self._scores, self._cells = np.zeros(len(_WARPS)), 0.0
        self._holds = True

    def holds(self, depth: Depth, picture: Floats) -> bool:
        """True unless it plainly does not, by this pair and the last few."""
        edges = _edges(depth.values, depth.unit_m)
        edges = edges[:: len(edges) // MOST_EDGES + 1].copy()
        # Edges along one pole say the same thing, so the evidence goes by the cells that hold any.
        cells = len(np.unique(np.floor((edges + 0.5) * CELLS) @ (1, CELLS[0])))
        self._scores, self._cells = self._scores * MEMORY, self._cells * MEMORY
        if cells >= FEWEST_CELLS:
            self._scores += cells * _scores(edges, _contrasts(picture), _WARPS)
            self._cells += cells
            best, plain = self._scores.max(), self._scores[_IS_PLAIN].max()
            is_wrong = plain < MISALIGNED * best and best - plain > CLEAR * self._cells**0.5
            self._holds = bool(not is_wrong if self._holds else plain > ALIGNED * best)
        return self._holds


def _contrasts(picture: Floats) -> Floats:
    """How much more of an upright edge each pixel is on than its surroundings, in deviations."""
    slopes = np.atleast_3d(cv2.Sobel(picture, cv2.CV_32F, 1, 0))
    strengths = cv2.blur(np.sqrt(np.abs(slopes) @ np.ones(slopes.shape[2], np.float32)), (2, 3))
    contrasts = strengths - cv2.blur(strengths, (15, 3))
    return contrasts / np.float32(contrasts.std() + 1e-3)


@kernel
def _edges(values: np.ndarray, unit_m: float) -> np.ndarray:
    """N x 2, from the middle and as shares of the sides: where one steady depth gives way to another along a row."""
    (rows, columns), count = values.shape, 0
    edges = np.empty((ROWS * 40, 2))
    band = rows // ROWS + 1
    for top in range(0, rows, band):
        last_m, last, run, run_before, edge = 0.0, -columns, 0, 0, 0.0
        for column in range(0, columns, columns // 640 + 1):
            row = top
            while row + 1 < min(top + band, rows) and not values[row, column] > 0:  # A lidar's lines are not straight.
                row += 1
            if 0 < values[row, column] < SATURATED:
                depth_m = values[row, column] * unit_m
                if column - last > WIDEST_HOLE * columns + 1:
                    run_before, run = 0, 0
                elif max(depth_m, last_m) > STEP * min(depth_m, last_m) + STEP_M:
                    run_before, run, edge = run if run > 2 else run_before, 0, (column + last + 1) / 2
                last_m, last, run = depth_m, column, run + 1
                if run == 3 and run_before and count < len(edges):
                    edges[count, 0], edges[count, 1], count = edge / columns - 0.5, (row + 0.5) / rows - 0.5, count + 1
    return edges[:count]


@kernel
def _scores(edges: Table, contrasts: Floats, warps: Table) -> np.ndarray:
    """For each warp, the mean contrast under the edges. Those that leave the picture count as half as many zeros."""
    (rows, columns), scores = contrasts.shape, np.empty(len(warps))
    for index in range(len(warps)):
        mirror, scale, shift = warps[index, 0], warps[index, 1], warps[index, 2]
        total, count = 0.0, len(edges)
        for edge in range(len(edges)):
            x, y = (edges[edge, 0] * mirror * scale + shift + 0.5) * columns, (edges[edge, 1] * scale + 0.5) * rows
            if 0 <= x < columns and 0 <= y < rows:
                total, count = total + contrasts[int(y), int(x)], count + 1
        scores[index] = 2 * total / count
    return scores
