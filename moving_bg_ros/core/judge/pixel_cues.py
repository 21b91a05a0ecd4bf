"""The cues that each pixel has. They draw outlines that are finer than the cells."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Shorts
from ..background.carry import tile_source
from ..compiled import Workers, inline, kernel
from ..compiled.patch import MARGIN, SIDE, Patch, at, filled, mean, read_stored, unit
from ..compiled.planes import between, blend, clamp, load, look_ahead, sample, tiles
from ..flow.cells import SHIFT_X, SHIFT_Y, Flow
from ..frame.frame import Frame
from .cell_cues import OWN_GAIN
from .cues import PIXEL_CUE, Cues, put_pixel_cue, squashed
from .measurements import Measurements


class _Sources(NamedTuple):
    colour: Shorts
    local_colour: Floats
    changed: Shorts
    expected: Shorts
    previous: Shorts
    confidence: Shorts
    gains: Floats
    noise: float
    contrast: float


def local_colour(frame: Frame) -> Floats:
    """The mean colour round each corner of the tiles: rows x columns x 3."""
    return _corner_means(frame.colour, *map(tiles, frame.shape))


def measure_pixel_cues(
    measured: Measurements, local: Floats, gains: Floats, confidence: Shorts, cues: Cues, workers: Workers
) -> None:
    """All but `likeness`. `local` is the `local_colour`, and `confidence` the previous frame's."""
    frame, scales = measured.frame, (measured.motion.noise, measured.frame.contrast)
    sources = _Sources(frame.colour, local, *measured.difference, measured.previous.colour, confidence, gains, *scales)
    workers.over_rows(_pixel_cues, len(cues.pixels), sources, measured.flow, cues)


@kernel
def _corner_means(colour: Shorts, rows: int, columns: int) -> Floats:
    tile_means, means = np.empty((rows, columns), np.float32), np.zeros((rows + 1, columns + 1, 3), np.float32)
    for channel in range(len(colour)):
        for r in range(rows):
            for c in range(columns):
                place = at(colour, channel, c * SIDE, r * SIDE)
                tile_means[r, c] = mean(read_stored(place, 0, 0)) * unit(place) / 4
        for r in range(rows + 1):
            above, below = tile_means[abs(r - 1)], tile_means[min(r, rows - 1)]
            for c in range(columns + 1):
                left, right = np.uint64(abs(c - 1)), np.uint64(min(c, columns - 1))
                means[r, c, channel] = above[left] + above[right] + below[left] + below[right]
    return means


@kernel
def _pixel_cues(first: int, end: int, sources: _Sources, flow: Flow, cues: Cues) -> None:
    for r in range(first, end):
        for c in range(cues.pixels.shape[1]):
            look_ahead(sources.colour, 3, c * SIDE, r * SIDE)
            look_ahead(sources.expected, 3, c * SIDE, r * SIDE)
            look_ahead(sources.changed, 1, c * SIDE, r * SIDE)
            _appearance(sources, c, r, cues)
        for c in range(cues.pixels.shape[1]):
            look_ahead(sources.previous, 1, c * SIDE, r * SIDE)
            look_ahead(sources.confidence, 1, c * SIDE, r * SIDE)
            _motion(sources, flow, c, r, cues)


@inline
def _appearance(sources: _Sources, c: int, r: int, cues: Cues) -> None:
    colour, local, changed, expected, _, _, _, noise, contrast = sources
    x, y = c * SIDE, r * SIDE
    for k in range(len(colour)):
        detail = load(colour, k, x, y) - between(
            local[r, c, k], local[r, c + 1, k], local[r + 1, c, k], local[r + 1, c + 1, k]
        )
        put_pixel_cue(cues, PIXEL_CUE.brightness_detail + k, c, r, squashed(detail, noise + contrast / (6 if k else 2)))
    put_pixel_cue(cues, PIXEL_CUE.changed, c, r, load(changed, 0, x, y))
    now, before = load(colour, 0, x, y) + noise, abs(load(expected, 0, x, y)) + noise
    put_pixel_cue(cues, PIXEL_CUE.lighter, c, r, squashed(now - before, contrast / 2 + noise))
    # A shadow scales all three channels alike.
    ratio, off = now / before, filled(0)
    for k in range(1, len(colour)):
        off += abs(load(colour, k, x, y) - ratio * load(expected, k, x, y))
    put_pixel_cue(cues, PIXEL_CUE.recoloured, c, r, squashed(off, 4 * noise))


@inline
def _motion(sources: _Sources, flow: Flow, c: int, r: int, cues: Cues) -> None:
    colour, _, _, _, previous, confidence, gains, noise, _ = sources
    x, y = c * SIDE, r * SIDE
    (rest_x, rest_y), (row, column) = tile_source(flow.ground, x, y), _clearest_cell(gains, c, r)
    resting = _squared_error(colour, previous, 0, x, y, rest_x, rest_y)
    remembered = sample(confidence, 0, rest_x, rest_y)
    put_pixel_cue(cues, PIXEL_CUE.flicker, c, r, squashed(resting, (5 * noise) ** 2))
    if gains[OWN_GAIN, row, column] > 1:  # The tile moves, but which of its pixels do?
        moved_x, moved_y = x + flow.origins[SHIFT_X, row, column], y + flow.origins[SHIFT_Y, row, column]
        moving = filled(0)
        for channel in range(len(colour)):
            moving += _squared_error(colour, previous, channel, x, y, moved_x, moved_y)
        for channel in range(1, len(colour)):
            resting += _squared_error(colour, previous, channel, x, y, rest_x, rest_y)
        vote = (resting - moving) / (resting + moving + (2 * noise) ** 2)
        remembered = blend(remembered, sample(confidence, 0, moved_x, moved_y), clamp(1 + 3 * vote, 0, 1))
        put_pixel_cue(cues, PIXEL_CUE.moved, c, r, vote)
    else:
        put_pixel_cue(cues, PIXEL_CUE.moved, c, r, filled(0))
    put_pixel_cue(cues, PIXEL_CUE.confidence, c, r, remembered * (1 / 255))


@inline
def _clearest_cell(gains: Floats, c: int, r: int) -> tuple[int, int]:
    """Of a tile's four cells, the one that most clearly leaves the ground."""
    best_r, best_c = top, left = MARGIN + 2 * r, MARGIN + 2 * c
    for cell in range(1, 4):
        if gains[OWN_GAIN, top + cell // 2, left + cell % 2] > gains[OWN_GAIN, best_r, best_c]:
            best_r, best_c = top + cell // 2, left + cell % 2
    return best_r, best_c


@inline
def _squared_error(
    colour: Shorts, previous: Shorts, channel: int, x: int, y: int, from_x: float, from_y: float
) -> Patch:
    error = sample(previous, channel, from_x, from_y) - load(colour, channel, x, y)
    return error * error
