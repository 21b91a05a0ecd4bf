"""The motion of specks: blobs so small that the ground round them decides their cell's flow."""

from __future__ import annotations

import math

from ...arrays import Floats
from ..compiled import inline, kernel
from ..compiled.patch import MARGIN, SIDE, Patch, mean
from ..compiled.planes import load
from ..flow.cells import CELL, GROUND_X, GROUND_Y, SEEN
from .belief import BELIEF, BELIEVED, PIXEL_NOISE, squared_error
from .blobs import Blobs
from .boxes import Record

SEARCH_PX = 10
SPECK_BELIEF = 0.23
SPECK_VOTE = 0.55  # how much better a speck must match moved than at rest
SPECK_SURE_BY = 0.3
SPECK_PARALLAX = 0.7  # of the ground's shift: a lamp on a pole or a gap in a bush may be this far off it
SPECK_LEAST_PX = 0.2


@kernel
def follow_specks(
    blobs: Blobs, colour: Floats, previous: Floats, belief: Floats, before: Floats, cells: Floats, strictness: float
) -> None:
    """Match each speck's own pixels alone, among the places where the previous frame had something."""
    for blob in blobs:
        if blob.support >= 1 or max(blob.right - blob.left, blob.bottom - blob.top) > SIDE:
            continue
        x, y = int(blob.left + blob.right - SIDE) // 2, int(blob.top + blob.bottom - SIDE) // 2
        r, c = MARGIN + (y + SIDE // 2) // CELL, MARGIN + (x + SIDE // 2) // CELL
        believed = load(belief, BELIEF, x, y)
        own = believed > BELIEVED
        if cells[SEEN, r, c] and mean(believed * own) > SPECK_BELIEF * strictness * mean(own):
            _match(blob, own, colour, previous, before, x, y, cells[GROUND_X, r, c], cells[GROUND_Y, r, c])


@inline
def _match(
    blob: Record,
    own: Patch,
    colour: Floats,
    previous: Floats,
    before: Floats,
    x: int,
    y: int,
    ground_x: float,
    ground_y: float,
) -> None:
    staying = least = mean(own * squared_error(colour, previous, x, y, x + ground_x, y + ground_y))
    shift_x, shift_y, rest_x, rest_y = ground_x * 1.0, ground_y * 1.0, round(ground_x), round(ground_y)
    for dy in range(rest_y - SEARCH_PX, rest_y + SEARCH_PX + 1):
        for dx in range(rest_x - SEARCH_PX, rest_x + SEARCH_PX + 1):
            if mean(own * (load(before, BELIEF, x + dx, y + dy) > BELIEVED)) > 0.5 * mean(own):
                for half in range(4):
                    try_x, try_y = dx + half % 2 * 0.5 - 0.25, dy + half // 2 * 0.5 - 0.25
                    cost = mean(own * squared_error(colour, previous, x, y, x + try_x, y + try_y))
                    if cost < least:
                        shift_x, shift_y, least = try_x, try_y, cost
    vote = (staying - least) / (staying + least + PIXEL_NOISE * mean(own))
    support = min((vote - SPECK_VOTE) / SPECK_SURE_BY, 1.0)
    beyond_parallax = math.hypot(shift_x - ground_x, shift_y - ground_y) - SPECK_PARALLAX * math.hypot(
        ground_x, ground_y
    )
    if support > max(blob.support, 0.0) and beyond_parallax > SPECK_LEAST_PX:
        blob.support, blob.own_x, blob.own_y = support, ground_x - shift_x, ground_y - shift_y
