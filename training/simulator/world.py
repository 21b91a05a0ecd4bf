"""A world: its things, the routes that they take, and where every solid is at a given time."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from moving_bg_ros.core.arrays import Floats
from moving_bg_ros.core.compiled import inline, kernel

from .solids import SOLID, Solid
from .things import Body

BRAKING_S = 0.3
NEVER = 1e6


class Route(NamedTuple):
    """An arc at a steady speed, with one stop. The fields may also be arrays, for many routes at once."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    heading: float = 0.0
    speed: float = 0.0
    turn_rate: float = 0.0  # radians a second
    stop_s: float = NEVER
    start_s: float = NEVER
    climb_rate: float = 0.0
    bounce_m: float = 0.0
    cadence: float = 0.0  # of limbs, branches and the bounce
    phase: float = 0.0
    born_s: float = -NEVER  # Foam and dust appear then, and swell.

    def travelled_s(self, t: float) -> np.ndarray:
        """For how long it has been under way since time 0."""

        def stood_s(until: float) -> np.ndarray:
            return _eased(until - np.asarray(self.stop_s)) - _eased(until - np.asarray(self.start_s))

        return t - stood_s(t) + stood_s(0.0)

    def state(self, t: float) -> np.ndarray:
        """x, y, z, heading, the phase of its gait, and its scale."""
        s = self.travelled_s(t)
        turned, gait = self.turn_rate * s, self.phase + 2 * np.pi * self.cadence * s
        chord, course = self.speed * s * np.sinc(turned / (2 * np.pi)), self.heading + turned / 2
        z = self.z + self.climb_rate * s + self.bounce_m * np.sin(gait) ** 2
        age_s = np.maximum(t - np.asarray(self.born_s), 0)
        scale = np.where(age_s > NEVER / 2, 1.0, np.sqrt(age_s))
        place = self.x + chord * np.cos(course), self.y + chord * np.sin(course), z
        return np.array([*place, self.heading + turned, gait, scale])

    def place(self, t: float) -> np.ndarray:
        return self.state(t)[:3]


def _eased(t: np.ndarray) -> np.ndarray:
    """max(t, 0), with the corner rounded."""
    return np.clip(t, 0, BRAKING_S) ** 2 / (2 * BRAKING_S) + np.maximum(t - BRAKING_S, 0)


class Thing(NamedTuple):
    solids: list[Solid]
    route: Route
    body: Body | None = None  # None for all that is never a mover


@dataclass
class World:
    things: list[Thing] = field(default_factory=list)  # The first is the ground.
    mirror: float = 0.0  # how much the ground reflects

    def add(self, solids: list[Solid], route: Route) -> None:
        self.things.append(Thing(solids, route))

    def add_body(self, body: Body, route: Route) -> None:
        self.things.append(Thing(body.solids, route, body))


class Posed(NamedTuple):
    """Every solid, at one time."""

    solids: np.ndarray
    middles: Floats  # N x 3
    axes: Floats  # N x 3 x 3: the world from the solid
    halves: Floats


class Stage:
    """A world as arrays."""

    def __init__(self, things: list[Thing]) -> None:
        self.routes: Any = Route(*np.array([thing.route for thing in things]).T)
        self.solids = np.array([solid for thing in things for solid in thing.solids], SOLID)
        self.owners = np.repeat(np.arange(len(things)), [len(thing.solids) for thing in things])

    def at(self, t: float) -> Posed:
        count = len(self.solids)
        posed = Posed(self.solids, *(np.empty((count, *shape), np.float32) for shape in ((3,), (3, 3), (3,))))
        _pose(self.owners, self.routes.state(t), posed)
        return posed


@inline
def _hinged(point: Floats, angle: float, flaps: int) -> tuple[float, float, float]:
    x, y, z, cos, sin = float(point[0]), float(point[1]), float(point[2]), math.cos(angle), math.sin(angle)
    return (x + 0.0, cos * y - sin * z, sin * y + cos * z) if flaps else (cos * x + sin * z, y + 0.0, cos * z - sin * x)


@kernel
def _pose(owners: np.ndarray, states: np.ndarray, posed: Posed) -> None:
    unit = np.eye(3, dtype=np.float32)
    for index, solid in enumerate(posed.solids):
        x, y, z, heading, gait, scale = states[:, owners[index]]
        hip = solid.hip.rest + solid.hip.swing * math.sin(gait + solid.hip.phase)
        knee = hip + solid.knee.rest + solid.knee.swing * math.sin(gait + solid.knee.phase)
        upper, lower = _hinged(solid.knee.at, hip, solid.flaps), _hinged(solid.middle, knee, solid.flaps)
        a, b, c = [solid.hip.at[axis] + upper[axis] + lower[axis] for axis in range(3)]
        cos, sin = math.cos(heading), math.sin(heading)
        posed.middles[index] = x + cos * a - sin * b, y + sin * a + cos * b, z + c
        for axis in range(3):
            a, b, c = _hinged(unit[axis], knee, solid.flaps)
            posed.axes[index, :, axis] = cos * a - sin * b, sin * a + cos * b, c
            posed.halves[index, axis] = solid.half[axis] * scale
