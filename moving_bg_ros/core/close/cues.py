"""What the network sees of a window. Each cue runs from -1 to 1; docs/how-it-works.md gives its meaning."""

from __future__ import annotations

import math
from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Image, Mask, Shorts, Single
from ..compiled import inline, kernel
from ..compiled.fixed_point import ONE
from ..compiled.patch import MARGIN
from ..flow.cells import CELL
from ..judge.cues import CELL_CUE
from ..judge.stage import Verdict
from ..network.layers import GATE_LEVEL
from .history import Alignment, Earlier, between_nodes
from .layers import CELLS, SIDE
from .sampling import sample, sample_colour
from .snapshot import Snapshot

OF_PIXELS = ("brightness", "recent", "earlier", "earliest", "confidence")  # each has four values, for a cell's pixels
FROM_JUDGE = (
    *("own_lately_x", "own_lately_y", "travel_x", "travel_y", "own_speed_lately", "off_line_speed_lately"),
    *("outrun", "level_outrun", "fixed_lately", "moved_lately", "approach", "depth_quality"),
)
_Cues = namedtuple(  # type: ignore[misc]
    "_Cues",
    [
        *(name + suffix for name in OF_PIXELS for suffix in ("", "_right", "_lower", "_lower_right")),
        *("redness", "greenness", "redder", "greener", "unaligned", "inside", "seen", "ground_x", "ground_y", "gate"),
        *FROM_JUDGE,
        *("local_contrast", "clarity", "scale", "working_scale", "recent_age", "earliest_age", "parallax", "clutter"),
    ],
)
CUE: Any = _Cues(*range(len(_Cues._fields)))  # each cue's number, by its name
INPUTS = len(CUE)
LARGEST = ONE - 2  # Cues are even numbers, so that training can keep them as bytes.
_JUDGES_CUES = tuple(getattr(CELL_CUE, name) for name in FROM_JUDGE)
_AREA, _OF_WINDOW = CELLS * CELLS, CUE.local_contrast  # The cues from that one on are the same in every cell.


class Window(NamedTuple):
    """A square of the frame."""

    left: float
    top: float
    scale: float  # input pixels in one of its own


class _Level(NamedTuple):
    """Of the snapshots' pyramids."""

    greys: tuple[np.ndarray, ...]  # now, and then ever earlier
    colours: tuple[Image, Image]  # at half their size: now, and in the second earlier frame
    shrink: float
    height: int
    width: int


class _Wide(NamedTuple):
    """What is known at the working size."""

    confidence: Mask
    cells: Shorts  # the judge's inputs, as pairs
    pair_step: int
    gate: Shorts
    factor: float
    contrast: float
    noise: float


class Scene:
    """A key frame, from which windows are cut."""

    def __init__(
        self, now: Snapshot, earlier: tuple[Earlier, ...], verdict: Verdict, factor: float, contrast: float,
        noise: float, parallax_px: float, clutter: float,
    ) -> None:  # fmt: skip
        self._now, self.earlier, self.shape = now, earlier, now.shapes[0]
        self.confidence, self.factor = verdict.confidence, factor
        self._wide = _Wide(verdict.confidence, *verdict.cues.paired_cells(), verdict.gate, factor, contrast, noise)
        self._alignments = tuple(each.alignment for each in earlier)
        self._whole = 10 * earlier[0].age_s, 3 * earlier[-1].age_s, 2 * parallax_px, clutter

    def cut(self, window: Window, cues: Shorts) -> None:
        """Fill `cues`: CELLS x CELLS x INPUTS, times ONE."""
        level = min(int(math.log2(window.scale / 0.75)), len(self._now.colour) - 1)
        snapshots = self._now, *(each.snapshot for each in self.earlier)
        greys = tuple(each.grey[level] for each in snapshots)
        colours = self._now.colour[level], snapshots[2].colour[level]
        pictures = _Level(greys, colours, 2.0**-level, *self._now.shapes[level])
        _cut(window, pictures, self._alignments, self._wide, self._whole, cues)


