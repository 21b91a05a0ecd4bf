"""The stack of planes that the judge sees. Each runs from -1 to 1; docs/how-it-works.md gives its equation."""

from __future__ import annotations

from collections import namedtuple
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Shorts
from ..compiled import inline
from ..compiled.fixed_point import BYTE_ONE, ONE, paired, write_bytes, write_pooled
from ..compiled.patch import MARGIN, SIDE, Patch, at, root
from ..compiled.planes import new_planes, store, tiles
from ..flow.cells import cell_grid
from ..network.convolution import Layout

_PixelCues = namedtuple(
    "_PixelCues",
    "brightness_detail redness_detail greenness_detail changed lighter recoloured flicker moved likeness confidence",
)
_CellCues = namedtuple(  # They are stored in pairs.
    "_CellCues",
    """own_x own_y  own_lately_x own_lately_y  own_speed own_speed_lately  own_gain off_line_gain
    off_line_x off_line_y  off_line_speed off_line_speed_lately
    along ground_along  outrun nearness  travel_x travel_y  image_speed ground_speed
    texture cornerness  mismatch seen  moved_lately brightness  redness greenness
    level_along level_outrun  fixed_lately fixed  approach depth_quality
    step jitter  epipolar_error plane_error  clarity maturity""",
)
# Each cue's number, by its name.
PIXEL_CUE = _PixelCues(*range(len(_PixelCues._fields)))
CELL_CUE = _CellCues(*range(len(_CellCues._fields)))
PIXEL_CUES, CELL_CUES = len(PIXEL_CUE), len(CELL_CUE)
INPUTS = CELL_CUES + 4 * PIXEL_CUES  # each cell's own cues, then each pixel cue's mean over each quarter of the cell
Tiles = np.ndarray  # rows x columns of tiles x PIXEL_CUES x the tile's rows x columns


class Cues(NamedTuple):
    pixels: Tiles
    inputs: Floats  # one plane of cells for each pair of the network's inputs, side by side in one layer

    @classmethod
    def for_frame(cls, height: int, width: int) -> Cues:
        pixels = np.zeros((tiles(height), tiles(width), PIXEL_CUES, SIDE, SIDE), np.int8)
        return cls(pixels, new_inputs(*cell_grid(height, width)))

    def of_pixels(self) -> np.ndarray:
        """Height x width x PIXEL_CUES, times BYTE_ONE, up to whole tiles."""
        return self.pixels.transpose(0, 3, 1, 4, 2).reshape(len(self.pixels) * SIDE, -1, PIXEL_CUES)

    def of_cells(self) -> np.ndarray:
        """Rows x columns x CELL_CUES."""
        pairs = by_cell(self.inputs, 2 * len(self.pixels), 2 * self.pixels.shape[1])[..., : CELL_CUES // 2]
        return np.ascontiguousarray(pairs).view(np.int16) / ONE

    def paired_cells(self) -> tuple[Shorts, int]:
        """A view of the plane of `inputs` as 16-bit integers, and the cells from one pair of cues to the next."""
        return self.inputs[0].view(np.int16), pair_step(self.inputs)

    def by_name(self, height: int, width: int) -> dict[str, Floats]:
        stacks = self.of_pixels()[:height, :width] / BYTE_ONE, self.of_cells()
        planes = (plane for stack in stacks for plane in np.moveaxis(stack, 2, 0))
        return dict(zip(PIXEL_CUE._fields + CELL_CUE._fields, planes, strict=True))


def new_inputs(rows: int, columns: int) -> Floats:
    """Side by side, so that all that the network reads for a row of cells is in one stretch of memory."""
    return new_planes(1, rows, INPUTS // 2 * tiles(columns) * SIDE)


def by_cell(inputs: Floats, rows: int, columns: int) -> Floats:
    """A view: rows x columns x pairs."""
    return (
        inputs[0, MARGIN : MARGIN + rows, MARGIN:-MARGIN].reshape(rows, INPUTS // 2, -1)[..., :columns].swapaxes(1, 2)
    )


def layout_of(inputs: Floats, rows: int, columns: int) -> Layout:
    """For the network, which reads them as 16-bit integers."""
    row_step = 2 * inputs.shape[2]
    return Layout(
        MARGIN * (row_step + 2), row_step, 2, by_cell(inputs, rows, columns).strides[2] // 2, rows, columns, 0
    )


@inline
def pair_step(inputs: Floats) -> int:
    return (inputs.shape[2] - 2 * MARGIN) // (INPUTS // 2)


@inline
def put_cell_cues(inputs: Floats, cue: int, c: int, r: int, first: Patch, second: Patch) -> None:
    """An even cue and the next, for 8x8 cells."""
    store(inputs, 0, c + cue // 2 * pair_step(inputs), r, paired(first, second))


@inline
def put_pixel_cue(cues: Cues, cue: int, c: int, r: int, patch: Patch) -> None:
    """For the tile in column `c` and row `r`."""
    write_bytes(cues.pixels, (r * cues.pixels.shape[1] + c) * PIXEL_CUES + cue, patch)
    step = pair_step(cues.inputs)
    write_pooled(at(cues.inputs, 0, 2 * c, 2 * r), (CELL_CUES // 2 + 2 * cue) * step, step, patch)


@inline
def squashed(value: Patch, half: Patch) -> Patch:
    """Linear near 0, a half at `half`, and never past 1."""
    return value / (abs(value) + half)


@inline
def compressed(value: Patch) -> Patch:
    """Like a signed logarithm, from a hundredth to a hundred: a half at 1, and never past 1."""
    return value / (abs(value) + root(abs(value) + 1e-3))
