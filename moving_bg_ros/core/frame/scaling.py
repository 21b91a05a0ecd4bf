"""Between the input's size and the smaller working size."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from ..arrays import Image, Matrix, Table
from ..compiled import Workers, inline, kernel
from ..limits import SMALLEST_SIDE

# Frames are halved, but to no fewer and no more pixels than these, so that detail and cost grow steadily with size.
LEAST_AREA, MOST_AREA = 320 * 240, 512 * 270
NEARLY_WHOLE = 0.04  # A factor within this share of a whole one is rounded up to it, which is quicker and sharper.
_HALVES = np.uint64(0x0080_0080_0080)  # for rounding


class Scaling:
    """Each working pixel is the mean of `factor` x `factor` input pixels."""

    def __init__(self, input_height: int, input_width: int, working_pixels: int) -> None:
        pixels = input_height * input_width
        factor = math.sqrt(pixels / (working_pixels or min(max(pixels / 4, LEAST_AREA), MOST_AREA)))
        factor = math.ceil(factor) if math.ceil(factor) < factor * (1 + NEARLY_WHOLE) else factor
        self.factor = float(max(min(factor, min(input_height, input_width) // SMALLEST_SIDE), 1))
        self.input_shape = (input_height, input_width)
        self.shape = (int(input_height / self.factor + 1e-9), int(input_width / self.factor + 1e-9))
        # Rows are summed to 10 bits, and columns then to 16.
        self._down = _area_taps(self.shape[0], self.factor, 256)
        self._across = _area_taps(self.shape[1], self.factor, 64)

    def shrink(self, frame: Image, workers: Workers) -> Image:
        (height, width), shrunk = self.shape, np.empty((*self.shape, frame.shape[2]), np.uint8)
        if self.factor == 2:  # OpenCV is twice as fast at this factor, and several times slower at any other.
            cv2.resize(frame[: 2 * height, : 2 * width], (width, height), shrunk, interpolation=cv2.INTER_AREA)
            return shrunk
        # A read-only view, so that read-only and writable frames share one compiled kernel.
        rows = frame.reshape(len(frame), -1)
        rows.flags.writeable = False
        workers.over_rows(_shrink, height, rows, self._down, self._across, shrunk)
        return shrunk

    def in_input_pixels(self, homography: Matrix) -> Matrix:
        return _enlarged(homography, self.factor)

    def boxes_in_input(self, edges: Table) -> Table:
        """N x 4 left, top, right and bottom. Odd last pixels go with the frame's edge."""
        inside = edges < self.shape[::-1] * 2
        return np.where(inside, np.floor(edges * self.factor + 0.5), self.input_shape[::-1] * 2)


@kernel
def _enlarged(homography: Matrix, factor: float) -> Matrix:
    scaled, offset = homography.copy(), (factor - 1) / 2
    for index in range(3):
        scaled[index, 0], scaled[index, 1] = scaled[index, 0] / factor, scaled[index, 1] / factor
        scaled[index, 2] -= offset * (scaled[index, 0] + scaled[index, 1])
    for row in range(3):
        for column in range(3):
            moved = scaled[row, column] * factor + offset * scaled[2, column] if row < 2 else scaled[row, column]
            scaled[row, column] = moved / scaled[2, 2]
    scaled[2, 2] = 1
    return scaled


class _Taps(NamedTuple):
    """For each working pixel along one axis: its first input pixel, and the weights of that one and those after it."""

    starts: np.ndarray
    weights: np.ndarray


def _area_taps(count: int, factor: float, total: int) -> _Taps:
    edges = np.arange(count)[:, None] * factor
    starts = np.floor(edges + 1e-9)
    covered = np.clip((starts + np.arange(math.ceil(factor) + 2) - edges) / factor, 0, 1)
    weights = np.diff(np.rint(total * covered)).astype(np.uint16)
    return _Taps(starts.ravel().astype(np.uint32), np.ascontiguousarray(weights[:, weights.any(axis=0)].T))


@inline
def _sum_rows(rows: Image, down: _Taps, y: int, sums: np.ndarray) -> None:
    sums[:] = 32
    for tap in range(len(down.weights)):
        _add_row(rows[min(int(down.starts[y]) + tap, len(rows) - 1)], down.weights[tap, y], sums)
    for i in range(len(sums)):
        sums[i] = sums[i] // np.uint16(64)


@inline
def _add_row(row: np.ndarray, weight: np.uint16, sums: np.ndarray) -> None:
    for i in range(np.uint64(len(row))):
        sums[i] = np.uint16(sums[i] + np.uint16(np.uint16(row[i]) * weight))


@inline
def _add_columns(pixels: np.ndarray, starts: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    for x in range(len(totals)):
        if starts[x] >= len(pixels):  # never, but it keeps older LLVMs from gathers, which are slower
            break
        totals[x] += pixels[starts[x]] * weights[x]


@kernel
def _shrink(first: int, end: int, rows: Image, down: _Taps, across: _Taps, shrunk: Image) -> None:
    (width, channels), taps = shrunk.shape[1:], len(across.weights)
    sums, totals = np.zeros((rows.shape[1] // 4 + taps + 2) * 4, np.uint16), np.empty(width, np.uint64)
    # A pixel's channels, side by side in one word, are weighed at once.
    pixels = as_strided(sums.view(np.uint64), (rows.shape[1] // channels + taps,), (2 * channels,))
    for y in range(first, end):
        _sum_rows(rows, down, y, sums)
        totals[:] = _HALVES
        for tap in range(taps):
            _add_columns(pixels[tap:], across.starts, across.weights[tap], totals)
        line, means = shrunk[y].reshape(-1), totals.view(np.uint8)
        for x in range(width if channels == 3 else 0):
            line[3 * x], line[3 * x + 1], line[3 * x + 2] = means[8 * x + 1], means[8 * x + 3], means[8 * x + 5]
        for x in range(width if channels == 1 else 0):
            line[x] = means[8 * x + 1]
