"""The one shape that everything is made of: a box, cut by an ellipsoid, that may swing from two joints."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import textures
from .chance import Chance, Colour

Vector = tuple[float, float, float]
BALL, ROUNDED, BOX = 1.0, 1.32, 2.0  # the ellipsoid's size, relative to the box


class Material(NamedTuple):
    colour: Colour
    other_colour: Colour  # where the pattern is high
    pattern: int = 0
    tile_m: float = 1.0
    grain: int = 0  # a second pattern, which changes only the brightness
    grain_tile_m: float = 1.0
    grain_strength: float = 0.0
    gloss: float = 0.0
    glow: float = 0.0
    ripple_m_s: float = 0.0  # the two patterns slide over each other, as water does


class Joint(NamedTuple):
    """A hinge about the thing's y axis, or for wings its x axis. Angles are in radians."""

    at: Vector = (0.0, 0.0, 0.0)  # from the joint before
    rest: float = 0.0
    swing: float = 0.0
    phase: float = 0.0


class Solid(NamedTuple):
    middle: Vector  # from the last joint
    half: Vector
    material: Material
    roundness: float = BOX
    hip: Joint = Joint()
    knee: Joint = Joint()
    flaps: bool = False
    holes: float = 0.0  # the share that can be seen through: leaves, foam, a fence
    hole_m: float = 1.0


def _record(kind: type) -> np.dtype:
    """A named tuple's fields, as a type that kernels can read."""
    forms = {"Vector": ("f4", 3), "Colour": ("f4", 3), "float": "f4", "int": "i4", "bool": "i4"}
    names = {name: each.__forward_arg__ for name, each in kind.__annotations__.items()}
    return np.dtype([(name, forms.get(form) or _record(globals()[form])) for name, form in names.items()])


SOLID = _record(Solid)


def plain(colour: Colour, gloss: float = 0.0, glow: float = 0.0) -> Material:
    return Material(colour, colour, gloss=gloss, glow=glow)


def patterned(
    chance: Chance, colour: Colour, tile_m: float, contrast: float, kinds: range = textures.ANY, gloss: float = 0.0
) -> Material:
    other = chance.colour(0.5) if chance.happens(0.3 * contrast) else chance.shade_of(colour, contrast)
    grain = chance.choice(textures.NATURAL), tile_m * chance.scale(0.15, 1), contrast**0.5 * chance.scale(0.04, 0.5)
    return Material(colour, other, chance.choice(kinds), tile_m, *grain, gloss)
