"""The `likeness` cue: which colours belong to the movers, and which to the ground round them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Image, Mask, Shorts
from ..compiled import inline, kernel
from ..compiled.patch import MARGIN, SHORT_ONE, SIDE, filled, mean
from ..compiled.planes import load, new_planes, tiles
from .cues import PIXEL_CUE, Cues, put_pixel_cue

COUNT_KEPT = 0.8  # from frame to frame, so that one wrong outline does not set the colours

_BINS = 16**3
_REACH = 2  # tiles from a mover


class _Memory(NamedTuple):
    counts: Floats  # of each bin, on the ground and on the movers
    odds: Floats
    bins: np.ndarray  # each pixel's, in the last frame
    near: Mask  # which tiles are, with a border of _REACH
    tile: Floats


class Palette:
    def __init__(self, height: int, width: int) -> None:
        rows, columns = tiles(height), tiles(width)
        self._memory = _Memory(
            np.zeros((2, _BINS), np.float32),
            np.zeros(_BINS, np.float32),
            np.zeros((rows * SIDE, columns * SIDE), np.uint16),
            np.zeros((rows + 2 * _REACH, columns + 2 * _REACH), np.uint8),
            new_planes(1, SIDE, SIDE),
        )

    def vote(self, pixels: Image, earlier_confidence: Shorts, cues: Cues) -> None:
        """Near the movers, positive for their colours and negative for the ground's; elsewhere 0."""
        _vote(pixels, earlier_confidence, self._memory, cues)


@kernel
def _vote(pixels: Image, confidence: Shorts, memory: _Memory, cues: Cues) -> None:
    (counts, odds, bins, near, tile), (rows, columns) = memory, cues.pixels.shape[:2]
    near[:] = 0
    for r in range(rows):
        for c in range(columns):
            if mean(load(confidence, 0, c * SIDE, r * SIDE) > 127.5) > 0:
                for offset in range((2 * _REACH + 1) ** 2):
                    near[np.uint64(r + offset // (2 * _REACH + 1)), np.uint64(c + offset % (2 * _REACH + 1))] = 1
    inner = near[_REACH:-_REACH, _REACH:-_REACH]
    _count(bins, confidence, inner, counts, odds)
    _sort_into_bins(pixels, bins)
    _look_up(bins, inner, odds, tile, cues)


@inline
def _sort_into_bins(pixels: Image, bins: np.ndarray) -> None:
    height, width, channels = pixels.shape
    values = pixels.reshape(height, -1)
    for y in range(height):
        row, line = values[y], bins[y]
        for x in range(width if channels == 3 else 0):
            line[x] = row[3 * x] >> 4 | row[3 * x + 1] & 0xF0 | (row[3 * x + 2] & 0xF0) << 4
        for x in range(width if channels == 1 else 0):
            line[x] = row[x] >> 4


@inline
def _count(bins: np.ndarray, confidence: Shorts, near: Mask, counts: Floats, odds: Floats) -> None:
    for y in range(0, len(bins), 2):
        for column in range(near.shape[1]):
            if near[y // SIDE, column]:
                for step in range(0, SIDE, 2):
                    x = column * SIDE + step
                    judged = confidence[0, np.uint64(MARGIN + y), np.uint64(MARGIN + x)]
                    lean = np.float32(2 / 255 / SHORT_ONE) * judged - np.float32(1)
                    counts[np.uint64(lean > 0), bins[np.uint64(y), np.uint64(x)]] += abs(lean)
    of_ground, of_movers, kept, floor = counts[0], counts[1], np.float32(COUNT_KEPT), np.float32(1e-6)
    for index in range(_BINS):
        ground, movers = of_ground[index], of_movers[index]  # There is more ground than mover, so movers count twice.
        odds[index] = (movers + movers - ground) / (movers + movers + ground + np.float32(1))
        of_ground[index], of_movers[index] = ground * kept + floor, movers * kept + floor  # never slow denormals


@inline
def _look_up(bins: np.ndarray, near: Mask, odds: Floats, tile: Floats, cues: Cues) -> None:
    for r in range(near.shape[0]):
        for c in range(near.shape[1]):
            if not near[r, c]:
                put_pixel_cue(cues, PIXEL_CUE.likeness, c, r, filled(0))
                continue
            for y in range(SIDE):
                for x in range(SIDE):
                    tile[0, MARGIN + y, MARGIN + x] = odds[bins[np.uint64(r * SIDE + y), np.uint64(c * SIDE + x)]]
            put_pixel_cue(cues, PIXEL_CUE.likeness, c, r, load(tile, 0, 0, 0))
