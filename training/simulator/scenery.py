"""Things that never travel, as lists of solids."""

from __future__ import annotations

from collections.abc import Callable

from . import textures
from .chance import Chance
from .solids import BALL, BOX, ROUNDED, Joint, Solid, patterned, plain


def tree(chance: Chance) -> list[Solid]:
    height, bush = chance.scale(2.5, 14), chance.happens(0.3)
    crown, trunk = height * chance.uniform(0.15, 0.35), chance.scale(0.07, 0.4)
    green = chance.shade_of(chance.near((0.14, 0.32, 0.24), 0.1), 0.6)
    leaves = patterned(chance, green, chance.scale(2, 12), chance.uniform(0.7, 1.4), textures.NATURAL)
    bark = patterned(chance, chance.shade_of((0.2, 0.26, 0.32), 0.7), 2, 0.7, textures.NATURAL)
    solids = [] if bush else [Solid((0, 0, 0.35 * height), (trunk, trunk, 0.4 * height), bark, ROUNDED)]
    wind = chance.choice((0, 0, 0.004, 0.012))
    for _ in range(chance.randint(2, 5)):
        middle = (
            chance.within(0.7 * crown),
            chance.within(0.7 * crown),
            0.3 * crown if bush else height * chance.uniform(0.55, 0.9),
        )
        radius, sway = crown * chance.uniform(0.5, 0.9), Joint(swing=wind, phase=chance.angle())
        holes = chance.uniform(0.15, 0.75)
        solids.append(Solid(middle, (radius,) * 3, leaves, BALL, sway, holes=holes, hole_m=chance.scale(0.06, 0.4)))
    return solids


def house(chance: Chance, length: float = 0.0, depth: float = 0.0) -> list[Solid]:
    x, y, z = (length or chance.uniform(5, 20)) / 2, (depth or chance.uniform(5, 14)) / 2, chance.scale(1.5, 14)
    kinds = chance.choice((textures.GRIDS, textures.GRIDS, textures.ANY))
    wall = patterned(chance, chance.colour(0.2), chance.scale(4, 30), chance.uniform(0.3, 1.6), kinds)
    roof = patterned(chance, chance.colour(), chance.scale(5, 30), chance.uniform(0.2, 1))
    solids = [Solid((0, 0, z), (x, y, z), wall), Solid((0, 0, 2 * z), (x + 0.3, y + 0.3, 0.15), roof)]
    for _ in range(chance.randint(1, 5)):  # shop windows, doors, signs and balconies
        half = chance.uniform(0.4, 0.5 * x), y + chance.choice((0.03, 0.03, 0.6)), chance.uniform(0.3, 1.3)
        trim = patterned(chance, chance.colour(), chance.scale(2, 8), 1.2, gloss=chance.choice((0, 0.3, 0.7)))
        solids.append(Solid((chance.within(0.6 * x), 0, chance.scale(1, 2 * z)), half, trim))
    return solids


def pole(chance: Chance) -> list[Solid]:
    height, radius = chance.scale(0.8, 11), chance.scale(0.035, 0.14)
    solids = [Solid((0, 0, height / 2), (radius, radius, height / 2), plain(chance.colour(0.15)))]
    if height > 2:
        half = chance.choice(((0.03, 0.35, 0.35), (0.15, 0.15, 0.45), (0.1, 1.2, 0.08), (0.05, 1.2, 0.7)))
        sign = patterned(chance, chance.colour(0.7), 2, 1.2, textures.SIGNS)._replace(glow=chance.choice((0, 1)))
        solids.append(Solid((0.1, 0, height), half, sign, chance.choice((BALL, BOX))))
    return solids


def fence(chance: Chance) -> list[Solid]:
    half, height = chance.scale(1.5, 12), chance.uniform(0.5, 2.4)
    material = patterned(chance, chance.colour(), chance.scale(2, 10), chance.uniform(0.2, 1.3))
    if chance.happens(0.5):
        return [
            Solid((0, 0, height / 2), (half, 0.1, height / 2), material, holes=chance.choice((0, 0, 0.6)), hole_m=0.08)
        ]
    posts = chance.randint(4, 14)
    solids = [
        Solid((half * (2 * n / posts - 1), 0, height / 2), (0.04, 0.04, height / 2), material) for n in range(posts)
    ]
    return solids + [Solid((0, 0, share * height), (half, 0.03, 0.05), material) for share in (0.5, 0.95)]


def heap(chance: Chance, size: float = 0.0) -> list[Solid]:
    """Rocks, crates, ramps, or what stands on a desk."""
    size, rounding = size or chance.scale(0.3, 4), chance.choice((BALL, ROUNDED, BOX, BOX))
    solids = []
    for _ in range(chance.randint(1, 5)):
        x, y, z = (size * chance.scale(0.06, 0.6) for _ in range(3))
        gloss = chance.choice((0, 0, 0, 0.4))
        material = patterned(chance, chance.colour(), size * chance.scale(0.7, 6), chance.scale(0.1, 1.6), gloss=gloss)
        tilt = Joint(
            (chance.within(size / 2), chance.within(size / 2), size * chance.uniform(0, 0.6)),
            chance.choice((0, chance.angle())),
        )
        solids.append(Solid((0, 0, 0), (x, y, z), material, rounding, tilt))
    return solids


def table(chance: Chance) -> list[Solid]:
    x, y, height = chance.uniform(0.3, 1.2), chance.uniform(0.3, 0.7), chance.uniform(0.3, 1.8)
    wood, slats = patterned(chance, chance.colour(), chance.scale(1, 5), chance.scale(0.1, 1)), chance.choice((1, 1, 5))
    legs = [Solid((a, b, height / 2), (0.03, 0.03, height / 2), wood) for a in (-x, x) for b in (-y, y)]
    half = x, y / slats * (1 if slats == 1 else 0.7), 0.025
    return legs + [Solid((0, y * ((2 * n + 1) / slats - 1), height), half, wood) for n in range(slats)]


def patch(chance: Chance, size: float) -> list[Solid]:
    """Something flat on the ground: a field, a path, a stain or a painted line."""
    half = size * chance.scale(0.3, 4), size * chance.scale(0.01, 0.7), chance.uniform(0.002, 0.015)
    material = patterned(
        chance, chance.near(chance.colour(0.1), 0.1), size * chance.scale(0.4, 4), chance.scale(0.1, 0.8)
    )
    return [Solid((0, 0, 0), half, material, chance.choice((1.2, BOX, BOX)))]


def mound(chance: Chance, size: float) -> list[Solid]:
    """A shrub, a boulder or a hillock, with fine detail."""
    radius, colour = (
        size * chance.scale(0.08, 0.7),
        chance.choice((chance.near((0.14, 0.28, 0.22), 0.1), chance.colour(0.2))),
    )
    material = patterned(chance, colour, size * chance.scale(0.7, 4), chance.uniform(0.4, 1.4), textures.NATURAL)
    material = material._replace(grain_strength=chance.uniform(0.2, 0.9))
    solids = []
    for _ in range(chance.randint(1, 4)):
        half = radius * chance.uniform(0.5, 1.2), radius * chance.uniform(0.5, 1.2), radius * chance.uniform(0.25, 1)
        solids.append(Solid((chance.within(radius), chance.within(radius), 0), half, material, BALL))
    return solids


MAKERS: dict[str, Callable[[Chance], list[Solid]]] = {
    each.__name__: each for each in (tree, house, pole, fence, heap, table)
}
