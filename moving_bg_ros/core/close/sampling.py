"""Bilinear interpolation at many places. A place counts from the picture's corner, so pixel 0 spans 0 to 1."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Image, Single
from ..compiled import inline


@inline
def tap(place: float, extent: int) -> tuple[Single, Single]:
    """Along one axis: the pixel before a place, and the next one's share."""
    from_first: Single = np.float32(place) - np.float32(0.5)
    inside = min(max(from_first, np.float32(0)), np.float32(extent - 1.001))
    return np.int32(inside), inside - np.float32(np.int32(inside))


@inline
def mixed(a: Single, b: Single, c: Single, d: Single, across: Single, down: Single) -> Single:
    """Between the upper left, upper right, lower left and lower right."""
    upper, lower = a + (b - a) * across, c + (d - c) * across
    return upper + (lower - upper) * down


@inline
def _taps(
    places: Floats,
    x: float,
    y: float,
    times: float,
    height: int,
    width: int,
    stride: int,
    starts: np.ndarray,
    shares: Floats,
) -> None:
    for index in range(places.shape[1]):
        c, shares[0, index] = tap((places[0, index] + np.float32(x)) * np.float32(times), width)
        r, shares[1, index] = tap((places[1, index] + np.float32(y)) * np.float32(times), height)
        starts[index] = np.int32(r * np.int32(stride)) + c


@inline
def sample(
    image: np.ndarray, margin: int, height: int, width: int, places: Floats, x: float, y: float, times: float,
    values: Floats,
) -> None:  # fmt: skip
    """A grey image, at `times` the 2 x N `places` moved by (x, y). Only fetching pixels is not done in vectors."""
    count, stride = len(values), image.shape[1]
    starts = np.empty(count, np.uint32)
    shares = np.empty((2, count), np.float32)
    corners = np.empty((4, count), np.uint8)
    _taps(places, x, y, times, height, width, stride, starts, shares)
    upper = image.reshape(-1)[margin * (stride + 1) :]
    lower, one = upper[stride:], np.uint64(1)
    for index in range(count):
        start = np.uint64(starts[index])
        corners[0, index], corners[1, index] = upper[start], upper[start + one]
        corners[2, index], corners[3, index] = lower[start], lower[start + one]
    for i in range(count):
        a = np.float32(corners[0, i])
        b = np.float32(corners[1, i])
        c = np.float32(corners[2, i])
        d = np.float32(corners[3, i])
        values[i] = mixed(a, b, c, d, shares[0, i], shares[1, i])


@inline
def sample_colour(image: Image, places: Floats, times: float, redness: Floats, greenness: Floats) -> None:
    count, (height, width, _) = len(redness), image.shape
    starts = np.empty(count, np.uint32)
    shares = np.empty((2, count), np.float32)
    corners = np.empty((2, 4, count), np.int16)
    _taps(places, 0.0, 0.0, times, height, width, width, starts, shares)
    pixels = image.reshape(-1, 3)
    for index in range(count):
        for corner in range(4):
            pixel = np.uint64(starts[index] + corner // 2 * width + corner % 2)
            blue, green, red = np.int32(pixels[pixel, 0]), np.int32(pixels[pixel, 1]), np.int32(pixels[pixel, 2])
            corners[0, corner, index], corners[1, corner, index] = 2 * (red - blue), 2 * green - red - blue
    for four, values in (corners[0], redness), (corners[1], greenness):
        for i in range(count):
            a, b, c, d = np.float32(four[0, i]), np.float32(four[1, i]), np.float32(four[2, i]), np.float32(four[3, i])
            values[i] = mixed(a, b, c, d, shares[0, i], shares[1, i]) * np.float32(0.25)
