"""The cues that each cell has: how it moves, how well that is known, and what the whole frame is like."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..camera.klt import mismatch
from ..compiled import Workers, inline, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import MARGIN, SIDE, Patch, filled, larger, root
from ..compiled.planes import blend, load, load_pair, new_planes, store, store_pair, tiles
from ..flow.cells import (
    ALONG,
    CELL,
    COST,
    LEVEL_ALONG,
    SEEN,
    SHIFT_X,
    SHIFT_Y,
    STATIC_X,
    TRAVEL_X,
    XX,
    YY,
    Flow,
    cell_grid,
)
from ..flow.matching import across_edges, tensor_at
from .cues import CELL_CUE, compressed, put_cell_cues, squashed
from .measurements import Measurements

SPEED_MEMORY_S = 0.3  # Averaging along a cell's path finds slow movers, and cancels ripples and swaying leaves.
MOVED_MEMORY_S = 0.7  # about as long as a person pauses
LINEAR_PX = 0.5  # Within this of a match, the gradients tell the mismatch.

# What each cell carries along its path: its own shift, its shift off the epipolar line, and whether it moved.
_OWN_X, _OWN_Y, _OFF_X, _OFF_Y, _MOVED = range(5)
# How much better the measured shift matches than the ground's, and in the next layer than any static
# point's, relative to its mismatch.
OWN_GAIN = 0
_WholeFrame = tuple[float, float, float, float, float, float]  # the cues from `step` on


class _Scales(NamedTuple):
    rate: float  # at which the means follow this frame
    jitter_px: float  # how far the typical cell is from the ground's shift,
    epipolar_px: float  # and the typical corner from its epipolar line
    nearness: float  # of the typical corner
    posed: float  # 1 if a pose has given the level ground


class CellCues:
    def __init__(self, height: int, width: int, workers: Workers) -> None:
        self._grid, self._workers, self._frames = cell_grid(height, width), workers, 0
        self._lately, self._earlier = (new_planes(5, *self._grid) for _ in range(2))
        self.gains, self._colours = new_planes(2, *self._grid), new_planes(3, *self._grid)

    def measure(self, measured: Measurements, local_colour: Floats, moving: Floats, inputs: Floats) -> None:
        """`moving` is the judge's verdict on the previous frame's cells."""
        (frame, previous, egomotion, flow, fixed, approach, motion, _), rows = measured, self._grid[0]
        self._frames += 1
        self._lately, self._earlier = self._earlier, self._lately
        kept = math.exp(-motion.step_s / MOVED_MEMORY_S)
        jitter_px = _carry(flow, self._earlier, moving, kept, self._grid, self._lately) + 0.02
        levels = frame.pyramid[0], previous.pyramid[0]
        self._workers.over_rows(_compare, tiles(rows), self._grid, flow, *levels, self.gains)

        rate = max(1 - math.exp(-motion.step_s / SPEED_MEMORY_S), 1 / self._frames)
        posed = float(any(egomotion.level_ground.tolist()))
        scales = _Scales(rate, jitter_px, egomotion.epipolar_error_px + 0.02, abs(egomotion.nearness), posed)
        _motion_cues(flow, self.gains, scales, self._grid, self._lately, inputs)

        errors = 10 * jitter_px, 5 * egomotion.epipolar_error_px, 2 * egomotion.parallax_px
        whole_frame = motion.step_s * 15, *errors, frame.contrast**2 / flow.noise / 2000, (self._frames / 5) ** 2
        _cell_colours(local_colour, frame.brightness, frame.contrast, self._colours)
        _other_cues(flow, self._lately, self._colours, fixed, approach, whole_frame, self._grid, inputs)


@kernel
def _carry(flow: Flow, earlier: Floats, moving: Floats, kept: float, grid: tuple[int, int], lately: Floats) -> float:
    """Moves what the cells remember along their paths. Returns the typical one's distance from the ground's shift."""
    origins, (rows, columns) = flow.origins, grid
    for r in range(MARGIN, MARGIN + rows):
        for c in range(MARGIN, MARGIN + columns):
            from_r = np.uint64(min(max(int(r + origins[SHIFT_Y, r, c] / CELL + 0.5), MARGIN), MARGIN + rows - 1))
            from_c = np.uint64(min(max(int(c + origins[SHIFT_X, r, c] / CELL + 0.5), MARGIN), MARGIN + columns - 1))
            for layer in range(_MOVED):
                lately[layer, r, c] = earlier[layer, from_r, from_c]
            moved = earlier[_MOVED, from_r, from_c] * kept + moving[0, from_r, from_c] * (1 - kept)
            lately[_MOVED, r, c] = moved + 1e-6
    return _typical_ground_error_px(flow, rows, columns)


@inline
def _typical_ground_error_px(flow: Flow, rows: int, columns: int) -> float:
    """Of the cells with texture."""
    matches, origins, ground, _, noise = flow
    errors, count = np.empty((rows // 4 + 1) * (columns // 4 + 1)), 0
    for r in range(MARGIN, MARGIN + rows, 4):
        for c in range(MARGIN, MARGIN + columns, 4):
            x, y = origins[SHIFT_X, r, c] - ground[0, r, c], origins[SHIFT_Y, r, c] - ground[1, r, c]
            errors[count] = math.sqrt(x * x + y * y)
            count += matches[XX, r, c] + matches[YY, r, c] > noise
    return quantile(errors[:count], 0.5)


@kernel
def _compare(
    first: int, end: int, grid: tuple[int, int], flow: Flow, level: Floats, previous: Floats, gains: Floats
) -> None:
    (matches, origins, ground, parallax, noise), (rows, columns) = flow, grid
    for top in range(first * SIDE, end * SIDE, SIDE):
        for layer, rival in enumerate((ground, parallax[STATIC_X:])):
            for c in range(0, columns, SIDE):
                (shift_x, shift_y), (x, y) = load_pair(origins, SHIFT_X, c, top), load_pair(rival, 0, c, top)
                (xx, xy, yy), x, y = tensor_at(matches, c, top), shift_x - x, shift_y - y
                gain = load(origins, SEEN, c, top) / (load(matches, COST, c, top) + noise / 2)
                far = x * x + y * y > LINEAR_PX**2
                store(gains, layer, c, top, gain * (across_edges(xx, xy, yy, x, y) * (1 - far) - far))
            for row in range(top, min(top + SIDE, rows)):
                r = MARGIN + row
                costs, line = matches[COST, r, MARGIN:], gains[layer, r, MARGIN : MARGIN + columns]
                _match_rivals(level, previous, row, rival[:, r, MARGIN:], costs, line)


@inline
def _match_rivals(level: Floats, previous: Floats, row: int, rival: Floats, costs: Floats, gains: Floats) -> None:
    """In a row of cells, for those that `_compare` has marked with the negative of their scale."""
    for c in range(len(gains)):
        if gains[c] < 0:
            left, top = c * CELL - 2, row * CELL - 2
            gains[c] *= costs[c] - mismatch(load(level, 0, left, top), previous, left + rival[0, c], top + rival[1, c])


@inline
def _departure(
    x: Patch, y: Patch, gain: Patch, flow: Flow, rate: float, lately: Floats, layer: int, c: int, r: int
) -> tuple[Patch, Patch, Patch, Patch]:
    """Averages a shift into `lately`. Returns the average, and both lengths as far as the cell's texture shows them."""
    # A long shift that matches hardly better than none is a wrong match.
    trust = blend(1.0, squashed(larger(gain, 0), 1), x * x + y * y > LINEAR_PX**2)
    earlier_x, earlier_y = load_pair(lately, layer, c, r)
    mean_x, mean_y = blend(earlier_x, x * trust + 1e-9, rate), blend(earlier_y, y * trust + 1e-9, rate)
    store_pair(lately, layer, c, r, mean_x, mean_y)
    xx, xy, yy = tensor_at(flow.matches, c, r)
    texture = xx + yy + flow.noise
    now, mean = across_edges(xx, xy, yy, x, y), across_edges(xx, xy, yy, mean_x, mean_y)
    return mean_x, mean_y, root(now / texture), root(mean / texture)


