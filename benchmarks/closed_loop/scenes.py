"""The robot, and the seeded scenes that it drives through."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from training.simulator import things
from training.simulator.camera import Camera, wobble
from training.simulator.chance import Chance
from training.simulator.filming import Shoot
from training.simulator.places import LANE_M, Builder
from training.simulator.sensor import Sensor
from training.simulator.world import BRAKING_S, NEVER, Route

SIZE, FPS = (424, 240), 15  # a RealSense's smallest
ROBOT_RADIUS_M, WALKER_RADIUS_M = 0.25, 0.25
ACCELERATION = 2.5  # m/s², as Nav2's velocity smoother has it
WARM_UP_S = 1.0  # The robot rolls for this long before anything counts.
WALKERS = ("crosses", "comes head on", "stops")
_DIM = Sensor(noise=4.0, gain=0.3, blur_px=0.7, exposure_s=0.03, hunting=0.03)
_SECONDS = {"crosses": 5.5, "comes head on": 7.0, "stops": 9.0, "": 6.0}


class Case(NamedTuple):
    seed: int
    walker: str  # one of WALKERS, or empty
    is_dim: bool
    has_depth: bool
    is_outdoors: bool

    def __str__(self) -> str:
        place = "pavement" if self.is_outdoors else "corridor"
        return f"seed {self.seed} ({self.walker or 'empty'}, {self.conditions}, {place})"

    @property
    def conditions(self) -> str:
        return f"{'dim' if self.is_dim else 'good'} light, {'depth' if self.has_depth else 'no depth'}"


def cases(runs: int, first_seed: int) -> list[Case]:
    """Every kind in turn, and then one empty corridor for every five runs."""
    both = False, True
    busy = itertools.cycle(itertools.product(both, both, both, WALKERS))
    empty = itertools.cycle(itertools.product([False], both, both, [""]))
    kinds = [*itertools.islice(busy, runs), *itertools.islice(empty, math.ceil(runs / 5))]
    return [Case(seed, *reversed(kind)) for seed, kind in enumerate(kinds, first_seed)]


@dataclass
class Robot:
    """It drives along x. Until it is told otherwise, it keeps its speed."""

    y: float
    cruise: float  # m/s
    speed: float
    x: float = 0.0
    t: float = 0.0

    def place(self, t: float) -> np.ndarray:
        return np.array([self.x + self.speed * (t - self.t), self.y, 0.0])

    def drive(self, command: float, step_s: float) -> None:
        speed = self.speed + float(np.clip(command - self.speed, -ACCELERATION * step_s, ACCELERATION * step_s))
        self.x, self.t, self.speed = self.x + (self.speed + speed) / 2 * step_s, self.t + step_s, speed


class Scene(NamedTuple):
    shoot: Shoot  # The walker, if there is one, is the last thing in its world.
    robot: Robot
    believed: Camera  # where tf says that the camera is
    frames: int


def scene(case: Case) -> Scene:
    chance, seconds = Chance(case.seed), _SECONDS[case.walker]
    half_width_m = chance.uniform(2.5, 3.5) if case.walker == "crosses" else chance.uniform(1.3, 2.5)
    cruise = chance.uniform(0.5, 1.0)
    robot = Robot(1.7 * LANE_M + 1.2 if case.is_outdoors else chance.within(0.3), cruise, cruise)
    camera, believed = _cameras(chance, robot)
    builder = Builder(chance, camera, seconds, busy=0.0)
    if case.is_outdoors:
        builder.street(1, 0.02, (0, robot.y))
    else:
        builder.corridor(half_width_m)
    world = builder.finished()
    if case.walker:
        body = things.person(chance)
        route = _route(chance, case.walker, body.speed, robot)
        world.add_body(body, route._replace(bounce_m=0.02 * body.size[2], cadence=body.cadence, phase=chance.angle()))
    weather = "sunny" if case.is_outdoors and not case.is_dim and chance.happens(0.6) else "overcast"
    sensor = _DIM if case.is_dim else Sensor(exposure_s=0.008, hunting=0.03)
    return Scene(Shoot(world, camera, case.seed, weather, sensor), robot, believed, round(seconds * FPS))


def _cameras(chance: Chance, robot: Robot) -> tuple[Camera, Camera]:
    """Odometry knows neither the bumps nor the mounting's error."""
    lift, focal = np.array([0, 0, chance.uniform(0.4, 1.2)]), SIZE[0] * chance.uniform(0.53, 0.73)  # 87 to 69 degrees
    pitch, error, bumps = chance.uniform(-0.15, 0.03), chance.within(math.radians(0.5)), wobble(chance, 0.003, 0.002)

    def eye(t: float) -> np.ndarray:
        return robot.place(t) + lift

    def camera(pitch: float) -> Camera:
        return Camera(eye, lambda t: eye(t) + 12 * np.array([math.cos(pitch), 0, math.sin(pitch)]), SIZE, focal)

    real = camera(pitch + error)
    real.shake = lambda t: bumps(t) * robot.speed / robot.cruise
    return real, camera(pitch)


def _route(chance: Chance, walker: str, speed: float, robot: Robot) -> Route:
    """Each is timed for a robot that does not slow down."""
    if walker == "comes head on":
        meet_s = chance.uniform(3, 4.5)
        return Route((robot.cruise + speed) * meet_s, robot.y + chance.within(0.7), 0.02, math.pi, speed)
    if walker == "crosses":
        arrive_s, ahead_m = chance.uniform(2.5, 3.5), chance.uniform(0.6, 2.0)
        heading, stop_s = chance.sign() * chance.uniform(1.4, 2.2), NEVER
    else:
        arrive_s, ahead_m = chance.uniform(2.2, 3.2), chance.uniform(1.2, 3.0)
        heading, stop_s = math.pi + chance.within(0.45), arrive_s - BRAKING_S / 2
    x, y = robot.cruise * arrive_s + ahead_m, robot.y + chance.within(0.3)
    way_m = speed * arrive_s
    return Route(x - way_m * math.cos(heading), y - way_m * math.sin(heading), 0.02, heading, speed, stop_s=stop_s)
