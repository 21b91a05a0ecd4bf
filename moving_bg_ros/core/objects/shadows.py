"""Keeps cast shadows out of the objects.

Shade alone does not tell a shadow from dark trousers or a grey car. But those lie above or below something solid
of the same body, and a shadow lies beside it.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Floats
from ..background.model import CHANGED, SHADED
from ..compiled import inline, kernel
from ..compiled.patch import MARGIN
from .blobs import Blobs, outline
from .runs import Runs

# A blob's side is cut off as a shadow if:
SOLID_SHARE = 0.18  # this share of the blob cannot be shade,
SOLID_IN_COLUMN = 0.23  # no column of the side has more than this share that cannot,
SOLID_OF_PEAK = 0.14  # nor more than this share of what the most solid column has,
SHADOW_SHARE = 0.11  # and the side is at least this share of the blob.


@kernel
def cut_shadows(blobs: Blobs, runs: Runs, difference: Floats) -> None:
    """Cut off what sticks out sideways and is nearly all shade."""
    for blob in blobs:
        origin, width = int(blob.left), int(blob.right - blob.left)
        # For the columns up to each: how many pixels have changed, and how many of those cannot be shade.
        changed, solid = np.zeros(width + 1), np.zeros(width + 1)
        for index in range(blob.first_run, blob.end_run):
            y = np.uint64(MARGIN + runs[index].y)
            for x in range(runs[index].left, runs[index].right):
                differs, slot = difference[CHANGED, y, np.uint64(MARGIN + x)] > 0, np.uint64(x - origin + 1)
                changed[slot] += differs
                solid[slot] += differs & (difference[SHADED, y, np.uint64(MARGIN + x)] == 0)
        peak = 0.0
        for column in range(width):
            peak = max(peak, solid[column + 1])
            changed[column + 1], solid[column + 1] = (
                changed[column] + changed[column + 1],
                solid[column] + solid[column + 1],
            )
        if solid[width] >= max(SOLID_SHARE * changed[width], 4):
            left, right = _shadow_end(changed, solid, peak, 0, 1), _shadow_end(changed, solid, peak, width, -1)
            for index in range(blob.first_run, blob.end_run):
                run = runs[index]
                run.left, run.right = max(run.left, origin + left), min(run.right, origin + right)
            outline(blob, runs)


@inline
def _shadow_end(changed: np.ndarray, solid: np.ndarray, peak: float, side: int, inward: int) -> int:
    end = side
    while True:
        column_solid, column_changed = abs(solid[end + inward] - solid[end]), abs(changed[end + inward] - changed[end])
        if column_solid > SOLID_IN_COLUMN * column_changed or column_solid >= SOLID_OF_PEAK * peak:
            return end if abs(changed[end] - changed[side]) >= SHADOW_SHARE * changed[-1] else side
        end += inward
