"""Things that may move, as lists of solids. Each also stands still somewhere, so that looks alone prove nothing."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from . import textures
from .chance import Chance
from .solids import BALL, BOX, ROUNDED, Joint, Material, Solid, Vector, patterned, plain

_TYRE = plain((0.07, 0.07, 0.07))


class Body(NamedTuple):
    solids: list[Solid]
    size: Vector  # length, width, height
    speed: float  # m/s, when it moves
    cadence: float = 0.0  # swings a second
    headlights: bool = False
    altitude: float = 0.02  # when it moves

    def scaled(self, by: float) -> Body:
        def times(vector: Vector) -> Vector:
            return vector[0] * by, vector[1] * by, vector[2] * by

        def solid(each: Solid) -> Solid:
            paint = each.material._replace(
                tile_m=each.material.tile_m * by, grain_tile_m=each.material.grain_tile_m * by
            )
            hip, knee = (joint._replace(at=times(joint.at)) for joint in (each.hip, each.knee))
            return each._replace(
                middle=times(each.middle),
                half=times(each.half),
                material=paint,
                hip=hip,
                knee=knee,
                hole_m=each.hole_m * by,
            )

        return self._replace(solids=[solid(each) for each in self.solids], size=times(self.size))


def _limb(material: Material, lower: Material, hip: Joint, length: float, radius: float, bend: float) -> list[Solid]:
    half, middle = (radius, radius, 0.29 * length), (0.0, 0.0, -length / 4)
    knee = Joint((0, 0, -length / 2), bend, abs(bend), hip.phase + 1.3)
    thinner = (0.8 * radius, 0.8 * radius, 0.28 * length)
    return [Solid(middle, half, material, ROUNDED, hip), Solid(middle, thinner, lower, ROUNDED, hip, knee)]


def _cloth(chance: Chance, vivid: float = 0.5) -> Material:
    colour = chance.shade_of((0.16, 0.13, 0.12), 0.7) if chance.happens(0.3) else chance.colour(vivid)
    return patterned(chance, colour, chance.scale(0.6, 4), chance.scale(0.15, 1.2))


def person(chance: Chance, seat_m: float = 0.0, wild: bool = False) -> Body:
    tall, wide = chance.uniform(1.3, 1.95), chance.uniform(0.85, 1.35)
    shirt, trousers, skin = _cloth(chance), _cloth(chance, 0.2), plain(chance.shade_of((0.42, 0.5, 0.66), 0.45))
    if chance.happens(0.3):  # much like a pavement
        trousers = patterned(chance, chance.shade_of((0.42, 0.44, 0.45), 0.45), chance.scale(0.6, 4), 0.25)
    hips, swing = seat_m or 0.5 * tall, chance.uniform(0.22, 0.9 if wild else 0.5)
    lean = chance.uniform(0.1, 0.8) if seat_m or wild else chance.within(0.08)
    back = Joint((0, 0, hips), lean, chance.uniform(0, 0.5) * wild, chance.angle())
    solids = [
        Solid((0, 0, 0.15 * tall), (0.13 * wide, 0.2 * wide, 0.2 * tall), shirt, ROUNDED, back),
        Solid((0.02, 0, 0.42 * tall), (0.1, 0.09, 0.12), skin, BALL, back),
        Solid((-0.02, 0, 0.44 * tall), (0.11, 0.1, 0.11), plain(chance.shade_of((0.1, 0.13, 0.17), 1)), BALL, back),
    ]
    sleeve, shin = (chance.choice((cloth, cloth, skin)) for cloth in (shirt, trousers))
    for side in -1, 1:
        hip = Joint((0, 0.1 * side, hips), -0.7 * bool(seat_m) - 0.1, swing, side * math.pi / 2)
        solids += _limb(trousers, shin, hip, 0.5 * tall, 0.085 * wide, 0.35)
        shoulder = 0.3 * tall * math.sin(lean), 0.24 * wide * side, hips + 0.3 * tall * math.cos(lean)
        rest = chance.within(2) if wild else -0.9 * bool(seat_m)
        solids += _limb(
            shirt, sleeve, Joint(shoulder, rest, swing * (not seat_m), -hip.phase), 0.38 * tall, 0.055, -0.2
        )
    if chance.happens(0.4):  # a bag, a coat or a skirt
        half = chance.uniform(0.1, 0.22), chance.uniform(0.12, 0.26), chance.uniform(0.15, 0.3)
        solids.append(Solid((chance.uniform(-0.2, 0), 0, hips + chance.within(0.3)), half, _cloth(chance), ROUNDED))
    speed = chance.scale(0.15, 5) if wild else chance.uniform(0.6, 1.8)
    return Body(solids, (0.6, 0.55, tall), speed, chance.uniform(0.6, 1.3))


def rider(chance: Chance) -> Body:
    paint, motor = _cloth(chance), chance.happens(0.5)
    solids = person(chance, seat_m=0.9).solids
    for x in -0.55, 0.6:
        solids.append(
            Solid((x, 0, 0.33), (0.33, 0.04 + 0.05 * motor, 0.33), _TYRE, BALL, holes=0.4 * (not motor), hole_m=0.05)
        )
    solids.append(Solid((0, 0, 0.6), (0.7, 0.2, 0.25) if motor else (0.55, 0.03, 0.05), paint, ROUNDED))
    solids.append(Solid((0.5, 0, 0.75), (0.05, 0.04 + 0.2 * motor, 0.35), paint, ROUNDED))
    return Body(solids, (1.8, 0.6, 1.7), chance.uniform(2, 10 if motor else 6), 0.0 if motor else 1.0, motor)


def vehicle(chance: Chance) -> Body:
    kind = chance.weighted(car=7, van=1.3, bus=0.6, lorry=0.6)
    sizes = {"car": (4.3, 1.8, 1.45), "van": (5.2, 1.95, 2.1), "bus": (10.5, 2.5, 3.1), "lorry": (8.0, 2.4, 3.2)}
    length, width, height = (each * chance.uniform(0.88, 1.12) for each in sizes[kind])
    colour = chance.choice((chance.colour(0.6), chance.near((0.9, 0.9, 0.9), 0.04), chance.shade_of((0.15,) * 3, 0.6)))
    paint = patterned(chance, colour, chance.scale(2, 12), chance.scale(0.03, 1), gloss=chance.uniform(0, 0.35))
    glass = patterned(chance, chance.shade_of((0.15, 0.13, 0.11), 0.6), 8, 0.7, gloss=chance.uniform(0.1, 0.6))
    x, y, waist, rounding = length / 2, width / 2, 0.58 * height, chance.uniform(1.3, 1.6)
    solids = [Solid((0, 0, (waist + 0.2) / 2), (x, y, (waist - 0.2) / 2), paint, rounding + 0.1)]
    cabin, at = {"car": (0.58, -0.1), "van": (0.82, -0.14), "bus": (0.99, 0.0), "lorry": (0.2, 0.76)}[kind]
    solids.append(Solid((at * x, 0, waist), (cabin * x, 0.92 * y, height - waist - 0.03), glass, rounding))
    roof = cabin * x * (0.6 if kind == "car" else 0.88)
    solids.append(Solid(((at - 0.04) * x, 0, height - 0.04), (roof, 0.8 * y, 0.04), paint, 1.6))
    for end in -1.0, 1.0:
        solids.append(Solid((at * x + end * roof * 0.8, 0, waist + 0.1), (0.07, 0.93 * y, 0.28 * height), paint))
    if kind in ("van", "lorry"):
        load = paint if kind == "van" else patterned(chance, chance.colour(), 8, chance.scale(0.1, 1))
        solids.append(Solid((-0.28 * x, 0, 0.62 * height), (0.72 * x, 0.98 * y, 0.39 * height), load, 1.65))
    solids.append(Solid((0, 0, 0.45), (x + 0.02, 0.25, 0.07), plain(chance.colour(0.1))))
    for side in -y, y:
        solids += [Solid((0.62 * end, 0.88 * side, 0.33), (0.34, 0.13, 0.34), _TYRE, 1.1) for end in (-x, x)]
        for end, lamp in (0.96 * x, (0.85, 0.95, 1.0)), (-0.96 * x, (0.1, 0.1, 0.7)):
            solids.append(Solid((end, 0.68 * side, 0.85 * waist), (0.17, 0.2, 0.11), plain(lamp, glow=1.0), ROUNDED))
    return Body(solids, (length, width, height), chance.scale(1.2, 22), headlights=True)


def animal(chance: Chance) -> Body:
    size, legs, plump = chance.scale(0.5, 2.8), chance.uniform(0.25, 0.65), chance.uniform(0.17, 0.3)
    colour = chance.shade_of((0.22, 0.3, 0.4), 0.9) if chance.happens(0.6) else chance.colour()
    fur = patterned(chance, colour, size * chance.scale(0.7, 4), chance.scale(0.2, 1), textures.NATURAL)
    back, neck = size * (legs + 0.5 * plump), size * chance.uniform(0.15, 0.55)
    nod = Joint((0.38 * size, 0, back), chance.uniform(0.2, 2.2), chance.uniform(0.03, 0.35), chance.angle())
    solids = [
        Solid((0, 0, back), (size / 2, 0.85 * plump * size, plump * size), fur, chance.uniform(1, 1.2)),
        Solid((0, 0, neck / 2), (0.5 * plump * size, 0.4 * plump * size, 0.7 * neck), fur, BALL, nod),
        Solid((0.05 * size, 0, neck), (0.17 * size, 0.09 * size, 0.11 * size), fur, BALL, nod),
    ]
    radius, swing = size * chance.uniform(0.025, 0.09), chance.uniform(0.2, 0.6)
    for x, y, phase in (1, 1, 0.0), (1, -1, 3.1), (-1, 1, 2.4), (-1, -1, 5.5):
        solids += _limb(fur, fur, Joint((0.33 * size * x, 0.1 * size * y, back), 0, swing, phase), back, radius, 0.15)
    pace = chance.scale(0.08, 3)
    return Body(solids, (1.3 * size, 0.5 * size, back + plump * size), size * pace, 0.9 * pace**0.5)


def bird(chance: Chance) -> Body:
    size, feathers, chord = chance.scale(0.4, 2.5), _cloth(chance), chance.uniform(0.07, 0.17)
    solids = [Solid((0, 0, 0.15 * size), (0.4 * size, 0.12 * size, 0.12 * size), feathers, BALL)]
    for side in -1, 1:
        wing = Joint((0, 0, 0.15 * size), 0.15 * side, 0.6 * side)
        half = chord * size, 0.42 * size, 0.03 * size
        solids.append(Solid((0, 0.4 * size * side, 0), half, feathers, BALL, wing, flaps=True))
    return Body(
        solids,
        (0.8 * size, 1.6 * size, 0.5 * size),
        chance.scale(2, 12),
        chance.choice((0.0, 1.5, 3.0)),
        altitude=chance.scale(0.5, 8),
    )


def boat(chance: Chance) -> Body:
    length = chance.scale(2, 14)
    hull = patterned(chance, chance.choice(((0.9, 0.9, 0.9), chance.colour())), length, chance.scale(0.1, 1))
    solids = [Solid((0, 0, 0.03 * length), (length / 2, 0.16 * length, 0.09 * length), hull, 1.15)]
    for _ in range(chance.randint(1, 4)):
        half = (
            length * chance.uniform(0.04, 0.2),
            length * chance.uniform(0.04, 0.11),
            length * chance.uniform(0.03, 0.12),
        )
        solids.append(Solid((chance.within(0.2 * length), 0, 0.13 * length), half, _cloth(chance), 1.5))
    sails = chance.happens(0.3)
    if sails:
        solids.append(Solid((0, 0, 0.6 * length), (0.25 * length, 0.02 * length, 0.5 * length), _cloth(chance), 1.05))
    return Body(solids, (length, 0.32 * length, length * (0.3 + 0.8 * sails)), chance.scale(1, 13))


def oddity(chance: Chance) -> Body:
    """A ball, a cart, a robot: whatever the other kinds leave out."""
    size, count = chance.scale(0.3, 3), chance.choice((1, 1, 2, 4, 7))
    solids = []
    for index in range(count):
        x, y, z = (size * (chance.uniform(0.12, 0.5) if count > 1 else 0.45) for _ in range(3))
        middle = chance.within(0.35 * size) * bool(index), chance.within(0.2 * size) * bool(index), 0.0
        joint = Joint(
            (0, 0, size * chance.uniform(0.3, 0.7) if index else z), 0, chance.choice((0, 0, 0.3, 2.0)) / count
        )
        material = patterned(chance, chance.colour(0.6), size * chance.scale(0.7, 6), chance.scale(0.03, 1.5))
        solids.append(Solid(middle, (x, y, z), material, chance.choice((BALL, ROUNDED, BOX)), joint))
    return Body(solids, (size, size, size), size * chance.scale(0.3, 6), chance.uniform(0.2, 1))


def slab(chance: Chance) -> Body:
    """Of one flat colour, as any mover is when it is far, overexposed or warm. Most are too thin to cast a shadow."""
    half = chance.uniform(0.5, 1), chance.uniform(0.4, 0.8), chance.choice((0.018, 0.018, chance.uniform(0.2, 0.6)))
    colour = chance.choice((chance.colour(), chance.shade_of((0.4, 0.44, 0.44), 0.5), (0.95, 0.95, 0.95)))
    solid = Solid((0, 0, half[2]), half, plain(colour), chance.choice((BALL, ROUNDED, BOX, BOX)))
    return Body([solid], (2 * half[0], 2 * half[1], 2 * half[2]), chance.scale(1, 16))


def silhouette(chance: Chance, body: Body) -> Body:
    paint = plain(chance.choice(((0.03,) * 3, (1.0,) * 3, chance.colour(0.1))))
    return body._replace(solids=[each._replace(material=paint) for each in body.solids])


MAKERS: dict[str, Callable[[Chance], Body]] = {
    "person": person,
    "athlete": lambda chance: person(chance, wild=True),
    "rider": rider,
    "vehicle": vehicle,
    "animal": animal,
    "bird": bird,
    "boat": boat,
    "oddity": oddity,
    "slab": slab,
}
