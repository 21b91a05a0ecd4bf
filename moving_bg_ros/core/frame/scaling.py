"""Between the input's size and the smaller working size."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Image, Matrix
from ...limits import SMALLEST_SIDE
from ..compiled import Workers, inline, kernel

# Halves VGA and quarters 1080p, where a 12-pixel mover still covers 3x3 pixels.
USUAL_WORKING_PIXELS = 175_000
LARGEST_FACTOR = 16  # a block's sum fits in 16 bits


class Scaling:
    """Each working pixel is the mean of `factor` x `factor` input pixels."""

    def __init__(self, input_height: int, input_width: int, working_pixels: int) -> None:
        wanted = math.ceil(math.sqrt(input_height * input_width / (working_pixels or USUAL_WORKING_PIXELS)))
        self.factor = min(wanted, min(input_height, input_width) // SMALLEST_SIDE, LARGEST_FACTOR)
        self.input_shape = (input_height, input_width)
        self.shape = (input_height // self.factor, input_width // self.factor)
        offset = (self.factor - 1) / 2
        self._input_from_working = np.array([[self.factor, 0, offset], [0, self.factor, offset], [0, 0, 1]])
        self._working_from_input = np.linalg.inv(self._input_from_working)

    def shrink(self, frame: Image, workers: Workers) -> Image:
        shrunk = np.empty((*self.shape, frame.shape[2]), np.uint8)
        # A read-only view, so that read-only and writable frames share one compiled kernel.
        rows = frame.reshape(len(frame), -1)
        rows.flags.writeable = False
        workers.over_rows(_shrink, self.shape[0], rows, self.factor, shrunk)
        return shrunk

    def in_input_pixels(self, homography: Matrix) -> Matrix:
        scaled = self._input_from_working @ homography @ self._working_from_input
        return scaled / scaled[2, 2]

    def box_in_input(self, left: float, top: float, right: float, bottom: float) -> tuple[int, int, int, int]:
        """Left, top, width and height. Input pixels left over from whole blocks go with the last block."""
        (height, width), (input_height, input_width), factor = self.shape, self.input_shape, self.factor
        x, y = round(left * factor) if left > 0 else 0, round(top * factor) if top > 0 else 0
        right = round(right * factor) if right < width else input_width
        bottom = round(bottom * factor) if bottom < height else input_height
        return x, y, right - x, bottom - y


@kernel
def _shrink(first: int, end: int, rows: Image, factor: int, shrunk: Image) -> None:
    width, channels = shrunk.shape[1:]
    column_sums = np.empty(rows.shape[1], np.uint16)
    block_sums = np.empty((width - 1) * factor * channels + channels, np.uint16)
    means, share = np.empty(len(block_sums), np.uint8), np.float32(1 / factor**2)
    for y in range(first, end):
        for step in range(factor):
            _add(rows[y * factor + step], column_sums, step > 0)
        # A block's mean at every position, not only at those kept: contiguous loops vectorise.
        for step in range(factor):
            _add(column_sums[step * channels :], block_sums, step > 0)
        for i in range(len(means)):
            means[i] = np.int32(np.float32(block_sums[i]) * share + np.float32(0.5))
        row, last = shrunk[y].reshape(-1), np.uint64(channels - 1)
        for x in range(width):
            source, target = np.uint64(x * factor * channels), np.uint64(x * channels)
            for channel in (np.uint64(0), last >> np.uint64(1), last):
                row[target + channel] = means[source + channel]


@inline
def _add(values: np.ndarray, sums: np.ndarray, to_earlier: bool) -> None:
    for i in range(len(sums)):
        sums[i] = values[i] + (sums[i] if to_earlier else np.uint16(0))
