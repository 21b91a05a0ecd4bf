"""The cues that each cell has: how it moves, how well that is known, and what the whole frame is like."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Floats
from ..camera.egomotion import Egomotion
from ..camera.klt import mismatch
from ..compiled import Workers, inline, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import MARGIN, SIDE, Patch, columns, filled, larger, root, rows
from ..compiled.planes import blend, load, load_pair, new_planes, picture, store, store_pair
from ..flow.cells import (
    ALONG,
    CELL,
    COST,
    LEVEL_ALONG,
    SEEN,
    SHIFT_X,
    SHIFT_Y,
    STATIC_X,
    STATIC_Y,
    TRAVEL_X,
    XX,
    XY,
    YY,
    Flow,
    cell_grid,
)
from ..flow.matching import across_edges, tensor_at
from ..frame.frame import Frame
from .cues import CELL_CUE, compressed, squashed

SPEED_MEMORY_S = 0.3  # Averaging along a cell's path finds slow movers, and cancels ripples and swaying leaves.
MOVED_MEMORY_S = 0.7  # about as long as a person pauses
LINEAR_PX = 0.5  # Within this of a match, the gradients tell the mismatch.

# What each cell carries along its path: its own shift, its shift off the epipolar line, and whether it moved.
_OWN_X, _OWN_Y, _OFF_X, _OFF_Y, _MOVED = range(5)
# How much better the measured shift matches than the ground's, and than any static point's, relative to its mismatch.
OWN_GAIN, _OFF_GAIN = range(2)


class CellCues:
    def __init__(self, height: int, width: int, workers: Workers) -> None:
        self._grid, self._workers, self._frames = cell_grid(height, width), workers, 0
        self._lately, self._earlier = (new_planes(5, *self._grid) for _ in range(2))
        self.gains = new_planes(2, *self._grid)

    def measure(
        self, frame: Frame, previous: Frame, flow: Flow, egomotion: Egomotion, moving: Floats, fixed: Floats,
        step_s: float, contrast: float, cues: Floats,
    ) -> None:  # fmt: skip
        """`moving` is the judge's verdict on the previous frame's cells."""
        rows, columns = self._grid
        self._frames += 1
        self._lately, self._earlier = self._earlier, self._lately
        _carry(flow.origins, self._earlier, moving, math.exp(-step_s / MOVED_MEMORY_S), rows, columns, self._lately)
        self._workers.over_rows(_compare, rows, columns, flow, frame.pyramid[0], previous.pyramid[0], self.gains)
        rate = max(1 - math.exp(-step_s / SPEED_MEMORY_S), 1 / self._frames)
        jitter_px = self._jitter_px(flow)
        errors_px = jitter_px, egomotion.epipolar_error_px + 0.02
        _motion_cues(flow, self.gains, rate, *errors_px, abs(egomotion.nearness), rows, columns, self._lately, cues)
        _context_cues(flow.parallax, int(egomotion.level_ground.any()), errors_px[1], fixed, rows, columns, cues)
        whole_frame = step_s * 15, 10 * jitter_px, 5 * egomotion.epipolar_error_px, 2 * egomotion.plane_error_px
        values = np.array([*whole_frame, contrast**2 / flow.noise / 2000, (self._frames / 5) ** 2])
        _fill(values, CELL_CUE.step, rows, columns, cues)

    def _jitter_px(self, flow: Flow) -> float:
        """How far the typical cell with texture is from the ground's shift."""
        matches, shift, ground = (picture(each, *self._grid)[:, ::4, ::4] for each in flow[:3])
        textured = matches[XX] + matches[YY] > flow.noise
        return quantile(np.hypot(*(shift[:2] - ground))[textured], 0.5) + 0.02


