"""The ground's shift: the homography's, plus a smooth mesh for hills, lens distortion and rolling shutter."""

from __future__ import annotations

import cv2
import numpy as np

from ...arrays import Floats
from ..compiled import kernel
from ..compiled.patch import MARGIN
from .cells import GROUND_X, GROUND_Y, NEAR_MOVER, ON_MOVER, SEEN
from .matching import COST, PLANE_X, PLANE_Y, RESIDUAL_X, RESIDUAL_Y, XX, XY, YY

NODE_CELLS = 4  # cells from one node of the mesh to the next
SMOOTHING_NODES = 1.4
STIFFNESS = 0.11  # holds the mesh to the homography where cells say little
MESH_FAINT = 3.3  # squared grey levels a pixel; a fainter cell has less say
# A cell pulls on the mesh only from within this far of it, so that a mover cannot drag it along:
MESH_REACH_PX = 0.11
MESH_REACH_ERRORS = 3.2  # plus this many of the homography's typical errors


def fit_ground(flow: Floats, shape: tuple[int, int], typical_error_px: float, cells: Floats) -> None:
    rows, columns = shape
    reach_px = MESH_REACH_PX + MESH_REACH_ERRORS * typical_error_px
    mesh = np.zeros((rows // NODE_CELLS + 1, columns // NODE_CELLS + 1, 2), np.float32)
    for _ in range(2):
        sums = _gather(flow, cells, rows, columns, mesh, reach_px)
        _solve(cv2.GaussianBlur(sums, (5, 5), SMOOTHING_NODES, borderType=cv2.BORDER_CONSTANT), mesh)
    _add_plane(cv2.resize(mesh, None, fx=NODE_CELLS, fy=NODE_CELLS), flow, rows, columns, cells)


@kernel
def _gather(flow: Floats, cells: Floats, rows: int, columns: int, mesh: Floats, reach_px: float) -> Floats:
    """Each node's normal equations, in which an edge has a say only across itself."""
    sums = np.zeros((mesh.shape[0], mesh.shape[1], 5), np.float32)
    for row in range(0, rows, 2):
        for column in range(0, columns, 2):
            r, c, node_r, node_c = MARGIN + row, MARGIN + column, row // NODE_CELLS, column // NODE_CELLS
            x, y = flow[RESIDUAL_X, r, c], flow[RESIDUAL_Y, r, c]
            xx, xy, yy = flow[XX, r, c], flow[XY, r, c], flow[YY, r, c]
            off = ((x - mesh[node_r, node_c, 0]) ** 2 + (y - mesh[node_r, node_c, 1]) ** 2) / reach_px**2
            free = cells[SEEN, r, c] * (1 - max(cells[ON_MOVER, r, c], cells[NEAR_MOVER, r, c]))
            weight = free / ((1 + off) ** 2 * (xx + yy + flow[COST, r, c] + MESH_FAINT))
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
def _add_plane(mesh: Floats, flow: Floats, rows: int, columns: int, cells: Floats) -> None:
    for row in range(rows):
        for column in range(columns):
            r, c = MARGIN + row, MARGIN + column
            cells[GROUND_X, r, c] = flow[PLANE_X, r, c] + mesh[row, column, 0]
            cells[GROUND_Y, r, c] = flow[PLANE_Y, r, c] + mesh[row, column, 1]
