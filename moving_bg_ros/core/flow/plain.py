"""Finds the plain side of a mover, which shows no motion of its own: blank cells between two edges that move as one."""

from __future__ import annotations

from ...arrays import Floats
from ..compiled import inline, kernel
from ..compiled.patch import MARGIN
from .cells import ENCLOSED, MOVING, SEEN, SHIFT_X, STILL
from .matching import XX, YY

BLANK_GRADIENT = 1.5  # squared grey levels a pixel, at ordinary noise
AS_ONE_PX = 1.0  # by which the shifts of two edges may differ


@kernel
def mark_enclosed(flow: Floats, rows: int, columns: int, noise: float, cells: Floats) -> None:
    for r in range(MARGIN, MARGIN + rows):
        for c in range(MARGIN, MARGIN + columns):
            cells[ENCLOSED, r, c] = 0
    for r in range(MARGIN, MARGIN + rows):
        for c in range(MARGIN, MARGIN + columns):
            for down in range(2 if cells[MOVING, r, c] > 0.5 else 0):
                _fill_from(flow, r, c, down, 1 - down, BLANK_GRADIENT * noise, cells)


@inline
def _fill_from(flow: Floats, r: int, c: int, down: int, right: int, blank: float, cells: Floats) -> None:
    """Along a row or a column. The cells' margin is not SEEN, and ends the walk."""
    end_r, end_c = r + down, c + right
    while cells[SEEN, end_r, end_c] and cells[MOVING, end_r, end_c] <= 0.5:
        if flow[XX, end_r, end_c] + flow[YY, end_r, end_c] > blank and cells[STILL, end_r, end_c] > 0:
            return
        end_r, end_c = end_r + down, end_c + right
    apart = abs(cells[SHIFT_X + down, end_r, end_c] - cells[SHIFT_X + down, r, c])  # across the edges
    if cells[SEEN, end_r, end_c] and apart < AS_ONE_PX:
        for step in range(1, end_r - r + end_c - c):
            cells[ENCLOSED, r + step * down, c + step * right] = 1
