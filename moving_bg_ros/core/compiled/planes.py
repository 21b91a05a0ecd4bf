"""Planes: stacks of images with a margin all round, from which kernels read patches.

Their shape is layers x height x width. Both sides are rounded up to whole patches before the margin is added.
The largest hold 16-bit fixed point instead of floats, since memory is slower than converting them.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..arrays import Mask, Shorts
from .decorators import inline
from .patch import (
    MARGIN,
    SHORT_ONE,
    SIDE,
    Patch,
    Place,
    at,
    columns,
    larger,
    prefetch,
    read_stored,
    rows,
    smaller,
    unit,
    write,
)

Planes = np.ndarray  # Floats or Shorts


def new_planes(layers: int, height: int, width: int, kind: type = np.float32) -> Planes:
    shape = (layers, tiles(height) * SIDE + 2 * MARGIN, tiles(width) * SIDE + 2 * MARGIN)
    return aligned_zeros(math.prod(shape), kind).reshape(shape)


def new_shorts(layers: int, height: int, width: int) -> Shorts:
    return new_planes(layers, height, width, np.int16)


def aligned_zeros(count: int, kind: type = np.float32) -> np.ndarray:
    """numpy does not align to cache lines, and rows that straddle two are slow to read."""
    spare: np.ndarray = np.zeros(count + 64, kind)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + count]


def tiles(pixels: int) -> int:
    """How many patches, side by side, cover `pixels`."""
    return -(-pixels // SIDE)


def picture(planes: Planes, height: int, width: int) -> Planes:
    """A view without the margin."""
    return planes[:, MARGIN : MARGIN + height, MARGIN : MARGIN + width]


@inline
def extend_edges(planes: Planes, height: int, width: int, reach: int) -> None:
    """Repeat the picture's outermost pixels up to whole tiles, and `reach` pixels beyond."""
    start, right, bottom = MARGIN - reach, planes.shape[2] - MARGIN + reach, planes.shape[1] - MARGIN + reach
    for layer in range(len(planes)):
        for y in range(MARGIN, MARGIN + height):
            first, last = planes[layer, y, MARGIN], planes[layer, y, MARGIN + width - 1]
            for x in range(np.uint64(start), np.uint64(MARGIN)):
                planes[layer, y, x] = first
            for x in range(np.uint64(MARGIN + width), np.uint64(right)):
                planes[layer, y, x] = last
        for y in range(start, bottom):
            nearest = min(max(y, MARGIN), MARGIN + height - 1)
            for x in range(planes.shape[2] if nearest != y else 0):
                planes[layer, y, x] = planes[layer, nearest, x]


@inline
def look_ahead(planes: Planes, layers: int, x: int, y: int) -> None:
    """Called for each tile of a row, this brings the next row of tiles into the cache. `layers` is a constant.

    A row of tiles reads so many rows of pixels at once that the CPU cannot foresee them.
    """
    _, height, width = planes.shape
    for layer in range(layers):
        prefetch(planes, (layer * height + MARGIN + y + SIDE + 2) * width + x * (SIDE + 1))


@inline
def read(place: Place, right: int, down: int) -> Patch:
    return read_stored(place, right, down) * unit(place)


@inline
def load(planes: Planes, layer: int, x: int, y: int) -> Patch:
    return read(at(planes, layer, x, y), 0, 0)


@inline
def store(planes: Planes, layer: int, x: int, y: int, patch: Patch) -> None:
    write(at(planes, layer, x, y), patch)


@inline
def load_pair(planes: Planes, layer: int, x: int, y: int) -> tuple[Patch, Patch]:
    """The x and y of a vector field, from `layer` and the next."""
    return load(planes, layer, x, y), load(planes, layer + 1, x, y)


@inline
def store_pair(planes: Planes, layer: int, x: int, y: int, first: Patch, second: Patch) -> None:
    store(planes, layer, x, y, first)
    store(planes, layer + 1, x, y, second)


@inline
def sample(planes: Planes, layer: int, x: float, y: float) -> Patch:
    """The patch at a position between pixels, interpolated bilinearly."""
    left, top = math.floor(x), math.floor(y)
    place = at(planes, layer, left, top)
    upper = blend(read_stored(place, 0, 0), read_stored(place, 1, 0), x - left)
    lower = blend(read_stored(place, 0, 1), read_stored(place, 1, 1), x - left)
    share = np.float32(y - top) * unit(place)
    return upper * (unit(place) - share) + lower * share


@inline
def blend(start: Patch, end: Patch, share: Patch) -> Patch:
    return start + (end - start) * share


@inline
def clamp(patch: Patch, low: Patch, high: Patch) -> Patch:
    return smaller(larger(patch, low), high)


@inline
def ramp(patch: Patch, low: float, high: float) -> Patch:
    """0 up to `low`, rising to 1 at `high`."""
    return clamp((patch - low) * (1 / (high - low)), 0, 1)


@inline
def between(top_left: float, top_right: float, bottom_left: float, bottom_right: float) -> Patch:
    """A patch that runs bilinearly between values at its four corners."""
    right = (columns() + 0.5) * (1 / SIDE)
    return blend(
        blend(top_left, top_right, right), blend(bottom_left, bottom_right, right), (rows() + 0.5) * (1 / SIDE)
    )


def copy_mask(mask: Mask, low: float, high: float, planes: Shorts) -> None:
    """Write `mask` into the first layer, with 0 as `low` and 255 as `high`."""
    picture(planes, *mask.shape)[0] = cv2.addWeighted(
        mask, (high - low) * SHORT_ONE / 255, mask, 0, low * SHORT_ONE, dtype=cv2.CV_16S
    )


def mask_above(planes: Planes, threshold: float, height: int, width: int) -> Mask:
    """Where the first layer exceeds `threshold`, as stored."""
    return cv2.compare(picture(planes, height, width)[0], threshold, cv2.CMP_GT)  # type: ignore[call-overload]