@inline
def _length(x: Patch, y: Patch) -> Patch:
    return root(x * x + y * y)


@kernel
def _motion_cues(
    flow: Flow, gains: Floats, scales: _Scales, grid: tuple[int, int], lately: Floats, inputs: Floats
) -> None:
    (_, origins, ground, parallax, _), (rate, jitter_px, epipolar_px, nearness, posed) = flow, scales
    for r in range(0, grid[0], SIDE):
        for c in range(0, grid[1], SIDE):
            (shift_x, shift_y), (ground_x, ground_y) = load_pair(origins, SHIFT_X, c, r), load_pair(ground, 0, c, r)
            x, y, (own_gain, off_gain) = shift_x - ground_x, shift_y - ground_y, load_pair(gains, OWN_GAIN, c, r)
            mean_x, mean_y, now, mean = _departure(x, y, own_gain, flow, rate, lately, _OWN_X, c, r)
            put_cell_cues(inputs, CELL_CUE.own_x, c, r, compressed(x), compressed(y))
            put_cell_cues(inputs, CELL_CUE.own_lately_x, c, r, compressed(2 * mean_x), compressed(2 * mean_y))
            put_cell_cues(inputs, CELL_CUE.own_speed, c, r, squashed(now, 5 * jitter_px), squashed(mean, 3 * jitter_px))
            put_cell_cues(inputs, CELL_CUE.own_gain, c, r, compressed(own_gain / 8), compressed(off_gain / 8))
            speed, ground_speed = _length(shift_x, shift_y), _length(ground_x, ground_y)
            put_cell_cues(inputs, CELL_CUE.image_speed, c, r, compressed(speed / 2), compressed(ground_speed / 2))

            static_x, static_y = load_pair(parallax, STATIC_X, c, r)
            x, y = shift_x - static_x, shift_y - static_y
            mean_x, mean_y, now, mean = _departure(x, y, off_gain, flow, rate, lately, _OFF_X, c, r)
            put_cell_cues(inputs, CELL_CUE.off_line_x, c, r, compressed(2 * mean_x), compressed(2 * mean_y))
            now, mean = squashed(now, 3 * epipolar_px), squashed(mean, 2 * epipolar_px)
            put_cell_cues(inputs, CELL_CUE.off_line_speed, c, r, now, mean)

            (along, ground_along), level = load_pair(parallax, ALONG, c, r), load(parallax, LEVEL_ALONG, c, r)
            travel_x, travel_y = load_pair(parallax, TRAVEL_X, c, r)
            put_cell_cues(inputs, CELL_CUE.along, c, r, compressed(along / 2), compressed(ground_along / 2))
            near = squashed(along, 2 * nearness * _length(travel_x, travel_y) + 3 * epipolar_px)
            put_cell_cues(inputs, CELL_CUE.outrun, c, r, _outrun(along, ground_along, epipolar_px), near)
            outrun = posed * _outrun(along, larger(level, 0), epipolar_px)
            put_cell_cues(inputs, CELL_CUE.level_along, c, r, compressed(level / 2), outrun)
            sure = squashed(nearness, 10 * epipolar_px)  # A camera that only turns has no heading.
            put_cell_cues(
                inputs, CELL_CUE.travel_x, c, r, squashed(travel_x, 0.3) * sure, squashed(travel_y, 0.3) * sure
            )


