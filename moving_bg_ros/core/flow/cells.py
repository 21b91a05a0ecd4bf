"""What the motion stage tells the others, on a grid of small cells."""

from __future__ import annotations

from dataclasses import dataclass

from ...arrays import Floats, Matrix
from ..camera.projection import project
from ..compiled import kernel
from ..compiled.patch import MARGIN
from ..compiled.planes import new_planes, tiles

CELL = 4  # pixels a side; a cell is matched by the 8x8 patch round it

# The layers of `Motion.cells`. A shift points from this frame to the previous one, in working pixels.
GROUND_X, GROUND_Y = 0, 1  # the shift of the smooth ground here
MOVING = 2  # 0 to 1: how clearly the cell moves by itself
STILL = 3  # 0 to 1: how clearly it does not. A blank cell is neither.
ENCLOSED = 4  # 1 if it is blank, between two edges that move as one
SHIFT_X, SHIFT_Y = 5, 6  # the shift as measured
STATIC_X, STATIC_Y = 7, 8  # the nearest shift to that which a static point could have made
PROOF = 9  # 0 to 1: how clearly no parallax at all could explain the shift
GAIN = 10  # how much better the measured shift matches than the static one, relative to its own mismatch
SEEN = 11  # 1 if both frames show the cell
ON_MOVER = 12  # 1 if the cell comes from a mover
NEAR_MOVER = 13  # 1 if it comes from on or beside an ACTIVE one
LAYERS = 14

# The values in a mask of movers: confirmed but paused, not yet confirmed, and confirmed and moving.
RESTING, TENTATIVE, ACTIVE = 128, 192, 255


def cell_grid(height: int, width: int) -> tuple[int, int]:
    return 2 * tiles(height), 2 * tiles(width)


@dataclass(frozen=True)
class Motion:
    """How the picture changed since the previous frame."""

    previous_from_frame: Matrix
    step_s: float
    cells: Floats
    exposure: tuple[float, float] = (1.0, 0.0)  # gain and offset
    noise: float = 1.0  # relative to the squared error with which ordinary video matches
    depth: float = 0.0  # 0 over flat or distant ground; 1 when driving through a 3D scene


def cells_on_plane(previous_from_frame: Matrix, height: int, width: int) -> Floats:
    """The first layers alone, for a scene in which everything follows the homography."""
    cells = new_planes(ENCLOSED + 1, *cell_grid(height, width))
    _follow_plane(previous_from_frame, *cell_grid(height, width), cells)
    return cells


@kernel
def _follow_plane(homography: Matrix, rows: int, columns: int, cells: Floats) -> None:
    for row in range(rows):
        for column in range(columns):
            r, c, x, y = MARGIN + row, MARGIN + column, (column + 0.5) * CELL - 0.5, (row + 0.5) * CELL - 0.5
            source_x, source_y = project(homography, x, y)
            cells[GROUND_X, r, c], cells[GROUND_Y, r, c] = source_x - x, source_y - y