@kernel
def _carry(
    origins: Floats, earlier: Floats, moving: Floats, kept: float, rows: int, columns: int, lately: Floats
) -> None:
    for r in range(MARGIN, MARGIN + rows):
        for c in range(MARGIN, MARGIN + columns):
            from_r = np.uint64(min(max(int(r + origins[SHIFT_Y, r, c] / CELL + 0.5), MARGIN), MARGIN + rows - 1))
            from_c = np.uint64(min(max(int(c + origins[SHIFT_X, r, c] / CELL + 0.5), MARGIN), MARGIN + columns - 1))
            for layer in range(_MOVED):
                lately[layer, r, c] = earlier[layer, from_r, from_c]
            lately[_MOVED, r, c] = (
                earlier[_MOVED, from_r, from_c] * kept + moving[0, from_r, from_c] * (1 - kept) + 1e-6
            )


@kernel
def _compare(first: int, end: int, columns: int, flow: Flow, level: Floats, previous: Floats, gains: Floats) -> None:
    matches, origins, ground, parallax, noise = flow
    for row in range(first, end):
        for column in range(columns):
            r, c, left, top = MARGIN + row, MARGIN + column, column * CELL - 2, row * CELL - 2
            rivals = (ground[0, r, c], ground[1, r, c]), (parallax[STATIC_X, r, c], parallax[STATIC_Y, r, c])
            for layer, (rival_x, rival_y) in enumerate(rivals):
                x, y, cost = origins[SHIFT_X, r, c] - rival_x, origins[SHIFT_Y, r, c] - rival_y, matches[COST, r, c]
                if x * x + y * y > LINEAR_PX**2:
                    worse_by = mismatch(load(level, 0, left, top), previous, left + rival_x, top + rival_y) - cost
                else:
                    worse_by = matches[XX, r, c] * x * x + 2 * matches[XY, r, c] * x * y + matches[YY, r, c] * y * y
                gains[layer, r, c] = origins[SEEN, r, c] * worse_by / (cost + noise / 2)


@inline
def _departure(
    x: Patch,
    y: Patch,
    gain: Patch,
    matches: Floats,
    noise: float,
    rate: float,
    lately: Floats,
    layer: int,
    c: int,
    r: int,
) -> tuple[Patch, Patch, Patch, Patch]:
    """Averages a shift into `lately`. Returns the average, and both lengths as far as the cell's texture shows them."""
    # A long shift that matches hardly better than none is a wrong match.
    trust = blend(1.0, squashed(larger(gain, 0), 1), x * x + y * y > LINEAR_PX**2)
    earlier_x, earlier_y = load_pair(lately, layer, c, r)
    mean_x, mean_y = blend(earlier_x, x * trust + 1e-9, rate), blend(earlier_y, y * trust + 1e-9, rate)
    store_pair(lately, layer, c, r, mean_x, mean_y)
    xx, xy, yy = tensor_at(matches, c, r)
    texture = xx + yy + noise
    now, mean = across_edges(xx, xy, yy, x, y), across_edges(xx, xy, yy, mean_x, mean_y)
    return mean_x, mean_y, root(now / texture), root(mean / texture)


@inline
def _length(x: Patch, y: Patch) -> Patch:
    return root(x * x + y * y)


