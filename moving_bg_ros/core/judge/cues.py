"""The stack of planes that the judge sees. Each runs from -1 to 1; docs/how-it-works.md gives its equation."""

from __future__ import annotations

from collections import namedtuple
from typing import NamedTuple

from ...arrays import Floats
from ..compiled import inline
from ..compiled.patch import Patch, root
from ..compiled.planes import picture
from ..flow.cells import cell_grid

_PixelCues = namedtuple(
    "_PixelCues",
    "brightness_detail redness_detail greenness_detail changed lighter recoloured flicker moved likeness belief",
)
_CellCues = namedtuple(
    "_CellCues",
    """own_x own_y own_lately_x own_lately_y own_speed own_speed_lately own_gain
    off_line_x off_line_y off_line_speed off_line_speed_lately off_line_gain
    along ground_along outrun nearness travel_x travel_y image_speed ground_speed
    mismatch texture cornerness seen brightness redness greenness moved_lately
    level_along level_outrun fixed fixed_at_rim
    step jitter epipolar_error plane_error clarity maturity""",
)
# Each cue's layer, by its name.
PIXEL_CUE = _PixelCues(*range(len(_PixelCues._fields)))
CELL_CUE = _CellCues(*range(len(_CellCues._fields)))


class Cues(NamedTuple):
    pixels: Floats
    cells: Floats

    def by_name(self, height: int, width: int) -> dict[str, Floats]:
        planes = *picture(self.pixels, height, width), *picture(self.cells, *cell_grid(height, width))
        return dict(zip(PIXEL_CUE._fields + CELL_CUE._fields, planes, strict=False))


@inline
def squashed(value: Patch, half: Patch) -> Patch:
    """Linear near 0, a half at `half`, and never past 1."""
    return value / (abs(value) + half)


@inline
def compressed(value: Patch) -> Patch:
    """Like a signed logarithm, from a hundredth to a hundred: a half at 1, and never past 1."""
    return value / (abs(value) + root(abs(value) + 1e-3))
