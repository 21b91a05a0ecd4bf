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
FEWEST_EDGES, MOST_EDGES, ROWS = 30, 300, 90
MEMORY = 0.8  # of the earlier scores, at each check
CLEAR, OF_BEST = 0.5, 0.35  # deviations of the picture's gradient, that the best must reach; and the plain one's share

# Mirroring, scale and shift, in widths. A small error of registration, or a little lag, is allowed for.
_WARPS = np.array(list(itertools.product((1, -1), 1.04 ** np.arange(-12, 13), np.arange(-10, 11) / 80)))
_IS_PLAIN = (np.abs(_WARPS - (1, 1, 0)) < (1, 0.05, 0.03)).all(axis=1)


class Alignment:
    def __init__(self) -> None:
        self._scores, self._weight = np.zeros(len(_WARPS)), 0.0

    def holds(self, depth: Depth, picture: Floats) -> bool:
        """True unless it plainly does not, by this pair and the last few."""
        edges = _edges(depth.values, depth.unit_m)
        self._scores, self._weight = self._scores * MEMORY, self._weight * MEMORY
        if len(edges) >= FEWEST_EDGES:
            self._scores += _scores(edges[:: len(edges) // MOST_EDGES + 1].copy(), _contrasts(picture), _WARPS)
            self._weight += 1
        best = self._scores.max()
        return bool(best <= CLEAR * max(self._weight, 1) or self._scores[_IS_PLAIN].max() > OF_BEST * best)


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
    for row in range(0, rows, rows // ROWS + 1):
        last_m, last, run, run_before, edge = 0.0, -columns, 0, 0, 0.0
        for column in range(0, columns, columns // 640 + 1):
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
