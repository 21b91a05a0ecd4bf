"""The ground's shift: the homography's, plus a smooth mesh for hills, lens distortion and rolling shutter."""

from __future__ import annotations

import cv2
import numpy as np

from ...arrays import Floats, Matrix
from ..camera.projection import project
from ..compiled import kernel
from ..compiled.patch import MARGIN
from ..compiled.planes import new_planes
from .cells import CELL, COST, ON_MOVER, PLANE_X, RESIDUAL_X, RESIDUAL_Y, SEEN, XX, XY, YY, cell_grid

NODE_CELLS = 4  # cells from one node of the mesh to the next
STIFFNESS = 0.11  # of a cell's say: holds the mesh to the homography where cells say little
# A cell pulls on the mesh only from within about this many of the homography's typical errors, so that a mover
# cannot drag it along.
REACH_ERRORS = 4.0


def fit_ground(
    matches: Floats, origins: Floats, grid: tuple[int, int], typical_error_px: float, noise: float, ground: Floats
) -> None:
    rows, columns = grid
    mesh = np.zeros((rows // NODE_CELLS + 1, columns // NODE_CELLS + 1, 2), np.float32)
    for _ in range(2):
        sums = _gather(matches, origins, rows, columns, mesh, REACH_ERRORS * typical_error_px + 0.1, noise)
        _solve(cv2.GaussianBlur(sums, (5, 5), 0, borderType=cv2.BORDER_CONSTANT), mesh)
    _add_plane(cv2.resize(mesh, None, fx=NODE_CELLS, fy=NODE_CELLS), matches, rows, columns, ground)


def flat_ground(previous_from_frame: Matrix, height: int, width: int) -> Floats:
    """The ground's shift where everything follows the homography."""
    ground = new_planes(2, *cell_grid(height, width))
    _follow_plane(previous_from_frame, *cell_grid(height, width), ground)
    return ground


@kernel
def _follow_plane(homography: Matrix, rows: int, columns: int, ground: Floats) -> None:
    for row in range(rows):
        for column in range(columns):
            r, c, x, y = MARGIN + row, MARGIN + column, (column + 0.5) * CELL - 0.5, (row + 0.5) * CELL - 0.5
            source_x, source_y = project(homography, x, y)
            ground[0, r, c], ground[1, r, c] = source_x - x, source_y - y


@kernel
def _gather(
    matches: Floats, origins: Floats, rows: int, columns: int, mesh: Floats, reach_px: float, noise: float
) -> Floats:
    """Each node's normal equations, in which an edge has a say only across itself, and a faint cell little."""
    sums = np.zeros((mesh.shape[0], mesh.shape[1], 5), np.float32)
    for row in range(0, rows, 2):
        for column in range(0, columns, 2):
            r, c, node_r, node_c = MARGIN + row, MARGIN + column, row // NODE_CELLS, column // NODE_CELLS
            x, y = matches[RESIDUAL_X, r, c], matches[RESIDUAL_Y, r, c]
            xx, xy, yy = matches[XX, r, c], matches[XY, r, c], matches[YY, r, c]
            off = ((x - mesh[node_r, node_c, 0]) ** 2 + (y - mesh[node_r, node_c, 1]) ** 2) / reach_px**2
            free = origins[SEEN, r, c] * (1 - origins[ON_MOVER, r, c])
            weight = free / ((1 + off) ** 2 * (xx + yy + matches[COST, r, c] + 4 * noise))
            for index, term in enumerate((xx, xy, yy, xx * x + xy * y, xy * x + yy * y)):
                sums[node_r, node_c, index] += weight * term
    return sums


@kernel
def _solve(sums: Floats, mesh: Floats) -> None:
    for r in range(mesh.shape[0]):
        for c in range(mesh.shape[1]):
            xx, xy, yy = sums[r, c, 0] + STIFFNESS, sums[r, c, 1], sums[r, c, 2] + STIFFNESS
            x, y, determinant = sums[r, c, 3], sums[r, c, 4], xx * yy - xy * xy
            mesh[r, c, 0], mesh[r, c, 1] = (yy * x - xy * y) / determinant, (xx * y - xy * x) / determinant


@kernel
def _add_plane(mesh: Floats, matches: Floats, rows: int, columns: int, ground: Floats) -> None:
    for axis in range(2):
        for row in range(rows):
            for column in range(columns):
                r, c = MARGIN + row, MARGIN + column
                ground[axis, r, c] = matches[PLANE_X + axis, r, c] + mesh[row, column, axis]
