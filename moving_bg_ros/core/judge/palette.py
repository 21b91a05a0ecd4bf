"""The `likeness` cue: which colours belong to the movers, and which to the ground round them."""

from __future__ import annotations

import cv2
import numpy as np

from ...arrays import Floats, Image, Mask, Shorts
from ..compiled import kernel
from ..compiled.patch import MARGIN, SHORT_ONE, SIDE, filled, mean
from ..compiled.planes import load, new_planes, tiles
from .cues import PIXEL_CUE, Cues, put_pixel_cue

COUNT_KEPT = 0.8  # from frame to frame, so that one wrong outline does not set the colours

_BINS = 16**3
_ROUND_A_TILE = np.ones((5, 5), np.uint8)


class Palette:
    def __init__(self, height: int, width: int) -> None:
        self._counts = np.zeros((2, _BINS), np.float32)  # ground, movers
        self._odds = np.zeros(_BINS, np.float32)
        self._believed: Mask = np.zeros((tiles(height), tiles(width)), np.uint8)
        self._bins = np.zeros((tiles(height) * SIDE, tiles(width) * SIDE), np.uint16)  # each pixel's, in the last frame
        self._tile = new_planes(1, SIDE, SIDE)

    def vote(self, pixels: Image, earlier_belief: Shorts, cues: Cues) -> None:
        """Near the movers, positive for their colours and negative for the ground's; elsewhere 0."""
        _mark_believed_tiles(earlier_belief, self._believed)
        near = cv2.dilate(self._believed, _ROUND_A_TILE)
        _count(self._bins, earlier_belief, near, self._counts, self._odds)
        _sort_into_bins(pixels, self._bins)
        _look_up(self._bins, near, self._odds, self._tile, cues)


@kernel
def _mark_believed_tiles(belief: Shorts, marks: Mask) -> None:
    for row in range(marks.shape[0]):
        for column in range(marks.shape[1]):
            marks[row, column] = mean(load(belief, 0, column * SIDE, row * SIDE) > 127.5) > 0


@kernel
def _sort_into_bins(pixels: Image, bins: np.ndarray) -> None:
    height, width, channels = pixels.shape
    values = pixels.reshape(height, -1)
    for y in range(height):
        row, line = values[y], bins[y]
        for x in range(width if channels == 3 else 0):
            line[x] = row[3 * x] >> 4 | row[3 * x + 1] & 0xF0 | (row[3 * x + 2] & 0xF0) << 4
        for x in range(width if channels == 1 else 0):
            line[x] = row[x] >> 4


@kernel
def _count(bins: np.ndarray, belief: Shorts, near: Mask, counts: Floats, odds: Floats) -> None:
    for y in range(0, len(bins), 2):
        for column in range(near.shape[1]):
            if near[y // SIDE, column]:
                for step in range(0, SIDE, 2):
                    x = column * SIDE + step
                    lean = np.float32(2 / 255 / SHORT_ONE) * belief[
                        0, np.uint64(MARGIN + y), np.uint64(MARGIN + x)
                    ] - np.float32(1)
                    counts[np.uint64(lean > 0), bins[np.uint64(y), np.uint64(x)]] += abs(lean)
    of_ground, of_movers, kept, floor = counts[0], counts[1], np.float32(COUNT_KEPT), np.float32(1e-6)
    for index in range(_BINS):
        ground, movers = of_ground[index], of_movers[index]  # There is more ground than mover, so movers count twice.
        odds[index] = (movers + movers - ground) / (movers + movers + ground + np.float32(1))
        of_ground[index], of_movers[index] = ground * kept + floor, movers * kept + floor  # never slow denormals


@kernel
def _look_up(bins: np.ndarray, near: Mask, odds: Floats, tile: Floats, cues: Cues) -> None:
    for r in range(near.shape[0]):
        for c in range(near.shape[1]):
            likeness = filled(0)
            if near[r, c]:
                for y in range(SIDE):
                    for x in range(SIDE):
                        tile[0, MARGIN + y, MARGIN + x] = odds[bins[np.uint64(r * SIDE + y), np.uint64(c * SIDE + x)]]
                likeness = load(tile, 0, 0, 0)
            put_pixel_cue(cues, PIXEL_CUE.likeness, c, r, likeness)
