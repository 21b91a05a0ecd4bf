"""Scenes with names, for tests, demos and pictures: a fly-over, and others that each add one difficulty."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from . import scenery, textures, things
from .camera import Camera, Path, Size
from .chance import Chance
from .filming import LabelledFrame, Shoot, film
from .sensor import Sensor
from .solids import ROUNDED, Material, Solid, plain
from .world import Route, World

ALTITUDE_M = 57.6  # The view is then 64 m wide.
_LANES = ((-5.1, -7.5), (-1.7, -10.0), (1.7, 13.5), (5.1, 10.5))  # y, speed
_PAINTS = ((0.05, 0.05, 0.5), (0.9, 0.9, 0.9), (0.45, 0.12, 0.03), (0.1, 0.75, 0.9))


def _from_above(
    size: Size, place: Path, spin: Callable[[float], float] = lambda t: 0.0, zoom_rate: float = 0.0
) -> Camera:
    def target(t: float) -> np.ndarray:
        return place(t) * (1, 1, 0) + (0.0, 0.5, 0.0)

    return Camera(place, target, size, 0.9 * size[0], lambda t: np.array([0, 0, spin(t)]), zoom_rate=zoom_rate)


def _flying(size: Size) -> Camera:
    def place(t: float) -> np.ndarray:
        return np.array([4.5 * t, 2.5 * math.sin(0.6 * t), ALTITUDE_M * (1 - 0.07 * math.sin(0.7 * t))])

    return _from_above(size, place, lambda t: 0.14 * math.sin(0.5 * t) - 0.1)


def hovering(size: Size, drift_m: float, zoom_rate: float = 0.0) -> Camera:
    def place(t: float) -> np.ndarray:
        return np.array([drift_m * math.sin(1.1 * t), 0.7 * drift_m * math.sin(0.7 * t), ALTITUDE_M])

    return _from_above(size, place, zoom_rate=zoom_rate)


def town(seed: int = 0, houses: bool = False) -> World:
    """Fields beside a road that runs along x. Without houses and trees it is flat."""
    chance, world = Chance(seed), World()
    grass = Material((0.2, 0.42, 0.3), (0.4, 0.55, 0.55), textures.LEAVES[seed], 90, textures.NOISE[1], 30, 0.3)
    asphalt = Material((0.38, 0.38, 0.38), (0.44, 0.44, 0.44), textures.NOISE[2], 40, textures.NOISE[3], 15, 0.12)
    world.add([Solid((0, 0, -1), (3000, 3000, 1), grass)], Route())
    dashes = [
        Solid((x, y, 0), (1.2, 0.12, 0.019), plain((0.85,) * 3)) for x in range(-60, 120, 7) for y in (-3.4, 0, 3.4)
    ]
    world.add([Solid((0, 0, 0), (900, 7.2, 0.017), asphalt), *dashes], Route())
    for x, side in itertools.product(range(-42, 100, 14), (-1, 1)):
        world.add(scenery.patch(chance, 4), Route(x, side * chance.uniform(12, 28), heading=chance.angle()))
        if houses:
            tall = scenery.house(chance, 9, 8) if chance.happens(0.6) else scenery.tree(chance)
            world.add(tall, Route(x, side * chance.uniform(19, 24)))
    return world


def add_car(world: World, route: Route) -> None:
    number = len(world.things)
    body = next(body for seed in itertools.count(50 * number) if (body := things.vehicle(Chance(seed))).size[0] < 4.9)
    paint = body.solids[0].material
    repainted = plain(_PAINTS[number % len(_PAINTS)])
    solids = [each._replace(material=repainted) if each.material == paint else each for each in body.solids]
    world.add_body(body._replace(solids=solids), route)


def _with_cars(world: World, *routes: Route) -> World:
    for route in routes:
        add_car(world, route)
    return world


def _traffic(world: World) -> World:
    places = itertools.product(enumerate(_LANES), range(-3, 5))
    routes = (Route(13 * lane - 22 + 41 * car, y, 0.02, math.pi * (v < 0), abs(v)) for (lane, (y, v)), car in places)
    return _with_cars(world, *routes)


def _crowd(across: int, down: int) -> World:
    world, chance = town(), Chance(0)
    for number, (column, row) in enumerate(itertools.product(range(across), range(down))):
        cart = Solid((0, 0, 0.5), (0.9, 0.6, 0.5), plain(_PAINTS[number % len(_PAINTS)]), ROUNDED)
        route = Route(
            58 * ((column + 0.5) / across - 0.5),
            44 * ((row + 0.5) / down - 0.5),
            0,
            chance.angle(),
            3.2,
            4 * chance.sign(),
        )
        world.add_body(things.Body([cart], (1.8, 1.2, 1.0), route.speed), route)
    return world


def _calm_water() -> World:
    world = World()
    water = Material((0.42, 0.34, 0.2), (0.45, 0.37, 0.22), textures.NOISE[0], 200, textures.NOISE[1], 90, 0.01)
    world.add([Solid((0, 0, -1), (3000, 3000, 1), water)], Route())
    return _with_cars(world, Route(-6, 0, speed=10))


def street(size: Size, seed: int = 0) -> Shoot:
    chance, world = Chance(1 + seed), town(seed % 4)
    for x, side in itertools.product(range(0, 130, 13), (-1, 1)):
        world.add(scenery.house(chance, 12, 8), Route(x, 15 * side))
        world.add(scenery.pole(chance), Route(x + 5, 7.6 * side))
        add_car(world, Route(x + 2 * side, 5.8 * side))
    add_car(world, Route(13, -1.7, speed=9))

    def eye(t: float) -> np.ndarray:
        return np.array([8 * t, -1.2, 1.5])

    return Shoot(world, Camera(eye, lambda t: eye(t) + (18, 0, -0.5), size, 0.9 * size[0]))


def _fly_over(size: Size) -> Shoot:
    return Shoot(_traffic(town()), _flying(size))


def _flying_over(*routes: Route) -> Callable[[Size], Shoot]:
    return lambda size: Shoot(_with_cars(town(), *routes), _flying(size))


SCENES: dict[str, Callable[[Size], Shoot]] = {
    "fly_over": _fly_over,
    "parallax": lambda size: Shoot(_traffic(town(houses=True)), _flying(size), seed=2, weather="sunny"),
    "exposure_step": lambda size: replace(_fly_over(size), sensor=Sensor(jump=(1.0, 1.35))),
    "cloud_shadow": lambda size: replace(_fly_over(size), weather="cloudy"),
    "grey": lambda size: replace(_fly_over(size), sensor=Sensor(grey=True)),
    "another_town": lambda size: Shoot(_traffic(town(3)), _flying(size)),
    "slow_mover": _flying_over(Route(4, 1.7, speed=1.5)),  # a quarter of a working pixel a frame
    "stop_and_go": _flying_over(Route(-8, 1.7, speed=10, stop_s=0.85, start_s=1.85)),
    "crossing": _flying_over(Route(-6, 1.1, speed=10), Route(21, -0.6, heading=math.pi, speed=8)),
    "still_camera": lambda size: Shoot(_traffic(town()), hovering(size, 0.0)),
    "slow_zoom": lambda size: Shoot(_traffic(town()), hovering(size, 0.3, zoom_rate=0.06)),
    "low_texture": lambda size: Shoot(_calm_water(), _flying(size)),
    "crowd": lambda size: Shoot(_crowd(10, 10), hovering(size, 1.2)),
    "throng": lambda size: Shoot(_crowd(17, 13), hovering(size, 1.2)),
    "street": street,
}


def scene(name: str, frames: int, size: Size = (640, 480), fps: float = 30) -> list[LabelledFrame]:
    return film(SCENES[name](size), frames, fps)
