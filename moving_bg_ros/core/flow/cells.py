"""The grid of small cells on which flow is measured, and what the flow stage tells the others."""

from __future__ import annotations

from typing import NamedTuple

from ..arrays import Floats
from ..compiled.planes import tiles

CELL = 4  # pixels a side; a cell is matched by the 8x8 patch round it

# Shifts point from this frame to the previous one, in working pixels. Mismatches are in squared grey levels.
# The layers of `Flow.matches`: the shift less the homography's, and the homography's; the mismatch left; and the
# structure tensor.
RESIDUAL_X, RESIDUAL_Y, PLANE_X, PLANE_Y, COST, XX, XY, YY = range(8)
# Of `Flow.origins`: the whole shift; 1 if both frames show the cell; and 1 if it comes from a mover.
SHIFT_X, SHIFT_Y, SEEN, ON_MOVER = range(4)
# Of `Flow.parallax`: the nearest shift that a static point could have made; the shift, less the turn's, along the
# epipolar line; the same for the ground; `travel_direction`; and `ALONG` for the level ground that a pose gives.
STATIC_X, STATIC_Y, ALONG, GROUND_ALONG, TRAVEL_X, TRAVEL_Y, LEVEL_ALONG = range(7)


class Flow(NamedTuple):
    """Planes with a pixel for each cell, which the next frame reuses."""

    matches: Floats
    origins: Floats
    ground: Floats  # the x and y of the smooth ground's shift
    parallax: Floats
    noise: float  # the typical cell's mismatch


def cell_grid(height: int, width: int) -> tuple[int, int]:
    return 2 * tiles(height), 2 * tiles(width)
