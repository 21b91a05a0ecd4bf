"""Moves a tile of a model along with the ground, without blurring it."""

from __future__ import annotations

import math

from ..arrays import Floats, Matrix, Shorts
from ..camera.projection import project
from ..compiled import inline
from ..compiled.patch import MARGIN, Patch, Place, at, columns, read_stored, rows, unit
from ..flow.cells import CELL

_Cubic = tuple[float, float, float, float]


@inline
def tile_source(ground: Floats, x: int, y: int) -> tuple[float, float]:
    """Where the ground under the tile at (x, y) was in the previous frame."""
    shift_x = shift_y = 0.0
    for cell in range(4):
        r, c = MARGIN + y // CELL + cell // 2, MARGIN + x // CELL + cell % 2
        shift_x, shift_y = shift_x + ground[0, r, c], shift_y + ground[1, r, c]
    return x + shift_x / 4, y + shift_y / 4


@inline
def tile_stretch(homography: Matrix, x: int, y: int) -> tuple[Patch, Patch]:
    """How turn and zoom make each pixel's shift differ from that of its tile's middle."""
    here, right, lower = project(homography, x, y), project(homography, x + 1, y), project(homography, x, y + 1)
    dx, dy = columns() - 3.5, rows() - 3.5
    stretch_x = dx * (right[0] - here[0] - 1) + dy * (lower[0] - here[0])
    return stretch_x, dx * (right[1] - here[1]) + dy * (lower[1] - here[1] - 1)


@inline
def within_frame(x: float, y: float, height: int, width: int) -> Patch:
    across, down = abs(columns() + (x - (width - 1) / 2)), abs(rows() + (y - (height - 1) / 2))
    return (across < width / 2) * (down < height / 2)


@inline
def sharp_sample(planes: Shorts, layer: int, x: float, y: float) -> Patch:
    """Catmull-Rom interpolation. Linear interpolation, frame after frame, would soon wash the model out."""
    left, top = math.floor(x), math.floor(y)
    place = at(planes, layer, left, top)
    across, down = _weights(x - left, 1.0), _weights(y - top, unit(place))
    upper = down[0] * _along_row(place, -1, across) + down[1] * _along_row(place, 0, across)
    return upper + down[2] * _along_row(place, 1, across) + down[3] * _along_row(place, 2, across)


@inline
def _weights(t: float, total: float) -> _Cubic:
    bend = 0.5 * t * (t - 1)
    before, after = bend * (1 - t), bend * t
    ahead = t + before - 2 * after
    return total * before, total * (1 - before - ahead - after), total * ahead, total * after


@inline
def _along_row(place: Place, down: int, weights: _Cubic) -> Patch:
    left = weights[0] * read_stored(place, -1, down) + weights[1] * read_stored(place, 0, down)
    return left + weights[2] * read_stored(place, 1, down) + weights[3] * read_stored(place, 2, down)
