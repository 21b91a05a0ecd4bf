"""Which colours belong to the movers, and which to the ground round them."""

from __future__ import annotations

import cv2
import numpy as np

from ...arrays import Floats, Image, Mask
from ..compiled import inline, kernel
from ..compiled.patch import MARGIN, SIDE, mean
from ..compiled.planes import load, new_planes, store, tiles

FOR_MOVERS_COLOUR = 0.27  # weights, beside those of belief.py
AGAINST_GROUNDS_COLOUR = 0.29
MOVER_ABOVE = 0.33  # the belief that a pixel needs to be counted
GROUND_DOUBT = 0.03  # and the doubt, to be counted as ground
MOVER_COUNTS = 1.9  # there is more ground than mover
COUNT_KEPT = 0.79  # from frame to frame
FEW_PIXELS = 0.85  # a colour seen so seldom has half a vote

_BINS = 16**3
_ROUND_A_TILE = np.ones((5, 5), np.uint8)


class Palette:
    def __init__(self, height: int, width: int) -> None:
        self._counts = np.zeros((2, _BINS), np.float32)  # ground, movers
        self._odds = np.zeros(_BINS, np.float32)
        self._sure: Mask = np.zeros((tiles(height), tiles(width)), np.uint8)
        self.votes = new_planes(1, height, width)

    def vote(self, pixels: Image, earlier_pixels: Image, earlier_belief: Floats) -> None:
        """Fill `votes`: near the movers, positive for their colours and negative for the ground's; elsewhere 0."""
        _mark_sure_tiles(earlier_belief, self._sure)
        near = cv2.dilate(self._sure, _ROUND_A_TILE)
        _count(earlier_pixels, earlier_belief, near, self._counts, self._odds)
        _look_up(pixels, near, self._odds, self.votes)


@inline
def _bin(pixels: Image, y: int, x: int) -> np.uint64:
    row, column, last = np.uint64(y), np.uint64(x), np.uint64(pixels.shape[2] - 1)
    blue, green, red = pixels[row, column, 0], pixels[row, column, last >> np.uint64(1)], pixels[row, column, last]
    return np.uint64((blue >> 4) + (green >> 4) * 16 + (red >> 4) * 256)


@kernel
def _mark_sure_tiles(belief: Floats, marks: Mask) -> None:
    for row in range(marks.shape[0]):
        for column in range(marks.shape[1]):
            marks[row, column] = mean(load(belief, 0, column * SIDE, row * SIDE) > MOVER_ABOVE) > 0


@kernel
def _count(pixels: Image, belief: Floats, near: Mask, counts: Floats, odds: Floats) -> None:
    height, width = pixels.shape[:2]
    for y in range(0, height, 2):
        for column in range(near.shape[1]):
            if near[y // SIDE, column]:
                for x in range(column * SIDE, min((column + 1) * SIDE, width), 2):
                    believed = belief[0, MARGIN + y, MARGIN + x]
                    counts[int(believed > MOVER_ABOVE), _bin(pixels, y, x)] += (
                        not -GROUND_DOUBT < believed <= MOVER_ABOVE
                    )
    for index in range(_BINS):
        ground, movers = counts[0, index], counts[1, index] * np.float32(MOVER_COUNTS)
        lean = (movers - ground) / (movers + ground + np.float32(FEW_PIXELS))
        odds[index] = lean * np.float32(FOR_MOVERS_COLOUR if lean > 0 else AGAINST_GROUNDS_COLOUR)
        for kind in range(2):  # The floor keeps counts from fading into slow denormal numbers.
            counts[kind, index] = max(counts[kind, index] * np.float32(COUNT_KEPT), np.float32(1e-6))


@kernel
def _look_up(pixels: Image, near: Mask, odds: Floats, votes: Floats) -> None:
    height, width = pixels.shape[:2]
    for top in range(0, height, SIDE):
        for left in range(0, width, SIDE):
            if near[top // SIDE, left // SIDE]:
                for y in range(top, min(top + SIDE, height)):
                    for x in range(left, min(left + SIDE, width)):
                        votes[0, np.uint64(MARGIN + y), np.uint64(MARGIN + x)] = odds[_bin(pixels, y, x)]
            else:
                store(votes, 0, left, top, 0)
