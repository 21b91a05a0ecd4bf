"""Weighs, for each pixel, all that speaks for and against its being part of a mover."""

from __future__ import annotations

from ...arrays import Floats, Mask
from ..background.model import CHANGED, SHADED
from ..compiled import Workers, inline, kernel
from ..compiled.patch import MARGIN, SIDE, Patch, filled, larger, mean, smaller
from ..compiled.planes import (
    blend,
    clamp,
    enlarged,
    extend_edges,
    load,
    look_ahead,
    mask_above,
    new_planes,
    sample,
    store,
    tiles,
)
from ..flow.cells import CELL, ENCLOSED, GAIN, MOVING, SHIFT_X, SHIFT_Y, STATIC_X, STATIC_Y, STILL, Motion
from ..frame.frame import Frame
from .palette import Palette
from .spread import Spread

# Each clue runs from 0 to 1, and these are their weights.
FOR_DIFFERING = 0.89  # from the background
FOR_MATCHING_MOVED = 0.96  # the previous frame, better along the cell's shift than at rest
FOR_MOVING_CELL = 0.17
FOR_ENCLOSED = 0.6  # a blank cell, between two edges that move as one
FOR_INSIDE = 0.25  # a large moving region, where a plain body shows no motion of its own
AGAINST_AGREEING = 1.0  # with the background
AGAINST_MATCHING_STILL = 0.94
AGAINST_STILL_CELL = 0.65
AGAINST_ALL = 0.03
FROM_BEFORE = 0.35  # the previous frame's belief, which counts from -MOST_DOUBT to MOST_BELIEF
MOST_DOUBT = 0.39
MOST_BELIEF = 0.28
BELIEVED = 0.15

# The share by which a clue is discounted.
SHADOW_DISCOUNT = 0.72  # differing, where it could be a shadow
UNCOVERED_DISCOUNT = 0.85  # matching moved, on ground that a mover has just left
PAUSED_DISCOUNT = 0.63  # a still cell, where a mover was and still differs
INSIDE_DISCOUNT = 0.41  # agreeing, inside a moving region: the model may have learned the mover

# In a 3D scene no model lines up with the frame, and cells must do more.
DEEP_AGREEING_DISCOUNT = 0.95
DEEP_DIFFERING_DISCOUNT = 0.64
DEEP_PALETTE_DISCOUNT = 0.36
DEEP_FOR_MOVING_CELL = 0.3

PIXEL_NOISE = 9.4  # squared grey levels
PIXEL_COLOUR_WEIGHT = 2.0

BELIEF, MOVES = 0, 1  # Layers: all the evidence, smoothed; and how much better the pixel matches moving than staying.


class Belief:
    def __init__(self, height: int, width: int, workers: Workers) -> None:
        self._workers = workers
        self.planes, self.before = new_planes(2, height, width), new_planes(2, height, width)
        self._palette = Palette(height, width)
        self._spread = Spread(height, width, workers)

    def prepare(self, frame: Frame, previous: Frame) -> None:
        """The part of `weigh` that needs no other stage, and must come before it."""
        self._palette.vote(frame.pixels, previous.pixels, self.planes)

    def weigh(self, difference: Floats, frame: Frame, previous: Frame, motion: Motion) -> Mask:
        """The pixels of movers, given the frame's `difference` from the background."""
        height, width = frame.shape
        self.planes, self.before = self.before, self.planes
        clues = difference, motion.cells, self._palette.votes, self.before, frame.colour, previous.colour
        self._workers.over_rows(_weigh, tiles(height), width, *clues, motion.depth, motion.noise, self.planes)
        self._spread.apply(self.planes, frame)
        extend_edges(self.planes[:1], height, width, MARGIN)
        return mask_above(self.planes, BELIEVED, height, width)


