"""Things in the air: those that pass, hang far off, dart across, fill the view, or come straight at the camera."""

from __future__ import annotations

import math

import numpy as np

from . import things
from .camera import Camera
from .chance import Chance
from .things import Body
from .world import Route, World


def passing(chance: Chance, camera: Camera, seconds: float, world: World) -> None:
    """Birds and the like, mostly in the upper part of the picture."""
    body, (width, height) = things.MAKERS[chance.weighted(bird=4, oddity=1)](chance), camera.size
    x, y, z = _seen_at(
        camera, seconds / 3, body, chance.within(0.45 * width), chance.uniform(-0.5, 0.1) * height, chance.scale(4, 50)
    )
    if z > 1:
        route = Route(x, y, z, chance.angle(), body.speed * chance.scale(0.2, 1), chance.within(0.7))
        world.add_body(body, route._replace(climb_rate=chance.within(0.3 * route.speed), cadence=body.cadence))


def fast(chance: Chance, camera: Camera, seconds: float, world: World) -> None:
    """Balls and birds that go their own width, or several, in a frame."""
    for _ in range(chance.randint(3, 8)):
        _across(chance, camera, world, chance.uniform(0, seconds), chance.scale(4, 30), chance.scale(150, 900))


def large(chance: Chance, camera: Camera, seconds: float, world: World) -> None:
    _across(chance, camera, world, seconds / 2, chance.uniform(50, 190), chance.scale(10, 120))


def head_on(chance: Chance, camera: Camera, seconds: float, world: World) -> None:
    """On a collision course: it keeps its place in the picture, and grows."""
    (width, height), meeting_s = camera.size, seconds + chance.scale(0.15, 2.5)
    reach = chance.choice((0.08, 0.3))
    last_px = min(chance.uniform(20, 70) / (meeting_s - seconds), 0.6 * width)
    body = _any_body(chance, camera, last_px, (1 - seconds / meeting_s) ** 0.5)
    last = _seen_at(camera, seconds, body, chance.within(reach * width), chance.within(reach * height), last_px)
    meeting = camera.eye(seconds) + (camera.eye(seconds) - camera.eye(0)) * (meeting_s / seconds - 1)
    _fly(world, body, last, (meeting - last) / (meeting_s - seconds), seconds)


def distant(chance: Chance, camera: Camera, seconds: float, world: World) -> None:
    """Aircraft, drones and birds, which are small and mostly slow in the picture."""
    for _ in range(chance.randint(2, 7)):
        _across(chance, camera, world, seconds / 2, chance.scale(3.5, 40), chance.scale(2.5, 90))


def hovering(chance: Chance, camera: Camera, seconds: float, world: World) -> None:
    """Those that take seconds to go their own length."""
    for _ in range(chance.randint(1, 4)):
        size_px = chance.scale(10, 50)
        _across(chance, camera, world, seconds / 2, size_px, max(size_px * chance.scale(0.12, 0.6), 2.5))


EVENTS = {each.__name__: each for each in (fast, large, head_on, distant, hovering)}


def _any_body(chance: Chance, camera: Camera, size_px: float, nearer: float = 1.0) -> Body:
    """Of such a size that it shows as `size_px` from before what the camera looks at."""
    depth = np.linalg.norm(camera.target(0) - camera.eye(0)) * chance.uniform(0.3, 0.9) * nearer
    body = things.MAKERS[chance.weighted(bird=2, oddity=3, vehicle=2, animal=1, rider=1)](chance)
    body = things.silhouette(chance, body) if chance.happens(0.25) else body
    return body._replace(headlights=False).scaled(float(depth) * size_px / camera.focal / max(body.size))


def _across(chance: Chance, camera: Camera, world: World, t: float, size_px: float, speed_px_s: float) -> None:
    body = _any_body(chance, camera, size_px)
    (width, height), course = camera.size, chance.choice((0, math.pi)) + chance.within(0.5)
    x, y = chance.within(0.3 * width), chance.within(0.35 * height)
    here, later = (
        _seen_at(camera, t, body, x + step * math.cos(course), y + step * math.sin(course), size_px)
        for step in (0, speed_px_s)
    )
    _fly(world, body, here, later - here, t)


def _seen_at(camera: Camera, t: float, body: Body, x: float, y: float, size_px: float) -> np.ndarray:
    """Where the body's middle is, if it shows at (x, y) from the picture's middle."""
    pose = camera.pose(t)
    return pose[:3, 3] + pose[:3, :3] @ (x, y, camera.focal) * max(body.size) / size_px


def _fly(world: World, body: Body, place: np.ndarray, velocity: np.ndarray, t: float) -> None:
    """At a steady velocity, through `place` at `t`; but never under the ground."""
    x, y, z = place - velocity * t - (0, 0, body.size[2] / 2)
    lowest = min(z, z + velocity[2] * t)
    route = Route(x, y, z - min(lowest, 0), math.atan2(velocity[1], velocity[0]), math.hypot(*velocity[:2]))
    world.add_body(body, route._replace(climb_rate=velocity[2], cadence=body.cadence))
