"""What stays put in the picture while the ground sweeps past: a bonnet, bars, text, or a target that a gimbal holds.

None of it says how the camera moves. Which of it is a mover is for the judge to say.
"""

from __future__ import annotations

import math

from ..arrays import Floats, Mask
from ..compiled import kernel
from ..compiled.patch import MARGIN, SIDE
from ..compiled.planes import blend, load, load_pair, new_planes, store_pair
from .cells import CELL, SHIFT_X, Flow
from .matching import across_edges, tensor_at

MEMORY_S = 0.7
STILL_PX = 0.12  # a frame: about the error of matching
SWEPT_PX = 0.3  # a frame; under a slower ground, everything looks fixed


class Fixtures:
    def __init__(self, grid: tuple[int, int]) -> None:
        self._grid, self._frames = grid, 0
        self.fixed = new_planes(2, *grid)  # up to 1, for each cell: of late, and in this frame

    def update(self, flow: Flow, step_s: float) -> None:
        self._frames += 1
        _update(flow, max(1 - math.exp(-step_s / MEMORY_S), 1 / (self._frames + 2)), *self._grid, self.fixed)

    def added_to(self, mask: Mask) -> Mask:
        """A mask at the working size, with what is fixed set too."""
        return _added(mask, self.fixed)


@kernel
def _added(mask: Mask, fixed: Floats) -> Mask:
    (height, width), both = mask.shape, mask.copy()
    for top in range(0, height, CELL):
        cells = fixed[0, MARGIN + top // CELL, MARGIN:]
        for left in range(0, width, CELL):
            if cells[left // CELL] > 0.5:
                for y in range(top, min(top + CELL, height)):
                    for x in range(left, min(left + CELL, width)):
                        both[y, x] = 255
    return both


@kernel
def _update(flow: Flow, rate: float, rows: int, columns: int, fixed: Floats) -> None:
    for r in range(0, rows, SIDE):
        for c in range(0, columns, SIDE):
            xx, xy, yy = tensor_at(flow.matches, c, r)
            texture = xx + yy + 2 * flow.noise
            (x, y), (ground_x, ground_y) = load_pair(flow.origins, SHIFT_X, c, r), load_pair(flow.ground, 0, c, r)
            moved = across_edges(xx, xy, yy, x, y) / texture
            swept = across_edges(xx, xy, yy, ground_x, ground_y) / texture
            now = STILL_PX**2 / (STILL_PX**2 + moved) * swept / (swept + SWEPT_PX**2)
            store_pair(fixed, 0, c, r, blend(load(fixed, 0, c, r), now + 1e-6, rate), now)