@kernel
def _weigh(
    first: int, end: int, width: int, difference: Floats, cells: Floats, palette: Floats, before: Floats,
    colour: Floats, previous: Floats, depth: float, noise: float, belief: Floats,
) -> None:  # fmt: skip
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, width, SIDE):
            look_ahead(difference, x, y)
            look_ahead(before, x, y)
            look_ahead(belief, x, y)
            look_ahead(colour, x, y)
            r, c = _clearest_cell(cells, x, y)
            static_x, static_y = x + cells[STATIC_X, r, c], y + cells[STATIC_Y, r, c]
            remembered, changed = sample(before, BELIEF, static_x, static_y), load(difference, CHANGED, x, y)
            differs = larger(changed, 0) * (1 - SHADOW_DISCOUNT * load(difference, SHADED, x, y))
            agrees, moves = larger(0 - changed, 0), filled(0)
            still = enlarged(cells, STILL, x // CELL, y // CELL) * (
                1 - PAUSED_DISCOUNT * differs * (remembered > BELIEVED)
            )
            evidence = load(palette, 0, x, y) * (1 - DEEP_PALETTE_DISCOUNT * depth) - AGAINST_STILL_CELL * still

            if cells[MOVING, r, c] > 0:
                # The cell moves, but which of its pixels do?
                moved_x, moved_y = x + cells[SHIFT_X, r, c], y + cells[SHIFT_Y, r, c]
                staying = squared_error(colour, previous, x, y, static_x, static_y)
                going = squared_error(colour, previous, x, y, moved_x, moved_y)
                vote = (staying - going) / (staying + going + PIXEL_NOISE * noise)
                followed = sample(before, BELIEF, moved_x, moved_y)
                not_a_trail = 1 - UNCOVERED_DISCOUNT * (remembered > BELIEVED) * (followed < BELIEVED)
                moves = larger(vote, 0) * cells[MOVING, r, c] * not_a_trail
                inside = max(2 * mean(load(cells, MOVING, x // CELL - 3, y // CELL - 3)) - 1, 0.0)
                for_cell = FOR_MOVING_CELL + DEEP_FOR_MOVING_CELL * depth + FOR_INSIDE * inside * not_a_trail
                evidence += FOR_MATCHING_MOVED * moves + AGAINST_MATCHING_STILL * smaller(vote, 0)
                evidence += for_cell * enlarged(cells, MOVING, x // CELL, y // CELL)
                agrees *= 1 - INSIDE_DISCOUNT * inside
                remembered = blend(remembered, followed, clamp(1 + 3 * vote, 0, 1))

            evidence += FOR_ENCLOSED * (1 - depth) * enlarged(cells, ENCLOSED, x // CELL, y // CELL) * (1 - agrees)
            evidence += FOR_DIFFERING * (1 - DEEP_DIFFERING_DISCOUNT * depth) * differs
            evidence -= AGAINST_AGREEING * (1 - DEEP_AGREEING_DISCOUNT * depth) * agrees
            evidence += FROM_BEFORE * clamp(remembered, -MOST_DOUBT, MOST_BELIEF) - AGAINST_ALL
            store(belief, BELIEF, x, y, evidence)
            store(belief, MOVES, x, y, moves)


@inline
def _clearest_cell(cells: Floats, x: int, y: int) -> tuple[int, int]:
    """Of a tile's four cells, the one that moves most clearly."""
    best_r, best_c, highest = 0, 0, -1.0
    for cell in range(4):
        r, c = MARGIN + y // CELL + cell // 2, MARGIN + x // CELL + cell % 2
        rank = cells[MOVING, r, c] * (100 + min(cells[GAIN, r, c], 50))
        if rank > highest or cell == 0:
            best_r, best_c, highest = r, c, rank
    return best_r, best_c


@inline
def squared_error(colour: Floats, previous: Floats, x: int, y: int, from_x: float, from_y: float) -> Patch:
    total = filled(0)
    for channel in range(len(colour)):
        difference = sample(previous, channel, from_x, from_y) - load(colour, channel, x, y)
        total += difference * difference * (PIXEL_COLOUR_WEIGHT if channel else 1.0)
    return total
