"""Follows boxes from one frame into another, by matching a patch at the middle of each."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Floats, Table
from ..compiled import kernel
from ..compiled.patch import SIDE
from ..frame.frame import Frame
from . import klt

CLEAR_SHARE = 0.4  # A match counts if it leaves less than this of the mismatch at the ground's shift.


def follow(boxes: Table, resting: Table, guesses: Table, before: Frame, now: Frame) -> Table:
    """How far each box has moved, or NaN. `resting` is how far the ground under it has. All is at the working size."""
    shifts, middles = np.full((len(boxes), 2), np.nan), (boxes[:, :2] + boxes[:, 2:]) / 2
    sides = np.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1])
    levels = np.log2(np.maximum(sides / SIDE * 1.4, 1)).astype(np.int64).clip(max=len(now.pyramid) - 1)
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
            left, top = (
                math.floor(middles[row, 0] / scale - klt.CENTRE),
                math.floor(middles[row, 1] / scale - klt.CENTRE),
            )
            template, start = klt.template_at(before, left, top), (guesses[row, 0] / scale, guesses[row, 1] / scale)
            x, y, _ = klt.descend(template, now, left + start[0], top + start[1], klt.STEPS, klt.FINE_PX)
            at_rest = klt.mismatch(template.pixels, now, left + resting[row, 0] / scale, top + resting[row, 1] / scale)
            if klt.mismatch(template.pixels, now, x, y) < CLEAR_SHARE * at_rest and at_rest > klt.DAMPING:
                shifts[row, 0], shifts[row, 1] = (x - left) * scale, (y - top) * scale
