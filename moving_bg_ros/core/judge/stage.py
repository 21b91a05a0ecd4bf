"""The judge stage: gather the cues, run the network, and turn its output into a confidence in each pixel."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..arrays import Floats, Mask, Shorts
from ..compiled import Workers, inline, kernel
from ..compiled.fixed_point import BYTE_ONE, ONE, read_bytes
from ..compiled.patch import MARGIN, SHORT_ONE, SIDE, Patch, columns, filled, larger, rows, stacked
from ..compiled.planes import extend_edges, new_planes, new_shorts, ramp, store
from ..flow.cells import CELL, cell_grid
from ..network.layers import GATE_LEVEL, Weights
from ..network.network import Network, Outputs
from .cell_cues import CellCues
from .cues import PIXEL_CUES, Cues, Tiles, layout_of
from .layers import BIAS, LAYERS, MOVING, OUTPUTS
from .measurements import Measurements
from .palette import Palette
from .pixel_cues import local_colour, measure_pixel_cues

SURE_LOGIT = 5.0  # Confidence runs linearly in the logit, from none at minus this to all at plus this.


def level_of(logit: Any) -> Any:
    """In `Verdict.confidence`; of one logit, or of an array."""
    return 127.5 * (1 + logit / SURE_LOGIT)


class Verdict(NamedTuple):
    """What the judge makes of a frame. The next frame reuses all but the first two."""

    movers: Mask  # where a mover is more likely than not
    confidence: Mask  # from 0 to 255
    cells: Outputs  # the layer "verdict", times ONE, which holds only where there is any confidence
    gate: Shorts  # for each block, the logit that it holds a mover, times ONE
    cues: Cues

    def moving_now(self) -> Callable[[], Mask]:
        """What gives that on the scale of `confidence`, which also holds what has just stopped. Few users ask."""
        return functools.partial(_moving_levels, self.cells[..., MOVING].copy(), self.confidence)


def _moving_levels(logits: Shorts, confidence: Mask) -> Mask:
    levels = cv2.addWeighted(logits, 127.5 / SURE_LOGIT / ONE, logits, 0, 127.5, dtype=cv2.CV_8U)
    return cv2.copyTo(cv2.resize(levels, None, fx=CELL, fy=CELL)[: len(confidence), : confidence.shape[1]], confidence)


class Judge:
    def __init__(self, height: int, width: int, weights: Weights, workers: Workers) -> None:
        self._workers, grid = workers, cell_grid(height, width)
        self._cues = Cues.for_frame(height, width)
        self._cell_cues, self._palette = CellCues(height, width, workers), Palette(height, width)
        inputs = self._cues.inputs
        self._network = Network(LAYERS, weights, inputs.reshape(-1).view(np.int16), layout_of(inputs, *grid))
        self._cells, self._gate = self._network.activations("verdict"), self._network.activations("gate")[..., 0]
        self._confidence, self._moving = new_shorts(1, height, width), new_planes(1, *grid)  # up to 255, and up to 1

    def judge(self, measured: Measurements) -> Verdict:
        frame, cues, gains, confidence = measured.frame, self._cues, self._cell_cues.gains, self._confidence
        with self._workers.meanwhile(self._palette.vote, frame.pixels, confidence, cues):
            local = local_colour(frame)
            self._cell_cues.measure(measured, local, self._moving, cues.inputs)
        measure_pixel_cues(measured, local, gains, confidence, cues, self._workers)

        opened = self._network.run()
        self._workers.over_rows(
            _pixel_confidence, len(cues.pixels), opened, self._cells, cues.pixels, confidence, self._moving
        )
        return Verdict(*_as_masks(confidence, *frame.shape), self._cells, self._gate, cues)


@kernel
def _as_masks(confidence: Shorts, height: int, width: int) -> tuple[Mask, Mask]:
    """The movers, and the confidence."""
    extend_edges(confidence, height, width, SIDE)
    movers, levels = np.empty((height, width), np.uint8), np.empty((height, width), np.uint8)
    for y in range(height):
        stored, mover, level = confidence[0, MARGIN + y, MARGIN:], movers[y], levels[y]
        for x in range(width):
            level[x] = np.uint16(stored[x] + SHORT_ONE // 2) // np.uint16(SHORT_ONE)
        for x in range(width):
            mover[x] = 255 if level[x] > 127 else 0
    return movers, levels


@inline
def _tent(positions: Patch, cell: int) -> Patch:
    """The weight that the `cell`th from a tile's corner has in its pixels, under bilinear interpolation."""
    return larger(1 - abs((positions + 0.5) * (1 / CELL) - (cell + 0.5)), 0)


@inline
def _along_row(strip: Floats, row: int, c: int, channel: int) -> Patch:
    at = np.uint64(c * OUTPUTS + channel)
    left = _tent(columns(), -1) * strip[row, at] + _tent(columns(), 0) * strip[row, at + np.uint64(OUTPUTS)]
    right = _tent(columns(), 1) * strip[row, at + np.uint64(2 * OUTPUTS)]
    return left + right + _tent(columns(), 2) * strip[row, at + np.uint64(3 * OUTPUTS)]


@inline
def _enlarged(strip: Floats, c: int, channel: int) -> Patch:
    a, b = _along_row(strip, 0, c, channel), _along_row(strip, 1, c, channel)
    d, e = _along_row(strip, 2, c, channel), _along_row(strip, 3, c, channel)
    shares = (rows() + 0.5) * (1 / CELL) - stacked(filled(-0.5), filled(0.5), filled(1.5))
    return stacked(a, b, d) + stacked(b - a, d - b, e - d) * shares


@inline
def _copy_strip(cells: Outputs, r: int, opened: Mask, strip: Floats) -> None:
    """The four rows of cells that a row of tiles is interpolated from, with the frame's edges repeated."""
    height, width, _ = cells.shape
    for row in range(4):
        line = np.uint64(min(max(r + row - 1, 0), height - 1))
        for column in range(width + 2):
            source = min(max(column - 1, 0), width - 1)
            if opened[max(source - 1, 0) >> GATE_LEVEL] or opened[min(source + 1, width - 1) >> GATE_LEVEL]:
                for channel in range(OUTPUTS):
                    strip[row, np.uint64(column * OUTPUTS + channel)] = cells[line, np.uint64(source), channel]


@kernel
def _pixel_confidence(
    first: int, end: int, opened: Mask, cells: Outputs, cues: Tiles, confidence: Shorts, moving: Floats
) -> None:
    width = cells.shape[1]
    strip = np.empty((4, (width + 2) * OUTPUTS), np.float32)
    for r in range(2 * first, 2 * end, 2):
        _copy_strip(cells, r, opened[r >> GATE_LEVEL], strip)
        for c in range(0, width, 2):
            is_open, level = opened[r >> GATE_LEVEL, c >> GATE_LEVEL], filled(0)
            if is_open:
                tile, weighed = (r * width // 4 + c // 2) * PIXEL_CUES, filled(0)
                for cue in range(PIXEL_CUES):
                    weighed += _enlarged(strip, c, cue) * read_bytes(cues, tile + cue)
                level = ramp(_enlarged(strip, c, BIAS) + weighed * (1 / BYTE_ONE), -SURE_LOGIT * ONE, SURE_LOGIT * ONE)
            store(confidence, 0, c * CELL, r * CELL, 255 * level)
            for row in range(2):
                for column in range(c, c + 2):
                    chance = strip[row + 1, (column + 1) * OUTPUTS + MOVING] / (4 * ONE) + 0.5 if is_open else 0.0
                    moving[0, MARGIN + r + row, MARGIN + column] = min(max(chance, 0.0), 1.0)
