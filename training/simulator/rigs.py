"""How cameras are carried: by drones, cars, ground robots and hands, and on masts."""

from __future__ import annotations

import math

import numpy as np

from .camera import Camera, Size, wobble
from .chance import Chance
from .things import Body
from .world import Route


def _offset(distance: float, bearing: float, elevation: float) -> np.ndarray:
    level = math.cos(elevation)
    return distance * np.array([level * math.cos(bearing), level * math.sin(bearing), math.sin(elevation)])


def drone(
    chance: Chance, size: Size, body: Body, subject: Route, subject_px: tuple[float, float] | None, holds: bool
) -> Camera:
    """One that `holds` its subject keeps it exactly in place in the picture."""
    focal = size[0] * chance.uniform(0.55, 1.3)
    length_px = chance.scale(*subject_px) if subject_px else chance.choice((chance.scale(5, 150), chance.scale(9, 40)))
    distance = max(focal * max(body.size) / length_px, 5)
    elevation = chance.choice((chance.uniform(1.3, 1.56), chance.uniform(0.5, 1.3), chance.uniform(0.17, 0.6)))
    bearing = chance.choice((chance.angle(), subject.heading + math.pi + chance.within(0.3)))
    if holds:
        away, aside = (
            _offset(distance, bearing, elevation),
            _offset(0.25 * distance * chance.random(), chance.angle(), 0),
        )
        return Camera(lambda t: subject.place(t) + away, lambda t: subject.place(t) + aside, size, focal)
    follows = chance.uniform(0.7, 1.1) * chance.happens(0.45)
    speed = min(distance * chance.scale(0.01, 0.3), 16) * chance.happens(0.25 if follows else 0.75)
    course = chance.choice((chance.angle(), bearing + math.pi))
    velocity, orbit = (
        _offset(speed, course, chance.choice((0, 0, chance.within(1)))),
        chance.within(0.25) * chance.happens(0.3),
    )
    start, drift, aims = subject.place(0), wobble(chance, 0.008 * distance), chance.happens(0.3)

    def eye(t: float) -> np.ndarray:
        place = start + follows * (subject.place(t) - start) + velocity * t + drift(t)
        return np.maximum(place + _offset(distance, bearing + orbit * t, elevation), (-np.inf, -np.inf, 1.0))

    def target(t: float) -> np.ndarray:
        return (
            subject.place(t) if aims and elevation < 1.2 else eye(t) - _offset(distance, bearing + orbit * t, elevation)
        )

    return Camera(eye, target, size, focal, wobble(chance, chance.scale(0.005, 0.12), chance.scale(5e-5, 0.003)))


def look_up(chance: Chance, camera: Camera) -> None:
    """Tilt it until little but sky is in view."""
    eye, target, shake = camera.eye, camera.target, camera.shake
    pitch = math.atan(camera.size[1] / camera.focal * chance.uniform(0.1, 0.5))

    def raised(t: float) -> np.ndarray:
        gaze = target(t) - eye(t)
        return eye(t) + _offset(float(np.linalg.norm(gaze)), math.atan2(gaze[1], gaze[0]), pitch)

    camera.target, camera.shake = raised, lambda t: shake(t) / 2


def mast(chance: Chance, size: Size, body: Body, subject: Route) -> Camera:
    focal = size[0] * chance.scale(0.8, 2.5)
    target, distance = subject.place(0.4), max(focal * max(body.size) / chance.scale(25, 160), 4)
    bearing = chance.choice((chance.angle(), subject.heading + chance.within(0.6)))
    eye = target + _offset(distance, bearing, chance.uniform(0.12, 0.8))
    shake = wobble(chance, chance.choice((0, 0, 0.05)), chance.choice((0, 0.001, 0.012)))
    zoom_rate = chance.within(0.4) * chance.happens(0.3)
    return Camera(lambda t: eye, lambda t: target, size, focal, shake, zoom_rate=zoom_rate)


def hand(chance: Chance, size: Size, body: Body, subject: Route) -> Camera:
    focal, tall = size[0] * chance.scale(0.7, 2.8), max(body.size[2], 0.55 * body.size[0])
    distance = max(focal * tall / (size[1] * chance.uniform(0.2, 0.85)), 1.2 * body.size[0] + 1)
    start, lift = subject.place(0.4), np.array([0, 0, body.size[2] / 2])
    away = _offset(distance, chance.angle(), chance.choice((0.02, 0.05, chance.uniform(0, 0.7))))
    away[2] = max(away[2], chance.uniform(0.5, 1.8))
    walks = _offset(min(chance.scale(0.1, 2), distance / 4), chance.angle(), 0) * chance.happens(0.5)
    follows = chance.uniform(0.5, 1) * (chance.happens(0.2) or subject.speed > 0.6 * distance)
    pans, sway = chance.choice((1, 1, chance.random())), wobble(chance, 0.05, 0.006)
    shake = wobble(chance, size[0] / focal * chance.scale(0.01, 0.15), chance.scale(0.0003, 0.004))
    return Camera(
        lambda t: start + away + walks * t + follows * (subject.place(t) - start) * (1, 1, 0) + sway(t),
        lambda t: start + lift + max(pans, follows) * (subject.place(t) - start),
        size,
        focal,
        shake,
        zoom_rate=chance.within(0.25) * chance.happens(0.1),
    )


def wheels(chance: Chance, size: Size, route: Route, height: float, roughness: float, ahead: bool = False) -> Camera:
    """A car's camera, or a ground robot's."""
    facing = 0 if ahead else chance.choice((0, 0, 0, 0, 0, chance.within(0.5), math.pi, chance.angle()))
    pitch, bumps, lift = (
        chance.uniform(-0.15, 0.08),
        wobble(chance, 2 * roughness, 2 * roughness),
        np.array([0, 0, height]),
    )

    def eye(t: float) -> np.ndarray:
        return route.place(t) + lift + bumps(t) * (0.3, 0.3, 1)

    def target(t: float) -> np.ndarray:
        return eye(t) + _offset(18, route.state(t)[3] + facing, pitch)

    return Camera(eye, target, size, size[0] * chance.uniform(0.48, 1.3), wobble(chance, 4 * roughness, roughness))


def roaming(chance: Chance, size: Size) -> Camera:
    """Flown or carried among things that are close, in any direction."""
    start, velocity = (
        np.array([0, 0, chance.uniform(0.7, 2.2)]),
        _offset(chance.scale(0.05, 2), chance.angle(), chance.within(0.15)),
    )
    drift, gaze = wobble(chance, chance.scale(0.03, 0.4), 0.004), _offset(6, chance.angle(), chance.uniform(-0.8, 0.05))
    shake = wobble(chance, chance.scale(0.02, 0.9), chance.scale(0.0005, 0.012))

    def eye(t: float) -> np.ndarray:
        return np.maximum(start + velocity * t + drift(t), (-np.inf, -np.inf, 0.3))

    return Camera(eye, lambda t: eye(t) + gaze, size, size[0] * chance.uniform(0.5, 1.2), shake)
