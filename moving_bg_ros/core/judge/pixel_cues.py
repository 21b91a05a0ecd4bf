"""The cues that each pixel has. They draw outlines that are finer than the cells."""

from __future__ import annotations

import cv2
import numpy as np

from ...arrays import Floats
from ..background.carry import tile_source
from ..background.model import Difference
from ..compiled import Workers, inline, kernel
from ..compiled.patch import MARGIN, SIDE, Patch, filled, mean
from ..compiled.planes import between, blend, clamp, load, look_ahead, sample, store, tiles
from ..flow.cells import CELL, SHIFT_X, SHIFT_Y, Flow
from ..frame.frame import Frame
from .cell_cues import OWN_GAIN
from .cues import CELL_CUE, PIXEL_CUE, Cues, squashed


def measure_pixel_cues(
    frame: Frame, previous: Frame, flow: Flow, gains: Floats, difference: Difference, belief: Floats, noise: float,
    contrast: float, cues: Cues, workers: Workers,
) -> None:  # fmt: skip
    """`belief` is the previous frame's. All pixel cues but `likeness`, and each cell's colour."""
    height, width = frame.shape
    round_corners = cv2.blur(_tile_means(frame.colour, tiles(height), tiles(width)), (2, 2))
    workers.over_rows(_appearance, tiles(height), frame.colour, round_corners, difference, noise, contrast, cues)
    _cell_colours(round_corners, frame.brightness, contrast, cues.cells)
    workers.over_rows(
        _motion, tiles(height), width, frame.colour, previous.colour, flow, gains, belief, noise, cues.pixels
    )


@kernel
def _tile_means(colour: Floats, rows: int, columns: int) -> Floats:
    """The last row and column are there twice."""
    means = np.zeros((rows + 1, columns + 1, 3), np.float32)
    for channel in range(len(colour)):
        for r in range(rows + 1):
            for c in range(columns + 1):
                means[r, c, channel] = mean(load(colour, channel, min(c, columns - 1) * SIDE, min(r, rows - 1) * SIDE))
    return means


@kernel
def _cell_colours(round_corners: Floats, brightness: float, contrast: float, cells: Floats) -> None:
    for channel in range(3):
        usual, half = (brightness, contrast) if channel == 0 else (0.0, contrast / 3)
        for row in range(2 * len(round_corners) - 2):
            for column in range(2 * round_corners.shape[1] - 2):
                value = round_corners[(row + 1) // 2, (column + 1) // 2, channel] - usual
                cells[CELL_CUE.brightness + channel, MARGIN + row, MARGIN + column] = squashed(value, half)


@kernel
def _appearance(
    first: int, end: int, colour: Floats, round_corners: Floats, difference: Difference, noise: float, contrast: float,
    cues: Cues,
) -> None:  # fmt: skip
    (changed, expected), pixels, m = difference, cues.pixels, round_corners
    for r in range(first, end):
        for c in range(m.shape[1] - 1):
            x, y = c * SIDE, r * SIDE
            look_ahead(colour, x, y)
            look_ahead(expected, x, y)
            for k in range(len(colour)):
                detail = load(colour, k, x, y) - between(m[r, c, k], m[r, c + 1, k], m[r + 1, c, k], m[r + 1, c + 1, k])
                half = noise + contrast / (6 if k else 2)
                store(pixels, PIXEL_CUE.brightness_detail + k, x, y, squashed(detail, half))
            store(pixels, PIXEL_CUE.changed, x, y, load(changed, 0, x, y))
            now, before = load(colour, 0, x, y) + noise, abs(load(expected, 0, x, y)) + noise
            store(pixels, PIXEL_CUE.lighter, x, y, squashed(now - before, contrast / 2 + noise))
            # A shadow scales all three channels alike.
            ratio, off = now / before, filled(0)
            for k in range(1, len(colour)):
                off += abs(load(colour, k, x, y) - ratio * load(expected, k, x, y))
            store(pixels, PIXEL_CUE.recoloured, x, y, squashed(off, 4 * noise))


@inline
def _clearest_cell(gains: Floats, x: int, y: int) -> tuple[int, int]:
    """Of a tile's four cells, the one that most clearly leaves the ground."""
    best_r, best_c = top, left = MARGIN + y // CELL, MARGIN + x // CELL
    for cell in range(1, 4):
        if gains[OWN_GAIN, top + cell // 2, left + cell % 2] > gains[OWN_GAIN, best_r, best_c]:
            best_r, best_c = top + cell // 2, left + cell % 2
    return best_r, best_c


@inline
def _squared_error(
    colour: Floats, previous: Floats, channel: int, x: int, y: int, from_x: float, from_y: float
) -> Patch:
    error = sample(previous, channel, from_x, from_y) - load(colour, channel, x, y)
    return error * error


@kernel
def _motion(
    first: int, end: int, width: int, colour: Floats, previous: Floats, flow: Flow, gains: Floats, belief: Floats,
    noise: float, pixels: Floats,
) -> None:  # fmt: skip
    origins, ground = flow.origins, flow.ground
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, width, SIDE):
            look_ahead(previous, x, y)
            look_ahead(belief, x, y)
            (rest_x, rest_y), (r, c) = tile_source(ground, x, y), _clearest_cell(gains, x, y)
            resting, vote = _squared_error(colour, previous, 0, x, y, rest_x, rest_y), filled(0)
            remembered = sample(belief, 0, rest_x, rest_y)
            store(pixels, PIXEL_CUE.flicker, x, y, squashed(resting, (5 * noise) ** 2))
            if gains[OWN_GAIN, r, c] > 1:  # The tile moves, but which of its pixels do?
                moved_x, moved_y = x + origins[SHIFT_X, r, c], y + origins[SHIFT_Y, r, c]
                moving = _squared_error(colour, previous, 0, x, y, moved_x, moved_y)
                for channel in range(1, len(colour)):
                    resting += _squared_error(colour, previous, channel, x, y, rest_x, rest_y)
                    moving += _squared_error(colour, previous, channel, x, y, moved_x, moved_y)
                vote = (resting - moving) / (resting + moving + (2 * noise) ** 2)
                remembered = blend(remembered, sample(belief, 0, moved_x, moved_y), clamp(1 + 3 * vote, 0, 1))
            store(pixels, PIXEL_CUE.moved, x, y, vote)
            store(pixels, PIXEL_CUE.belief, x, y, remembered)
