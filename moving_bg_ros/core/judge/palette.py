"""The `likeness` cue: which colours belong to the movers, and which to the ground round them."""

from __future__ import annotations

import cv2
import numpy as np

from ...arrays import Floats, Image, Mask
from ..compiled import inline, kernel
from ..compiled.patch import MARGIN, SIDE, mean
from ..compiled.planes import load, store, tiles
from .cues import PIXEL_CUE

COUNT_KEPT = 0.8  # from frame to frame, so that one wrong outline does not set the colours

_BINS = 16**3
_ROUND_A_TILE = np.ones((5, 5), np.uint8)


class Palette:
    def __init__(self, height: int, width: int) -> None:
        self._counts = np.zeros((2, _BINS), np.float32)  # ground, movers
        self._odds = np.zeros(_BINS, np.float32)
        self._believed: Mask = np.zeros((tiles(height), tiles(width)), np.uint8)

    def vote(self, pixels: Image, earlier_pixels: Image, earlier_belief: Floats, cues: Floats) -> None:
        """Near the movers, positive for their colours and negative for the ground's; elsewhere 0."""
        _mark_believed_tiles(earlier_belief, self._believed)
        near = cv2.dilate(self._believed, _ROUND_A_TILE)
        _count(earlier_pixels, earlier_belief, near, self._counts, self._odds)
        _look_up(pixels, near, self._odds, cues)


@inline
def _bin(pixels: Image, y: int, x: int) -> np.uint64:
    row, column, last = np.uint64(y), np.uint64(x), np.uint64(pixels.shape[2] - 1)
    blue, green, red = pixels[row, column, 0], pixels[row, column, last >> np.uint64(1)], pixels[row, column, last]
    return np.uint64((blue >> 4) + (green >> 4) * 16 + (red >> 4) * 256)


@kernel
def _mark_believed_tiles(belief: Floats, marks: Mask) -> None:
    for row in range(marks.shape[0]):
        for column in range(marks.shape[1]):
            marks[row, column] = mean(load(belief, 0, column * SIDE, row * SIDE) > 0.5) > 0


@kernel
def _count(pixels: Image, belief: Floats, near: Mask, counts: Floats, odds: Floats) -> None:
    height, width = pixels.shape[:2]
    for y in range(0, height, 2):
        for column in range(near.shape[1]):
            if near[y // SIDE, column]:
                for x in range(column * SIDE, min((column + 1) * SIDE, width), 2):
                    lean = 2 * belief[0, MARGIN + y, MARGIN + x] - 1
                    counts[int(lean > 0), _bin(pixels, y, x)] += abs(lean)
    for index in range(_BINS):
        ground, movers = counts[0, index], 2 * counts[1, index]  # There is more ground than mover.
        odds[index] = (movers - ground) / (movers + ground + 1)
        for kind in range(2):  # The floor keeps counts from fading into slow denormal numbers.
            counts[kind, index] = max(counts[kind, index] * np.float32(COUNT_KEPT), np.float32(1e-6))


@kernel
def _look_up(pixels: Image, near: Mask, odds: Floats, cues: Floats) -> None:
    height, width = pixels.shape[:2]
    for top in range(0, height, SIDE):
        for left in range(0, width, SIDE):
            if near[top // SIDE, left // SIDE]:
                for y in range(top, min(top + SIDE, height)):
                    for x in range(left, min(left + SIDE, width)):
                        cues[PIXEL_CUE.likeness, np.uint64(MARGIN + y), np.uint64(MARGIN + x)] = odds[
                            _bin(pixels, y, x)
                        ]
            else:
                store(cues, PIXEL_CUE.likeness, left, top, 0)
