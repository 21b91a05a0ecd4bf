"""The judge stage: gather the cues, run the network, and turn its output into a belief in each pixel."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Mask
from ..background.model import Difference, SceneMotion
from ..camera.egomotion import Egomotion
from ..compiled import Workers, inline, kernel
from ..compiled.patch import MARGIN, SIDE, Patch, columns, filled, larger, rows
from ..compiled.planes import extend_edges, load, mask_above, new_planes, ramp, store, tiles
from ..flow.cells import CELL, Flow, cell_grid
from ..frame.frame import Frame
from .cell_cues import CellCues
from .cues import CELL_CUE, PIXEL_CUE, Cues
from .layers import BIAS, GATE_LEVEL, INPUTS, MOVING
from .network import Network, Weights
from .palette import Palette
from .pixel_cues import measure_pixel_cues

SURE_LOGIT = 5.0  # Belief runs linearly in the logit, from 0 at minus this to 1 at plus this.

_CELL_CUES, _PIXEL_CUES = len(CELL_CUE), len(PIXEL_CUE)


class Verdict(NamedTuple):
    """What the judge makes of a frame. The next frame reuses all but `movers`."""

    movers: Mask  # where a mover is more likely than not
    belief: Floats  # a plane; see SURE_LOGIT
    cells: Floats  # the layer "verdict", which holds only where there is any belief
    gains: Floats
    cues: Cues


class Judge:
    def __init__(self, height: int, width: int, weights: Weights, workers: Workers) -> None:
        self._workers, self._grid = workers, cell_grid(height, width)
        self._inputs = new_planes(INPUTS, *self._grid)
        self._cues = Cues(new_planes(_PIXEL_CUES, height, width), self._inputs[:_CELL_CUES])
        self._cell_cues, self._palette = CellCues(height, width, workers), Palette(height, width)
        self._network = Network(weights, self._inputs, self._grid, workers)
        self._belief, self._moving = new_planes(1, height, width), new_planes(1, *self._grid)

    def judge(
        self,
        frame: Frame,
        previous: Frame,
        egomotion: Egomotion,
        flow: Flow,
        fixed: Floats,
        motion: SceneMotion,
        difference: Difference,
    ) -> Verdict:
        (height, width), cues, gains, contrast = frame.shape, self._cues, self._cell_cues.gains, frame.contrast
        workers, belief = self._workers, self._belief
        with workers.meanwhile(self._palette.vote, frame.pixels, previous.pixels, belief, cues.pixels):
            self._cell_cues.measure(
                frame, previous, flow, egomotion, self._moving, fixed, motion.step_s, contrast, cues.cells
            )
        measure_pixel_cues(frame, previous, flow, gains, difference, belief, motion.noise, contrast, cues, workers)
        workers.over_rows(_pool, *self._grid, cues.pixels, self._inputs)

        opened, cells = self._network.run(), self._network.activations("verdict")
        workers.over_rows(_believe, tiles(height), opened, cells, cues.pixels, belief, self._moving)
        extend_edges(belief, height, width, SIDE)
        return Verdict(mask_above(belief, 0.5, height, width), belief, cells, gains, cues)


@kernel
def _pool(first: int, end: int, cells_across: int, pixels: Floats, inputs: Floats) -> None:
    sums = np.empty(CELL * cells_across, np.float32)
    for cue in range(_PIXEL_CUES):
        for half_row in range(2 * first, 2 * end):
            upper, lower = pixels[cue, MARGIN + 2 * half_row, MARGIN:], pixels[cue, MARGIN + 2 * half_row + 1, MARGIN:]
            for x in range(len(sums)):
                sums[x] = (upper[x] + lower[x]) * np.float32(0.25)
            layer, r = _CELL_CUES + 4 * cue + 2 * (half_row % 2), MARGIN + half_row // 2
            left, right = inputs[layer, r, MARGIN:], inputs[layer + 1, r, MARGIN:]
            for c in range(cells_across):
                left[c], right[c] = sums[4 * c] + sums[4 * c + 1], sums[4 * c + 2] + sums[4 * c + 3]


@inline
def _tent(positions: Patch, cell: int) -> Patch:
    """The say that the `cell`th from a tile's corner has in its pixels, under bilinear interpolation."""
    return larger(1 - abs((positions + 0.5) * (1 / CELL) - (cell + 0.5)), 0)


@inline
def _along_row(cells: Floats, r: int, c: int, channel: int) -> Patch:
    r, before, after = min(max(r, 0), len(cells) - 1), max(c - 1, 0), min(c + 2, cells.shape[1] - 1)
    left = _tent(columns(), -1) * cells[r, before, channel] + _tent(columns(), 0) * cells[r, c, channel]
    return left + _tent(columns(), 1) * cells[r, c + 1, channel] + _tent(columns(), 2) * cells[r, after, channel]


@inline
def _enlarged(cells: Floats, r: int, c: int, channel: int) -> Patch:
    upper = _tent(rows(), -1) * _along_row(cells, r - 1, c, channel) + _tent(rows(), 0) * _along_row(
        cells, r, c, channel
    )
    lower = _tent(rows(), 1) * _along_row(cells, r + 1, c, channel) + _tent(rows(), 2) * _along_row(
        cells, r + 2, c, channel
    )
    return upper + lower


@kernel
def _believe(first: int, end: int, opened: Mask, cells: Floats, cues: Floats, belief: Floats, moving: Floats) -> None:
    for r in range(2 * first, 2 * end, 2):
        for c in range(0, cells.shape[1], 2):
            is_open, x, y, logit = opened[r >> GATE_LEVEL, c >> GATE_LEVEL], c * CELL, r * CELL, filled(-SURE_LOGIT)
            if is_open:
                logit = _enlarged(cells, r, c, BIAS)
                for cue in range(_PIXEL_CUES):
                    logit += _enlarged(cells, r, c, cue) * load(cues, cue, x, y)
            store(belief, 0, x, y, ramp(logit, -SURE_LOGIT, SURE_LOGIT))
            for row in r, r + 1:
                for column in c, c + 1:
                    chance = min(max(cells[row, column, MOVING] / 4 + 0.5, 0.0), 1.0) if is_open else 0.0
                    moving[0, MARGIN + row, MARGIN + column] = chance
