"""Where a camera is at each time, and which ray each of its pixels sees."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from moving_bg_ros import Calibration

from .chance import Chance
from .raycast import View

Path = Callable[[float], np.ndarray]  # three numbers at each time
Size = tuple[int, int]  # width, height


def looking(eye: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The world from the optical frame of a level camera."""
    x, y, z = (target - eye) / np.linalg.norm(target - eye)
    level = math.hypot(x, y)
    return np.array([(y / level, z * x / level, x), (-x / level, z * y / level, y), (0, -level, z)])


def wobble(chance: Chance, slow: float, fast: float = 0.0) -> Path:
    """A drift of about `slow`, and a tremor of about `fast`."""
    bands = [(slow, 0.08, 0.3), (slow / 3, 0.3, 1.0), (fast, 1.0, 3.0), (fast / 2, 3.0, 9.0)]
    waves = [
        [(size * chance.random(), chance.scale(low, high), chance.angle()) for size, low, high in bands]
        for _ in range(3)
    ]
    size, hertz, phase = np.moveaxis(np.array(waves), 2, 0)
    return lambda t: (size * np.sin(2 * np.pi * hertz * t + phase)).sum(axis=1)


@dataclass
class Camera:
    eye: Path
    target: Path
    size: Size
    focal: float  # pixels
    shake: Path = lambda t: np.zeros(3)
    roll: float = 0.0
    zoom_rate: float = 0.0  # of the focal length's logarithm, a second
    barrel: float = 0.0  # a ray at radius r on the sensor has the tangent r (1 + barrel r^2)
    readout_s: float = 0.0  # of a rolling shutter

    def focal_at(self, t: float) -> float:
        return self.focal * math.exp(self.zoom_rate * t)

    def pose(self, t: float) -> np.ndarray:
        """`world_from_camera`, 4 x 4."""
        pose, eye = np.eye(4), self.eye(t)
        tilt = cv2.Rodrigues(np.array([0, 0, self.roll]))[0] @ cv2.Rodrigues(self.shake(t))[0]
        pose[:3, :3], pose[:3, 3] = looking(eye, self.target(t)) @ tilt, eye
        return pose

    def matrix(self, t: float) -> np.ndarray:
        focal, (width, height) = self.focal_at(t), self.size
        return np.array([(focal, 0, (width - 1) / 2), (0, focal, (height - 1) / 2), (0, 0, 1)])

    def calibration(self) -> Calibration | None:
        """Exact without distortion, and a fair fit with it."""
        distortion = -self.barrel, 1.5 * self.barrel**2, 0.0, 0.0
        return Calibration.from_camera_info(*self.size, self.matrix(0).ravel().tolist(), distortion)

    def pixels_of(self, points: np.ndarray, t: float) -> np.ndarray:
        """Where N x 3 points of the world show, from the picture's corner."""
        pose = self.pose(t)
        seen = (points - pose[:3, 3]) @ pose[:3, :3]
        rays = sensed = seen[:, :2] / np.maximum(seen[:, 2:], 1e-3) * self.focal_at(t) / self.focal
        for _ in range(6):
            sensed = rays / (1 + self.barrel * (sensed**2).sum(axis=1, keepdims=True))
        return sensed * self.focal + np.divide(self.size, 2)

    def velocity(self, t: float) -> np.ndarray:
        return (self.eye(t + 0.005) - self.eye(t)) / 0.005

    def turn_rate(self, t: float) -> np.ndarray:
        """Radians a second, in the optical frame."""
        return cv2.Rodrigues(self.pose(t)[:3, :3].T @ self.pose(t + 0.005)[:3, :3])[0].ravel() / 0.005

    def view(self, t: float) -> View:
        """Four rays for each pixel."""
        pose, (u, v) = self.pose(t), self._rays
        shrink = np.float32(self.focal / self.focal_at(t))
        pitch, yaw, _ = self.turn_rate(t) * self.readout_s
        late = np.linspace(-0.5, 0.5, len(u), dtype=np.float32)[:, None]
        return View(
            pose[:3, 3].copy(), pose[:3, :3].copy(), u * shrink + late * float(yaw), v * shrink - late * float(pitch)
        )

    @functools.cached_property
    def _rays(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.meshgrid(*((np.arange(2 * side) + 0.5 - side) / (2 * self.focal) for side in self.size))
        stretch = 1 + self.barrel * (x * x + y * y)
        return (x * stretch).astype(np.float32), (y * stretch).astype(np.float32)
