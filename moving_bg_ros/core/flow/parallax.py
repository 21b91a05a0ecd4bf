"""Splits each cell's shift along and across its epipolar line.

With the camera's turn taken out, a static point can only shift along that line, one way, and by more the nearer it is.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..camera.egomotion import Egomotion, travel_direction, turn_shift
from ..camera.lens import Lens
from ..compiled import inline, kernel
from ..compiled.patch import SIDE, Patch, larger, root
from ..compiled.planes import load_pair, new_planes, picture, store, store_pair
from .cells import ALONG, CELL, LEVEL_ALONG, SHIFT_X, STATIC_X, TRAVEL_X
from .matching import tensor_at

EDGE_STIFFNESS = 0.05  # of a patch's texture: what sliding along an edge costs, so that it does not slide for ever

# Layers: the cell's ray, and how its pixel moves with that ray, in units of the focal length.
_RAY_X, _RAY_Y, _X_BY_X, _X_BY_Y, _Y_BY_X, _Y_BY_Y = range(6)


class _Camera(NamedTuple):
    optics: Floats
    focal: float
    heading: Floats
    turn: Floats
    level_ground: Floats


class Parallax:
    def __init__(self, grid: tuple[int, int]) -> None:
        self._grid, self._planes, self._optics = grid, new_planes(7, *grid), new_planes(6, *grid)
        self._lens: Lens | None = None

    def split(self, matches: Floats, origins: Floats, ground: Floats, egomotion: Egomotion) -> Floats:
        if egomotion.lens is not self._lens:
            self._lens = egomotion.lens
            picture(self._optics, *self._grid)[:] = _optics(egomotion.lens, self._grid)
        camera = _Camera(self._optics, egomotion.lens.focal, egomotion.heading, egomotion.turn, egomotion.level_ground)
        _split(matches, origins, ground, camera, *self._grid, self._planes)
        return self._planes


def _optics(lens: Lens, grid: tuple[int, int]) -> np.ndarray:
    centres = (np.indices(grid)[::-1].reshape(2, -1).T + 0.5) * CELL - 0.5
    rays = lens.rays(centres)
    ray_by_pixel = np.stack([lens.rays(centres + step) - rays for step in np.eye(2)], axis=2) * lens.focal
    pixel_by_ray = np.linalg.inv(ray_by_pixel + 1e-6 * np.eye(2))
    return np.c_[rays, pixel_by_ray.reshape(-1, 4).clip(-2, 2)].T.reshape(6, *grid)


@inline
def _in_pixels(optics: Floats, c: int, r: int, shift: tuple[Patch, Patch]) -> tuple[Patch, Patch]:
    (x_by_x, x_by_y), (y_by_x, y_by_y) = load_pair(optics, _X_BY_X, c, r), load_pair(optics, _Y_BY_X, c, r)
    return x_by_x * shift[0] + x_by_y * shift[1], y_by_x * shift[0] + y_by_y * shift[1]


@inline
def _best_on_line(xx: Patch, xy: Patch, yy: Patch, dx: Patch, dy: Patch, x: Patch, y: Patch) -> Patch:
    """Where along (dx, dy) a patch matches most as it does at (x, y)."""
    ridge = EDGE_STIFFNESS * (xx + yy) + 1e-3
    stiff_x, stiff_y = (xx + ridge) * dx + xy * dy, xy * dx + (yy + ridge) * dy
    return (stiff_x * x + stiff_y * y) / (stiff_x * dx + stiff_y * dy + 1e-9)


@kernel
def _split(
    matches: Floats, origins: Floats, ground: Floats, camera: _Camera, rows: int, columns: int, parallax: Floats
) -> None:
    optics, focal, heading, turn, level = camera
    for r in range(0, rows, SIDE):
        for c in range(0, columns, SIDE):
            (ground_x, ground_y), (shift_x, shift_y) = load_pair(ground, 0, c, r), load_pair(origins, SHIFT_X, c, r)
            x, y = load_pair(optics, _RAY_X, c, r)
            x, y = x + shift_x * (0.5 / focal), y + shift_y * (0.5 / focal)  # halfway, as the egomotion was fitted
            turn_x, turn_y = _in_pixels(optics, c, r, turn_shift(turn, x, y))
            travel_x, travel_y = _in_pixels(optics, c, r, travel_direction(heading, x, y))
            reach = root(travel_x * travel_x + travel_y * travel_y) + 1e-6
            dx, dy = travel_x / reach, travel_y / reach
            xx, xy, yy = tensor_at(matches, c, r)
            along = _best_on_line(xx, xy, yy, dx, dy, shift_x - turn_x, shift_y - turn_y)
            store_pair(parallax, STATIC_X, c, r, turn_x + larger(along, 0) * dx, turn_y + larger(along, 0) * dy)
            store_pair(parallax, ALONG, c, r, along, (ground_x - turn_x) * dx + (ground_y - turn_y) * dy)
            store_pair(parallax, TRAVEL_X, c, r, travel_x, travel_y)
            store(parallax, LEVEL_ALONG, c, r, (level[0] * x + level[1] * y + level[2]) * reach)
