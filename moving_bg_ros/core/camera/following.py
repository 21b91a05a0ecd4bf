"""Follows boxes from one frame into another, by matching a patch at the middle of each."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Floats, Table
from ..compiled import inline, kernel
from ..compiled.patch import SIDE, Patch
from ..frame.frame import Frame
from . import klt

# A match counts if it leaves less than this of the mismatch at the ground's shift. A patch that holds ground as well
# leaves more, and understates the shift.
CLEAR_SHARE = 0.2
SEARCH_STEP_PX, MOST_STEPS = 2.0, 5  # each way, on the box's level of the pyramid


def follow(boxes: Table, resting: Table, guesses: Table, before: Frame, now: Frame) -> Table:
    """How far each box has moved, or NaN. All is at the working size.

    `resting` is how far the ground under it has. A guess is a shift, and by how much that may be off.
    """
    shifts, middles = np.full((len(boxes), 2), np.nan), (boxes[:, :2] + boxes[:, 2:]) / 2
    sides = np.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])
    levels = np.minimum(np.log2(np.maximum(sides / SIDE * 1.4, 1)).astype(np.int64), len(now.pyramid) - 1)
    for level in set(levels.tolist()):
        _follow(before.pyramid[level], now.pyramid[level], level, levels, middles, resting, guesses, shifts)
    return shifts


@kernel
def _follow(
    before: Floats, now: Floats, level: int, levels: np.ndarray, middles: Table, resting: Table, guesses: Table,
    shifts: Table,
) -> None:  # fmt: skip
    scale = 2.0**level
    for row in range(len(middles)):
        if levels[row] == level:
            left = math.floor(middles[row, 0] / scale - klt.CENTRE)
            top = math.floor(middles[row, 1] / scale - klt.CENTRE)
            template = klt.template_at(before, left, top)
            x, y = left + guesses[row, 0] / scale, top + guesses[row, 1] / scale
            x, y = _search(template.pixels, now, x, y, guesses[row, 2] / scale)
            x, y, _ = klt.descend(template, now, x, y, klt.STEPS, klt.FINE_PX)
            at_rest = klt.mismatch(template.pixels, now, left + resting[row, 0] / scale, top + resting[row, 1] / scale)
            if klt.mismatch(template.pixels, now, x, y) < CLEAR_SHARE * at_rest and at_rest > klt.DAMPING:
                shifts[row, 0], shifts[row, 1] = (x - left) * scale, (y - top) * scale


@inline
def _search(pixels: Patch, level: Floats, x: float, y: float, reach_px: float) -> tuple[float, float]:
    """The best start within reach. One that is further from the guess must match better."""
    steps, best, least = min(int(reach_px / SEARCH_STEP_PX), MOST_STEPS), (x, y), math.inf
    for down in range(-steps, steps + 1):
        for right in range(-steps, steps + 1):
            place = x + right * SEARCH_STEP_PX, y + down * SEARCH_STEP_PX
            cost = klt.mismatch(pixels, level, place[0], place[1]) * (1 + (right**2 + down**2) / (2 * steps**2 + 1))
            if cost < least:
                best, least = place, cost
    return best
