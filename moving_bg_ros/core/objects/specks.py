"""Movers too small for the judge's cells: dots that travel steadily over the ground.

One frame cannot tell such a dot from noise or a glint, so each is followed before it counts.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..compiled import inline, kernel
from ..compiled.patch import MARGIN, SIDE
from ..compiled.planes import look_ahead
from ..flow.cells import CELL, GROUND_ALONG, ON_MOVER, SEEN, TRAVEL_X, TRAVEL_Y, Flow
from ..judge.measurements import Measurements
from .dots import RING_PX, Dot, Picture, centroid, changed_around, company, dot_near, line_beneath, new_dot, pixel

MOST_SPECKS = 1000
FIRST_REACH_PX = 3  # how far a dot is looked for while its velocity is unknown
SLOWEST_PX = 0.15  # a frame; most dots are static, and are soon dropped
MEMORY_STEPS = 12
STEPS_A_MISS, MOST_MISSES = 3, 3

# What a speck must show. Simulated clips chose these.
FEWEST_STEPS, LEAST_WAY_PX, MOST_JITTER_PX = 3, 1.5, 0.5
LEAST_IMAGE_SPEED = 0.3  # of its own: what stays put in the picture is on the lens
DEEPEST, NEAREST = -0.3, 1.0  # A static thing's parallax exceeds the ground's by between these shares of that,
PARALLAXES = 2.0  # and it strays from there by up to this many times as far as the static corners do.
MOST_CHANGED_AROUND = 0.1  # More is a near bush, or waves.
MOST_COMPANY = 0.35  # A line thinner than a pixel breaks into a row of dots, which crawl along it.
MOST_LINE = 0.8  # On a short one, such as a lane's dash, a single dot does.

SPECK = np.dtype(
    [
        *((name, float) for name in ("x", "y", "area")),
        *((name, np.int64) for name in ("steps", "misses")),
        # The rest are means over its last steps.
        *((name, float) for name in ("own_x", "own_y")),  # over the ground
        *((name, float) for name in ("ground_x", "ground_y")),
        *((name, float) for name in ("parallax_x", "parallax_y")),  # the part of that which is not the camera's turn
        *((name, float) for name in ("contrast", "changed", "changed_around", "ahead", "behind", "line")),
        ("jitter", float),  # the square of how far it was from where it was expected
    ]
)
Specks = np.ndarray
Speck = Any  # one of those


class _View(NamedTuple):
    picture: Picture
    flow: Flow
    height: int
    width: int
    parallax_px: float


class SpeckTracker:
    def __init__(self) -> None:
        self._specks, self._count = np.zeros(MOST_SPECKS, SPECK), 0
        self._travelling = np.zeros(MOST_SPECKS, SPECK)

    def update(self, measured: Measurements, is_flat: bool) -> Specks:
        """Those that travel. None begins unless the scene `is_flat`: among near things, any dot may be static."""
        picture = Picture(measured.frame.colour, *measured.difference, measured.motion.noise)
        view = _View(picture, measured.flow, *measured.frame.shape, measured.egomotion.parallax_px)
        self._count, travelling = _follow(view, is_flat, self._specks, self._count, self._travelling)
        return self._travelling[:travelling]


@kernel
def _follow(view: _View, may_begin: bool, specks: Specks, count: int, travelling: Specks) -> tuple[int, int]:
    """Returns how many there are now of each."""
    taken, alive, sure = np.zeros((view.height // RING_PX + 2, view.width // RING_PX + 2), np.bool_), 0, 0
    for speck in specks[:count]:
        if _advance(view, speck) and _take(taken, speck.x, speck.y):
            if _travels(speck, view.parallax_px):
                travelling[sure], sure = speck, sure + 1
            specks[alive], alive = speck, alive + 1
    for top in range(0, view.height if may_begin else 0, SIDE):
        for left in range(0, view.width, SIDE):
            look_ahead(view.picture.changed, 1, left, top)
            look_ahead(view.picture.colour, 1, left, top)
            look_ahead(view.picture.expected, 1, left, top)
            dot = new_dot(view.picture, left, top)
            if alive < len(specks) and _is_seen(view, dot.x, dot.y):
                speck, r, c = specks[alive], MARGIN + dot.y // CELL, MARGIN + dot.x // CELL
                speck.x, speck.y, speck.area = centroid(view.picture, dot)
                speck.contrast, speck.steps, speck.misses, speck.own_x, speck.own_y = dot.contrast, 0, 0, 0.0, 0.0
                alive += not view.flow.origins[ON_MOVER, r, c] and _take(taken, speck.x, speck.y)
    return alive, sure


@inline
def _take(taken: np.ndarray, x: float, y: float) -> bool:
    """Claims the place, unless an older speck is about there."""
    row, column = int(y / RING_PX), int(x / RING_PX)
    if taken[int(y / RING_PX + 0.5), int(x / RING_PX + 0.5)]:
        return False
    taken[row, column] = taken[row, column + 1] = taken[row + 1, column] = taken[row + 1, column + 1] = True
    return True


@inline
def _is_seen(view: _View, x: float, y: float) -> bool:
    inside = RING_PX <= x < view.width - RING_PX and RING_PX <= y < view.height - RING_PX
    return inside and view.flow.origins[SEEN, MARGIN + int(y) // CELL, MARGIN + int(x) // CELL] > 0


@inline
def _advance(view: _View, speck: Speck) -> bool:
    """Returns whether it is still to be followed."""
    picture, (_, _, ground, parallax, _) = view.picture, view.flow
    r, c = MARGIN + int(speck.y) // CELL, MARGIN + int(speck.x) // CELL
    x, y = speck.x - ground[0, r, c] + speck.own_x, speck.y - ground[1, r, c] + speck.own_y
    if not _is_seen(view, x, y):
        return False
    expected = Dot(int(x + 0.5), int(y + 0.5), speck.contrast)
    dot = dot_near(picture, expected, 1 if speck.steps else FIRST_REACH_PX)
    if not _is_seen(view, dot.x, dot.y):
        speck.x, speck.y, speck.misses = x, y, speck.misses + 1
        return speck.misses <= min(speck.steps // STEPS_A_MISS, MOST_MISSES)

    speck.x, speck.y, area = centroid(picture, dot)
    speck.steps, speck.misses = speck.steps + 1, 0
    rate, off_x, off_y = 1 / min(speck.steps, MEMORY_STEPS), speck.x - x, speck.y - y
    speck.own_x, speck.own_y = speck.own_x + rate * off_x, speck.own_y + rate * off_y
    speck.jitter += (off_x**2 + off_y**2 - speck.jitter) / min(max(speck.steps - 1, 1), MEMORY_STEPS)
    speck.ground_x += rate * (-ground[0, r, c] - speck.ground_x)
    speck.ground_y += rate * (-ground[1, r, c] - speck.ground_y)
    travel_x, travel_y = parallax[TRAVEL_X, r, c], parallax[TRAVEL_Y, r, c]
    along = parallax[GROUND_ALONG, r, c] / (math.sqrt(travel_x**2 + travel_y**2) + 1e-6)
    speck.parallax_x += rate * (-along * travel_x - speck.parallax_x)
    speck.parallax_y += rate * (-along * travel_y - speck.parallax_y)
    speed = math.sqrt(speck.own_x**2 + speck.own_y**2)
    if speed > SLOWEST_PX:
        _note_looks(picture, dot, area, speed, speck)
    return speed > SLOWEST_PX


@inline
def _note_looks(picture: Picture, dot: Dot, area: float, speed: float, speck: Speck) -> None:
    rate = 1 / min(speck.steps, MEMORY_STEPS)
    along_x, along_y = speck.own_x / speed, speck.own_y / speed
    ahead, behind = company(picture, dot, along_x, along_y)
    speck.line += rate * (line_beneath(picture, dot, along_x, along_y) - speck.line)
    speck.area += rate * (area - speck.area)
    speck.ahead += rate * (ahead - speck.ahead)
    speck.behind += rate * (behind - speck.behind)
    speck.contrast += rate * (dot.contrast - speck.contrast)
    speck.changed += rate * (pixel(picture.changed, dot.x, dot.y) - speck.changed)
    speck.changed_around += rate * (changed_around(picture, dot) - speck.changed_around)


@inline
def _travels(speck: Speck, parallax_px: float) -> bool:
    alone = speck.changed_around < MOST_CHANGED_AROUND and min(speck.ahead, speck.behind) < MOST_COMPANY
    steady = not speck.misses and speck.steps >= FEWEST_STEPS and speck.jitter <= MOST_JITTER_PX**2
    if not (steady and alone and speck.line < MOST_LINE):
        return False
    x, y, along_x, along_y = speck.own_x, speck.own_y, speck.parallax_x, speck.parallax_y
    nearer = min(max((x * along_x + y * along_y) / (along_x**2 + along_y**2 + 1e-9), DEEPEST), NEAREST)
    return (
        math.hypot(x, y) * min(speck.steps, MEMORY_STEPS) > LEAST_WAY_PX
        and math.hypot(x + speck.ground_x, y + speck.ground_y) > LEAST_IMAGE_SPEED * math.hypot(x, y)
        and math.hypot(x - nearer * along_x, y - nearer * along_y) > PARALLAXES * parallax_px
    )
