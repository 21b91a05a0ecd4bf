"""Ways in which a drone is flown, 100 m above a village with traffic."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np

from . import scenery
from .camera import Camera, Size, wobble
from .chance import Chance
from .scenes import add_car, town
from .world import Route, World

HEIGHT_M = 100.0
Course = Callable[[float], tuple[float, float, float, float]]  # x, y, and the camera's heading and pitch in degrees


def _eased(t: float, start_s: float, end_s: float) -> float:
    """From 0 to 1 between those times."""
    return 0.5 - 0.5 * math.cos(math.pi * min(max((t - start_s) / (end_s - start_s), 0), 1))


COURSES: dict[str, Course] = {
    "straight, looking down": lambda t: (7 * t - 60, 3 * t - 30, 67, -89.9),
    "straight, looking 60 degrees down": lambda t: (9 * t - 130, 0, 90, -60),
    "sideways, looking 45 degrees down": lambda t: (7 * t - 70, -110, 5, -45),
    "round a corner": lambda t: (-50 * math.cos(t / 6), 50 * math.sin(t / 6) - 30, math.degrees(t / 6), -70),
    "orbit": lambda t: (-100 * math.sin(t / 14), -100 * math.cos(t / 14), math.degrees(t / 14), -45),
    "arrives, hovers and pans": lambda t: (
        60 * _eased(t, -2, 9) - 120, -40, 80 - 50 * _eased(t, 11, 16), -50 - 25 * _eased(t, 14, 19)
    ),
}  # fmt: skip


def flown(course: Course, size: Size, focal: float = 0.7, height_m: float = HEIGHT_M) -> Camera:
    """`focal` is in widths of the picture. Wind moves the drone a little, and its gimbal takes out nearly all."""
    gusts = wobble(Chance(1), 0.3)

    def eye(t: float) -> np.ndarray:
        return np.array([*course(t)[:2], height_m]) + gusts(t)

    def target(t: float) -> np.ndarray:
        heading, pitch = np.radians(course(t)[2:])
        ahead = math.sin(heading) * math.cos(pitch), math.cos(heading) * math.cos(pitch), math.sin(pitch)
        return eye(t) + height_m * np.array(ahead)

    return Camera(eye, target, size, focal * size[0], wobble(Chance(2), 0.002))


def village() -> World:
    chance, world = Chance(3), town()
    for x, y in itertools.product(range(-180, 181, 30), [*range(-165, 0, 30), *range(15, 166, 30)]):
        place = Route(x + chance.uniform(-4, 4), y + chance.uniform(-2, 2), heading=chance.angle())
        kind = chance.weighted(house=2, tree=2, patch=3)
        world.add(scenery.patch(chance, 6) if kind == "patch" else getattr(scenery, kind)(chance), place)
    for y, x in itertools.product(range(-90, 91, 30), range(-200, 101, 75)):
        way = 1 if y % 60 else -1
        add_car(world, Route(way * (x + chance.uniform(0, 40)), y, 0.02, math.pi * (way < 0), chance.uniform(6, 11)))
    return world
