"""Homography warps between a frame and a canvas.

The papers' models need up to four a frame, and OpenCV's would take longer than the models do. These split each
row into loops that vectorise and one bare fetch that does not. Beyond the source's edge, the edge repeats.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Image, Mask, Matrix
from ..compiled import Workers, inline, kernel

Channels = NDArray[np.uint8]  # channels x height x width
Box = tuple[int, int, int, int]  # left, top, right, bottom; the last two lie just outside
_STEPS = 128  # Positions between two pixels.


class Warp:
    """Each method fills `box` of its target. Colour is packed into 32-bit words first, so one fetch gets a pixel."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._packed: dict[tuple[int, ...], Image] = {}  # Kept, since fresh memory costs as much as the warp.

    def image(self, source: Image, source_from_target: Matrix, target: Channels, box: Box) -> None:
        """Bilinear, from height x width x channels."""
        if len(target) == 3:
            source = np.asarray(cv2.cvtColor(source, cv2.COLOR_BGR2BGRA, self._buffer(source.shape[:2])))
        self._run(_bilinear, _words(source), source_from_target, target, box)

    def planes(self, source: Channels, source_from_target: Matrix, target: Channels, box: Box) -> None:
        """Bilinear, from channels x height x width."""
        packed = cv2.merge([*source, source[0]], self._buffer(source.shape[1:])) if len(source) == 3 else source[0]
        self._run(_bilinear, _words(np.atleast_3d(packed)), source_from_target, target, box)

    def mask(self, source: Mask, source_from_target: Matrix, target: Mask, box: Box) -> None:
        """From the nearest pixel."""
        self._run(_nearest, source, source_from_target, target, box)

    def _buffer(self, shape: tuple[int, ...]) -> Image:
        if shape not in self._packed:
            self._packed[shape] = np.empty((*shape, 4), np.uint8)
        return self._packed[shape]

    def _run(self, loop: Any, source: NDArray[Any], source_from_target: Matrix, target: Channels, box: Box) -> None:
        left, top, right, bottom = box
        source_from_box = (source_from_target @ translation(left, top)).astype(np.float32)
        source = np.require(source, requirements=("C", "W"))  # Any other kind of array would need its own compile.
        self._workers.over_rows(loop, bottom - top, source, source_from_box, target, left, top, right - left)


def translation(right: float, down: float) -> Matrix:
    return np.array([(1, 0, right), (0, 1, down), (0, 0, 1)], float)


def _words(image: Image) -> NDArray[Any]:
    return image.view(np.uint32 if image.shape[2] == 4 else np.uint8).reshape(image.shape[:2])


@inline
def _locate(matrix: Floats, y: int, axis: int, steps: int, last: int, positions: NDArray[np.uint32]) -> None:
    """Where a row's pixels lie along one axis of the source, in 1/`steps` of a pixel, from 0 to `last`."""
    row = np.float32(y)
    slope, start = matrix[axis, 0], matrix[axis, 1] * row + matrix[axis, 2]
    depth_slope, depth_start = matrix[2, 0], matrix[2, 1] * row + matrix[2, 2]
    for x in range(len(positions)):
        column = np.float32(np.int32(x))
        position = np.float32(steps) * (slope * column + start) / (depth_slope * column + depth_start) + np.float32(0.5)
        position = position if position > 0 else np.float32(0)  # NaN too.
        positions[x] = np.int32(position if position < np.float32(last) else np.float32(last))


@inline
def _blend(one: Any, other: Any, steps_to_other: Any) -> Any:
    return one + (other - one) * np.float32(np.uint8(steps_to_other)) * np.float32(1 / _STEPS)


@inline
def _take_byte(around: NDArray[Any], corner: int, x: int) -> Any:
    """The next channel of a pixel that is packed in one word."""
    word = around[corner, x]
    around[corner, x] = word >> 8
    return np.float32(np.uint8(word))


@kernel
def _bilinear(
    first: int, end: int, words: NDArray[Any], matrix: Floats, planes: Channels, left: int, top: int, width: int
) -> None:
    rows, columns = words.shape
    source, stride, one = words.ravel(), np.uint64(columns), np.uint64(1)
    across, down, index = np.empty(width, np.uint32), np.empty(width, np.uint32), np.empty(width, np.uint32)
    around = np.empty((4, width), words.dtype)
    for y in range(first, end):
        _locate(matrix, y, 0, _STEPS, (columns - 1) * _STEPS - 1, across)
        _locate(matrix, y, 1, _STEPS, (rows - 1) * _STEPS - 1, down)
        for x in range(width):
            index[x] = down[x] // _STEPS * columns + across[x] // _STEPS
        for x in range(width):
            at = np.uint64(index[x])
            around[0, x], around[1, x] = source[at], source[at + one]
            around[2, x], around[3, x] = source[at + stride], source[at + stride + one]
        for channel in range(len(planes)):
            target = planes[channel, top + y, left:]
            for x in range(width):
                upper = _blend(_take_byte(around, 0, x), _take_byte(around, 1, x), across[x] % _STEPS)
                lower = _blend(_take_byte(around, 2, x), _take_byte(around, 3, x), across[x] % _STEPS)
                target[x] = np.int32(_blend(upper, lower, down[x] % _STEPS) + np.float32(0.5))


@kernel
def _nearest(first: int, end: int, mask: Mask, matrix: Floats, target: Mask, left: int, top: int, width: int) -> None:
    across, down = np.empty(width, np.uint32), np.empty(width, np.uint32)
    for y in range(first, end):
        _locate(matrix, y, 0, 1, mask.shape[1] - 1, across)
        _locate(matrix, y, 1, 1, mask.shape[0] - 1, down)
        row = target[top + y, left:]
        for x in range(width):
            row[x] = mask[down[x], across[x]]