@kernel
def _motion_cues(
    flow: Flow, gains: Floats, rate: float, jitter_px: float, epipolar_px: float, nearness: float, rows: int,
    columns: int, lately: Floats, cues: Floats,
) -> None:  # fmt: skip
    matches, origins, ground, parallax, noise = flow
    for r in range(0, rows, SIDE):
        for c in range(0, columns, SIDE):
            (shift_x, shift_y), (ground_x, ground_y) = load_pair(origins, SHIFT_X, c, r), load_pair(ground, 0, c, r)
            x, y, gain = shift_x - ground_x, shift_y - ground_y, load(gains, OWN_GAIN, c, r)
            mean_x, mean_y, now, mean = _departure(x, y, gain, matches, noise, rate, lately, _OWN_X, c, r)
            store_pair(cues, CELL_CUE.own_x, c, r, compressed(x), compressed(y))
            store_pair(cues, CELL_CUE.own_lately_x, c, r, compressed(2 * mean_x), compressed(2 * mean_y))
            store_pair(cues, CELL_CUE.own_speed, c, r, squashed(now, 5 * jitter_px), squashed(mean, 3 * jitter_px))
            store(cues, CELL_CUE.own_gain, c, r, compressed(gain / 8))

            static_x, static_y = load_pair(parallax, STATIC_X, c, r)
            x, y, gain = shift_x - static_x, shift_y - static_y, load(gains, _OFF_GAIN, c, r)
            mean_x, mean_y, now, mean = _departure(x, y, gain, matches, noise, rate, lately, _OFF_X, c, r)
            store_pair(cues, CELL_CUE.off_line_x, c, r, compressed(2 * mean_x), compressed(2 * mean_y))
            speeds = squashed(now, 3 * epipolar_px), squashed(mean, 2 * epipolar_px)
            store_pair(cues, CELL_CUE.off_line_speed, c, r, *speeds)
            store(cues, CELL_CUE.off_line_gain, c, r, compressed(gain / 8))

            (along, ground_along), (travel_x, travel_y) = (
                load_pair(parallax, ALONG, c, r),
                load_pair(parallax, TRAVEL_X, c, r),
            )
            store_pair(cues, CELL_CUE.along, c, r, compressed(along / 2), compressed(ground_along / 2))
            store(cues, CELL_CUE.outrun, c, r, squashed(along - ground_along, abs(ground_along) / 2 + 3 * epipolar_px))
            usual_along = nearness * _length(travel_x, travel_y)
            store(cues, CELL_CUE.nearness, c, r, squashed(along, 2 * usual_along + 3 * epipolar_px))
            sure = squashed(nearness, 10 * epipolar_px)  # A camera that only turns has no heading.
            store_pair(cues, CELL_CUE.travel_x, c, r, squashed(travel_x, 0.3) * sure, squashed(travel_y, 0.3) * sure)
            speeds = compressed(_length(shift_x, shift_y) / 2), compressed(_length(ground_x, ground_y) / 2)
            store_pair(cues, CELL_CUE.image_speed, c, r, *speeds)

            xx, xy, yy = tensor_at(matches, c, r)
            corner = larger(xx * yy - xy * xy, 0) / (xx + yy + 1e-3)
            store(cues, CELL_CUE.mismatch, c, r, compressed(load(matches, COST, c, r) / (8 * noise)))
            store_pair(
                cues, CELL_CUE.texture, c, r, compressed((xx + yy) / (16 * noise)), compressed(corner / (4 * noise))
            )
            store(cues, CELL_CUE.seen, c, r, load(origins, SEEN, c, r))
            store(cues, CELL_CUE.moved_lately, c, r, root(load(lately, _MOVED, c, r)))


@kernel
def _context_cues(
    parallax: Floats, posed: int, epipolar_px: float, fixed: Floats, height: int, width: int, cues: Floats
) -> None:
    for r in range(0, height, SIDE):
        for c in range(0, width, SIDE):
            along, level = load(parallax, ALONG, c, r), load(parallax, LEVEL_ALONG, c, r)
            outrun = squashed(along - larger(level, 0), larger(level, 0) / 2 + 3 * epipolar_px) * posed
            store_pair(cues, CELL_CUE.level_along, c, r, compressed(level / 2), outrun)
            aside = larger(abs((columns() + (c + 0.5)) * (2 / width) - 1), abs((rows() + (r + 0.5)) * (2 / height) - 1))
            still = load(fixed, 0, c, r)
            store_pair(cues, CELL_CUE.fixed, c, r, still, still * aside * aside)


@kernel
def _fill(values: np.ndarray, first: int, rows: int, columns: int, cues: Floats) -> None:
    for index, value in enumerate(values):
        patch = compressed(filled(value))
        for r in range(0, rows, SIDE):
            for c in range(0, columns, SIDE):
                store(cues, first + index, c, r, patch)
