"""A robot in a room with cardboard people. It is quick to film, and anything can be made to happen in it."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from moving_bg_ros import Calibration
from training.simulator.camera import looking

LENS, FPS = Calibration(240, 180, 170, 170, 119.5, 89.5), 10
WALLS_M = 7.0  # from the origin, all round
_RAYS = np.dstack([*np.meshgrid((np.arange(240) - 119.5) / 170, (np.arange(180) - 89.5) / 170), np.ones((180, 240))])
_RANDOM = np.random.default_rng(0)
_BLOTCHES = [
    cv2.resize(_RANDOM.random((n, n, 3), np.float32), (512, 512), interpolation=cv2.INTER_CUBIC) for n in (12, 40, 120)
]
_WALLPAPER = 60 * sum(_BLOTCHES) + 50
_CLOTHES = _RANDOM.uniform(0, (90, 90, 250), (3, 14, 4, 3)).astype(np.float32)
_NOISE = _RANDOM.normal(0, 1.5, (200, 240, 3)).astype(np.float32)


class Person(NamedTuple):
    """Facing along x."""

    x: float
    y: float
    z: float = 0.0
    height_m: float = 1.7
    clothes: float = 0.0  # between two numbers, a blend


def pose_at(x=0.0, y=0.0, yaw=0.0, pitch=0.0, height_m=0.8):
    pose, eye = np.eye(4), np.array([x, y, height_m])
    pose[:3, :3], pose[:3, 3] = looking(eye, eye + (math.cos(yaw), math.sin(yaw), math.tan(pitch))), eye
    return pose


def view(pose, people=(), number=0):
    """The picture, and its depth in metres."""
    image, depth = _clean_view(pose.tobytes(), tuple(people))
    return cv2.convertScaleAbs(image + _NOISE[number * 7 % 20 :][:180]), depth


@functools.lru_cache(maxsize=24)
def _clean_view(pose, people):
    pose = np.frombuffer(pose).reshape(4, 4)
    (x, y, z), eye = np.moveaxis((_RAYS @ pose[:3, :3].T).astype(np.float32) + 1e-9, 2, 0), pose[:3, 3].tolist()
    to_floor = np.where(z < 0, -eye[2] / z, 99)
    depth = np.minimum(np.minimum((np.sign(x) * WALLS_M - eye[0]) / x, (np.sign(y) * WALLS_M - eye[1]) / y), to_floor)
    across, down = eye[1] + depth * y, eye[0] + depth * x
    across, down = np.where(depth < to_floor, (across + down, eye[2] + depth * z), (across, down))
    image = cv2.remap(_WALLPAPER, 40 * across, 40 * down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    for person in people:
        reach = (person.x - eye[0]) / x
        u, v = (eye[1] + reach * y - person.y) / 0.5 + 0.5, (eye[2] + reach * z - person.z) / person.height_m
        hit = (reach > 0) & (reach < depth) & (u > 0) & (u < 1) & (v > 0) & (v < 1)
        first, blend = int(person.clothes), person.clothes % 1
        clothes = _CLOTHES[first] * (1 - blend) + _CLOTHES[(first + 1) % 3] * blend
        image[hit], depth[hit] = clothes[(v[hit] * 13.99).astype(int), (u[hit] * 3.99).astype(int)], reach[hit]
    return cv2.GaussianBlur(image, (3, 3), 0), depth


def box_of(person, pose):
    corners = [(person.x, person.y + y, person.z + z) for y in (-0.25, 0.25) for z in (0, person.height_m)]
    pixels = (LENS.pixels((corners - pose[:3, 3]) @ pose[:3, :3]) + 0.5).clip(0, (240, 180))
    return (*pixels.min(axis=0), *np.ptp(pixels, axis=0))


def as_stereo(depth, number=0):
    """Half as large, in millimetres, with noise and holes."""
    random, nearness = np.random.default_rng(number), 1 / depth[::2, ::2]
    noise, holes = (cv2.resize(random.normal(0, 1, (23, 30)), nearness.shape[::-1]) for _ in range(2))
    return np.where(holes > 0.8, 0, 1000 / (nearness + 0.005 * noise)).astype(np.uint16)