@inline
def _outrun(along: Patch, ground_along: Patch, epipolar_px: float) -> Patch:
    return squashed(along - ground_along, abs(ground_along) / 2 + 3 * epipolar_px)


@kernel
def _cell_colours(local_colour: Floats, brightness: float, contrast: float, colours: Floats) -> None:
    """Each cell takes the colour round the nearest corner of the tiles."""
    for channel in range(3):
        usual, half = (brightness, contrast) if channel == 0 else (0.0, contrast / 3)
        for row in range(len(local_colour)):
            for column in range(local_colour.shape[1]):
                value = squashed(local_colour[row, column, channel] - usual, half)
                for cell in range(4):
                    r, c = MARGIN + 2 * row - cell // 2, MARGIN + 2 * column - cell % 2
                    colours[channel, np.uint64(r), np.uint64(c)] = value


@kernel
def _other_cues(
    flow: Flow, lately: Floats, colours: Floats, fixed: Floats, approach: Floats, whole_frame: _WholeFrame,
    grid: tuple[int, int], inputs: Floats,
) -> None:  # fmt: skip
    for r in range(0, grid[0], SIDE):
        for c in range(0, grid[1], SIDE):
            xx, xy, yy = tensor_at(flow.matches, c, r)
            texture, corner = (xx + yy) / (16 * flow.noise), larger(xx * yy - xy * xy, 0) / (xx + yy + 1e-3)
            put_cell_cues(inputs, CELL_CUE.texture, c, r, compressed(texture), compressed(corner / (4 * flow.noise)))
            cost = load(flow.matches, COST, c, r) / (8 * flow.noise)
            put_cell_cues(inputs, CELL_CUE.mismatch, c, r, compressed(cost), load(flow.origins, SEEN, c, r))
            put_cell_cues(inputs, CELL_CUE.moved_lately, c, r, root(load(lately, _MOVED, c, r)), load(colours, 0, c, r))
            put_cell_cues(inputs, CELL_CUE.redness, c, r, load(colours, 1, c, r), load(colours, 2, c, r))
            lately_fixed, now_fixed = load_pair(fixed, 0, c, r)
            put_cell_cues(inputs, CELL_CUE.fixed_lately, c, r, lately_fixed, now_fixed)
            put_cell_cues(inputs, CELL_CUE.approach, c, r, load(approach, 0, c, r), load(approach, 1, c, r))
            for index in range(0, len(whole_frame), 2):
                first, second = compressed(filled(whole_frame[index])), compressed(filled(whole_frame[index + 1]))
                put_cell_cues(inputs, CELL_CUE.step + index, c, r, first, second)