@kernel
def _cut(
    window: Window,
    level: _Level,
    alignments: tuple[Alignment, ...],
    wide: _Wide,
    whole: tuple[float, ...],
    cues: Shorts,
) -> None:
    planes, places = np.empty((_OF_WINDOW, _AREA), np.float32), np.empty((2, _AREA), np.float32)
    for cell in range(_AREA):
        places[0, cell] = window.left + (cell % CELLS * 2 + 1) * window.scale
        places[1, cell] = window.top + (cell // CELLS * 2 + 1) * window.scale
    _sample_now(window.scale, places, level, wide, planes)
    _sample_earlier(window.scale, places, level, alignments, planes)
    _sample_judge(places, wide, planes)

    total = squares = 0.0
    for brightness in planes[CUE.brightness : CUE.recent].reshape(-1):
        total, squares = total + brightness, squares + np.float64(brightness) ** 2
    usual = total / SIDE**2
    spread = math.sqrt(max(squares / SIDE**2 - usual**2, 0.0) + (wide.contrast / 10) ** 2 + wide.noise**2)
    for cue in range(_OF_WINDOW):
        if cue < CUE.recent:
            _squash(planes[cue], usual, 1.5 * spread)
        elif cue < CUE.confidence or CUE.redness <= cue < CUE.inside:
            _squash(planes[cue], 0.0, 0.7 * spread)
        elif CUE.ground_x <= cue <= CUE.gate:
            _squash(planes[cue], 0.0, 4.0)
    of_window = (
        spread / wide.contrast,
        spread / wide.noise / 8,
        math.log(window.scale),
        math.log(window.scale / wide.factor),
    )
    _lay_out(planes, np.array(of_window + whole, np.float32), cues.reshape(_AREA, INPUTS))


@inline
def _sample_now(scale: float, places: Floats, level: _Level, wide: _Wide, planes: Floats) -> None:
    (greys, colours, shrink, height, width), spare = level, np.empty((3, _AREA), np.float32)
    _find_inside(places, level, planes[CUE.inside])
    for k in range(4):
        x, y = (k % 2 - 0.5) * scale, (k // 2 - 0.5) * scale
        sample(greys[0][0], MARGIN, height, width, places, x, y, shrink, planes[CUE.brightness + k])
        judged = planes[CUE.confidence + k]
        sample(
            wide.confidence, 0, len(wide.confidence), wide.confidence.shape[1], places, x, y, 1 / wide.factor, judged
        )
        for cell in range(_AREA):
            judged[cell] *= planes[CUE.inside, cell] * np.float32(1 / 255)
    for k in range(2):
        sample(greys[2][0], MARGIN, height, width, places, (k - 0.5) * scale, (k - 0.5) * scale, shrink, spare[k])
    for cell in range(_AREA):
        upper, lower = planes[CUE.brightness, cell] - spare[0, cell], planes[CUE.brightness + 3, cell] - spare[1, cell]
        planes[CUE.unaligned, cell] = (abs(upper) + abs(lower)) * np.float32(0.5)
    sample_colour(colours[0], places, shrink / 2, planes[CUE.redness], planes[CUE.greenness])


@inline
def _sample_earlier(
    scale: float, places: Floats, level: _Level, alignments: tuple[Alignment, ...], planes: Floats
) -> None:
    """Nothing has changed where an earlier frame did not show the ground."""
    (greys, colours, shrink, height, width), origins = level, np.empty((2, _AREA), np.float32)
    offsets, seen = np.empty(_AREA, np.float32), np.empty(_AREA, np.float32)
    planes[CUE.seen] = 0
    for index, (nodes, spacing, gain) in enumerate(alignments):
        for cell in range(_AREA):
            x, y, offsets[cell] = between_nodes(nodes, spacing, places[0, cell], places[1, cell])
            origins[0, cell], origins[1, cell] = places[0, cell] + x, places[1, cell] + y
        _find_inside(origins, level, seen)
        for cell in range(_AREA):
            seen[cell] *= planes[CUE.inside, cell]
            planes[CUE.seen, cell] += seen[cell] * np.float32(1 / len(alignments))
        for k in range(4):
            change, x, y = planes[CUE.recent + 4 * index + k], (k % 2 - 0.5) * scale, (k // 2 - 0.5) * scale
            sample(greys[index + 1][0], MARGIN, height, width, origins, x, y, shrink, change)
            for cell in range(_AREA):
                change[cell] = (planes[k, cell] - np.float32(gain) * change[cell] - offsets[cell]) * seen[cell]
        if index == 1:
            sample_colour(colours[1], origins, shrink / 2, planes[CUE.redder], planes[CUE.greener])
        for k in range(2 if index < 2 else 0):
            ground, change = planes[CUE.ground_x + k], planes[CUE.redder + k]
            for cell in range(_AREA):
                if index == 0:
                    ground[cell] = (origins[k, cell] - places[k, cell]) * np.float32(1 / scale)
                else:
                    change[cell] = (planes[CUE.redness + k, cell] - np.float32(gain) * change[cell]) * seen[cell]


@inline
def _find_inside(places: Floats, level: _Level, inside: Floats) -> None:
    right, bottom = np.float32(level.width / level.shrink), np.float32(level.height / level.shrink)
    for cell in range(_AREA):
        x, y = places[0, cell], places[1, cell]
        inside[cell] = (x >= 0) & (x < right) & (y >= 0) & (y < bottom)


@inline
def _sample_judge(places: Floats, wide: _Wide, planes: Floats) -> None:
    (confidence, cells, pair_step, gate, factor, _, _), columns = wide, np.empty(CELLS, np.uint64)
    for c in range(CELLS):
        columns[c] = int(min(max(places[0, c] / factor, 0), confidence.shape[1] - 1)) // CELL
    for first in range(0, _AREA, CELLS):
        row = int(min(max(places[1, first] / factor, 0), len(confidence) - 1)) // CELL
        blocks, target = gate[row >> GATE_LEVEL], planes[CUE.gate, first:]
        for c in range(CELLS):
            target[c] = blocks[columns[c] >> np.uint64(GATE_LEVEL)] * np.float32(1 / ONE)
        for index, cue in enumerate(_JUDGES_CUES):
            line = cells[MARGIN + row, 2 * (MARGIN + cue // 2 * pair_step) + cue % 2 :]
            target = planes[CUE.gate + 1 + index, first:]
            for c in range(CELLS):
                target[c] = line[columns[c] + columns[c]] * np.float32(1 / ONE)


@inline
def _squash(values: Floats, usual: float, half: float) -> None:
    """Linear near `usual`, a half at `half` from it, and never past 1."""
    for index in range(len(values)):
        value = values[index] - np.float32(usual)
        values[index] = value / (abs(value) + np.float32(half))


@inline
def _lay_out(planes: Floats, scalars: Floats, cues: Shorts) -> None:
    """Cell by cell, as the network reads them."""
    _squash(scalars, 0.0, 1.0)
    values, fixed = planes.reshape(-1), np.empty(planes.size, np.int16)
    for index in range(len(values)):
        fixed[index] = _in_fixed_point(values[index])
    for cue in range(len(scalars)):
        cues[:, _OF_WINDOW + cue] = _in_fixed_point(scalars[cue])
    for cell in range(_AREA):
        for cue in range(_OF_WINDOW):
            cues[cell, cue] = fixed[cue * _AREA + cell]


@inline
def _in_fixed_point(cue: Single) -> Any:
    one: Single = np.float32(1)
    return np.int32(np.rint(min(max(cue, -one), one) * np.float32(LARGEST / 2))) * np.int32(2)
