"""The ground's shift: the homography's, plus a smooth mesh for hills, lens distortion and rolling shutter."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Matrix
from ..camera.projection import project
from ..compiled import inline, kernel
from ..compiled.patch import MARGIN
from ..compiled.planes import blend, new_planes
from .cells import CELL, COST, ON_MOVER, PLANE_X, RESIDUAL_X, RESIDUAL_Y, SEEN, XX, XY, YY, cell_grid

NODE_CELLS = 4  # cells from one node of the mesh to the next
STIFFNESS = 0.11  # of a cell's weight: holds the mesh to the homography where there is little texture
# A cell pulls on the mesh only from within about this many of the homography's typical errors, so that a mover
# cannot drag it along.
REACH_ERRORS = 4.0
_BINOMIAL = tuple(np.array([1, 4, 6, 4, 1], np.float32) / 16)
_TERMS = 5  # of a node's normal equations


@kernel
def fit_ground(
    matches: Floats, origins: Floats, grid: tuple[int, int], typical_error_px: float, noise: float, ground: Floats
) -> None:
    rows, columns = grid
    down, across = rows // NODE_CELLS + 1, columns // NODE_CELLS + 1
    mesh = np.zeros((down, across, 2), np.float32)
    for _ in range(2):
        sums = np.zeros((down + 4, across + 4, _TERMS), np.float32)  # with a border, for the blur
        _gather(matches, origins, grid, mesh, REACH_ERRORS * typical_error_px + 0.1, noise, sums[2:])
        _blur(sums.reshape(-1), _TERMS)
        _blur(sums.reshape(-1), (across + 4) * _TERMS)
        _solve(sums, mesh)
    _add_plane(mesh, matches, grid, ground)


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


@inline
def _gather(
    matches: Floats, origins: Floats, grid: tuple[int, int], mesh: Floats, reach_px: float, noise: float, sums: Floats
) -> None:
    """Each node's normal equations, in which an edge counts only across itself, and a faint cell little."""
    rows, columns = grid
    for row in range(0, rows, 2):
        for column in range(0, columns, 2):
            r, c, node_r, node_c = MARGIN + row, MARGIN + column, row // NODE_CELLS, column // NODE_CELLS
            x, y = matches[RESIDUAL_X, r, c], matches[RESIDUAL_Y, r, c]
            xx, xy, yy = matches[XX, r, c], matches[XY, r, c], matches[YY, r, c]
            off = ((x - mesh[node_r, node_c, 0]) ** 2 + (y - mesh[node_r, node_c, 1]) ** 2) / reach_px**2
            free = origins[SEEN, r, c] * (1 - origins[ON_MOVER, r, c])
            weight = free / ((1 + off) ** 2 * (xx + yy + matches[COST, r, c] + 4 * noise))
            for index, term in enumerate((xx, xy, yy, xx * x + xy * y, xy * x + yy * y)):
                sums[node_r, node_c + 2, index] += weight * term


@inline
def _blur(values: Floats, step: int) -> None:
    """In place, which moves the values back by two steps."""
    a, b, c, d, e = _BINOMIAL
    second, third, fourth, fifth = values[step:], values[2 * step :], values[3 * step :], values[4 * step :]
    for i in range(len(fifth)):
        values[i] = a * values[i] + b * second[i] + c * third[i] + d * fourth[i] + e * fifth[i]


@inline
def _solve(sums: Floats, mesh: Floats) -> None:
    for r in range(mesh.shape[0]):
        for c in range(mesh.shape[1]):
            xx, xy, yy = sums[r, c, 0] + STIFFNESS, sums[r, c, 1], sums[r, c, 2] + STIFFNESS
            x, y, determinant = sums[r, c, 3], sums[r, c, 4], xx * yy - xy * xy
            mesh[r, c, 0], mesh[r, c, 1] = (yy * x - xy * y) / determinant, (xx * y - xy * x) / determinant


@inline
def _between_nodes(cell: int, nodes: int) -> tuple[int, int, float]:
    place = min(max((cell + 0.5) / NODE_CELLS - 0.5, 0.0), nodes - 1.0)
    return int(place), min(int(place) + 1, nodes - 1), place - int(place)


@inline
def _add_plane(mesh: Floats, matches: Floats, grid: tuple[int, int], ground: Floats) -> None:
    (rows, columns), lines = grid, np.empty((len(mesh), 2, grid[1]), np.float32)
    for column in range(columns):
        left, right, share = _between_nodes(column, mesh.shape[1])
        for node in range(len(mesh)):
            for axis in range(2):
                lines[node, axis, column] = blend(mesh[node, left, axis], mesh[node, right, axis], np.float32(share))
    for row in range(rows):
        upper, lower, share = _between_nodes(row, len(mesh))
        for axis in range(2):
            plane, shifts = matches[PLANE_X + axis, MARGIN + row, MARGIN:], ground[axis, MARGIN + row, MARGIN:]
            for c in range(columns):
                shifts[c] = plane[c] + blend(lines[upper, axis, c], lines[lower, axis, c], np.float32(share))
