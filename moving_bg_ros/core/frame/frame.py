"""A frame at the working size: its pixels, its colour planes and its brightness pyramid."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..arrays import Floats, Image, Shorts
from ..compiled import inline, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import MARGIN, SHORT_ONE, SIDE, Patch, at, read_stored, unit
from ..compiled.planes import Planes, clamp, extend_edges, load, new_planes, new_shorts, picture, store

TOP_LEVEL_SIDE = 12  # the pyramid ends before a side gets shorter


class Frame:
    """Buffers for one frame, which `fill` reuses."""

    def __init__(self, height: int, width: int, channels: int) -> None:
        self.shape = (height, width)
        self.pixels: Image = np.zeros((height, width, channels), np.uint8)
        self.colour = new_shorts(channels, height, width)  # brightness, then two colour differences
        self.shapes = [self.shape]
        while min(self.shapes[-1]) >= 2 * TOP_LEVEL_SIDE:
            self.shapes.append(((self.shapes[-1][0] + 1) // 2, (self.shapes[-1][1] + 1) // 2))
        self.pyramid = [new_planes(1, *shape) for shape in self.shapes]  # smoothed brightness; each level is halved
        self.brightness = 0.0  # typical, and steady when a mover comes or goes
        self.contrast = 1.0  # the brightness's standard deviation, plus one grey level

    @classmethod
    def of(cls, pixels: Image) -> Frame:
        frame = cls(*pixels.shape)
        frame.fill(pixels)
        return frame

    def fill(self, pixels: Image) -> None:
        self.pixels = pixels
        pyramid, shapes = self.pyramid, self.shapes
        split_colour(pixels, self.colour)
        _smooth(self.colour, *self.shape, pyramid[0])
        for index in range(1, len(pyramid)):
            _halve(pyramid[index - 1], *shapes[index], pyramid[index])
        index = min(2, len(pyramid) - 1)
        self.brightness = _typical(pyramid[-1], *shapes[-1])
        self.contrast = _deviation(pyramid[index], *shapes[index]) + 1

    def expose(self, gain: float, offset: float) -> None:
        """Make the planes look as if taken at another exposure."""
        if (gain, offset) != (1, 0):
            for planes in (self.colour, *self.pyramid):
                _expose(planes, gain, offset)


def to_pixels(colour: Shorts, height: int, width: int) -> Image:
    """The inverse of the split into brightness and colour differences."""
    pixels = np.ascontiguousarray(picture(colour, height, width).transpose(1, 2, 0)) * np.float32(1 / SHORT_ONE)
    if len(colour) == 3:
        pixels = cv2.transform(pixels, np.array([(1, -1, -1), (1, 0, 1), (1, 1, -1)], np.float32))
    return np.rint(pixels.clip(0, 255)).astype(np.uint8)


@kernel
def _expose(colour: Planes, gain: float, offset: float) -> None:
    for layer in range(len(colour)):
        for y in range(-SIDE, colour.shape[1] - 2 * MARGIN + SIDE, SIDE):
            for x in range(-SIDE, colour.shape[2] - 2 * MARGIN + SIDE, SIDE):
                patch = load(colour, layer, x, y) * gain
                store(colour, layer, x, y, patch if layer else clamp(patch + offset, 0, 255))


@kernel
def split_colour(pixels: Image, colour: Shorts) -> None:
    height, width, channels = pixels.shape
    for y in range(height):
        row, brightness = pixels[y].reshape(-1), colour[0, MARGIN + y, MARGIN:]
        if channels == 1:
            for x in range(width):
                brightness[x] = row[x] * SHORT_ONE
            continue
        redness, greenness = colour[1, MARGIN + y, MARGIN:], colour[2, MARGIN + y, MARGIN:]
        for x in range(width):
            blue, green, red = np.int16(row[3 * x]), np.int16(row[3 * x + 1]), np.int16(row[3 * x + 2])
            both, greens = np.int16(red + blue), np.int16(green + green)  # Without the casts, numba takes 64 bits.
            brightness[x] = np.int16(greens + both) * (SHORT_ONE // 4)
            redness[x] = np.int16(red - blue) * (SHORT_ONE // 2)
            greenness[x] = np.int16(greens - both) * (SHORT_ONE // 4)


@inline
def _smoothed(planes: Shorts, x: int, y: int) -> Patch:
    """The patch at (x, y) under a 3x3 binomial filter."""
    place = at(planes, 0, x, y)
    above = read_stored(place, -1, -1) + 2 * read_stored(place, 0, -1) + read_stored(place, 1, -1)
    level = read_stored(place, -1, 0) + 2 * read_stored(place, 0, 0) + read_stored(place, 1, 0)
    below = read_stored(place, -1, 1) + 2 * read_stored(place, 0, 1) + read_stored(place, 1, 1)
    return (above + 2 * level + below) * (unit(place) / 16)


@kernel
def _smooth(colour: Shorts, height: int, width: int, level: Floats) -> None:
    extend_edges(colour, height, width, MARGIN)
    for y in range(0, height, SIDE):
        for x in range(0, width, SIDE):
            store(level, 0, x, y, _smoothed(colour, x, y))
    extend_edges(level, height, width, MARGIN)


@kernel
def _halve(finer: Floats, height: int, width: int, level: Floats) -> None:
    """A 1-3-3-1 filter each way, centred on each 2x2 block."""
    columns = np.empty(2 * width + 2, np.float32)
    three = np.float32(3)
    for y in range(height):
        top = MARGIN + 2 * y - 1
        a, b = finer[0, top, MARGIN - 1 :], finer[0, top + 1, MARGIN - 1 :]
        c, d = finer[0, top + 2, MARGIN - 1 :], finer[0, top + 3, MARGIN - 1 :]
        for x in range(len(columns)):
            columns[x] = (a[x] + d[x] + three * (b[x] + c[x])) * np.float32(1 / 64)
        row = level[0, MARGIN + y, MARGIN:]
        for x in range(width):
            row[x] = columns[2 * x] + columns[2 * x + 3] + three * (columns[2 * x + 1] + columns[2 * x + 2])
    extend_edges(level, height, width, MARGIN)


@kernel
def _typical(level: Floats, height: int, width: int) -> float:
    values = np.empty(height * width)
    for index in range(len(values)):
        values[index] = level[0, MARGIN + index // width, MARGIN + index % width]
    return quantile(values, 0.4)


@kernel
def _deviation(level: Floats, height: int, width: int) -> float:
    total = squares = 0.0
    for y in range(height):
        row = level[0, MARGIN + y, MARGIN:]
        for x in range(width):
            total, squares = total + row[x], squares + np.float64(row[x]) ** 2
    return math.sqrt(max(squares / (height * width) - (total / (height * width)) ** 2, 0.0))
