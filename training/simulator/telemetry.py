"""What a drone would log of a simulated camera: DJI's subtitles, with a real GPS's and a real gimbal's errors."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from moving_bg_ros.core.flight.angles import angles_of, aviation_angles, rotations
from moving_bg_ros.io.earth import Earth

from .camera import Camera

HOME = Earth(47.4, 8.5)
_DRIFT_S = 60.0


@dataclass(frozen=True)
class Logger:
    hertz: float = 10
    decimals: int = 6
    drift_m: float = 1.5  # of the GPS, along each axis; the barometer's is a third of it
    jitter_m: float = 0.1
    lag_s: float = 0.15
    angles: bool = True
    gimbal_error_deg: float = 1.0  # about any axis
    compass_error_deg: float = 0.0  # besides that, to either side
    focal_error: float | None = 0.04  # to either side; None leaves the focal length out
    take_off_m: float | None = 0.0  # above the ground; None logs the altitude above the sea alone
    seed: int = 0

    def subtitles(self, camera: Camera, seconds: float) -> tuple[str, np.ndarray]:
        """The file's text, and for each of its entries the time and the GPS's drift along x and y."""
        random, times_s = np.random.default_rng(self.seed), np.arange(0, seconds + 1, 1 / self.hertz)
        sides, kept = random.choice((-1, 1), 2), math.exp(-1 / (self.hertz * _DRIFT_S))
        axis = random.normal(size=3)
        bias_deg = self.gimbal_error_deg * axis / np.linalg.norm(axis) + (sides[0] * self.compass_error_deg, 0, 0)
        drifts = random.normal(0, self.drift_m, (len(times_s), 3)) * (1, 1, 1 / 3)
        for index in range(1, len(drifts)):
            drifts[index] = kept * drifts[index - 1] + math.sqrt(1 - kept**2) * drifts[index]
        entries = []
        for number, (time_s, drift) in enumerate(zip(times_s, drifts, strict=True), 1):
            pose = camera.pose(time_s - self.lag_s)
            pose[:3, 3] += drift + random.normal(0, self.jitter_m, 3)
            pose[:3, :3] = rotations(np.radians(bias_deg) + angles_of(pose))
            fields = self._fields(pose)
            if self.focal_error is not None:
                focal_mm = 35 * camera.focal_at(time_s) / max(camera.size) * (1 + sides[1] * self.focal_error)
                fields += f" [focal_len: {focal_mm:.2f}]"
            entries.append(f"{number}\n{_clock(time_s)} --> {_clock(time_s + 1 / self.hertz)}\n[iso: 100] {fields}\n")
        return "\n".join(entries), np.c_[times_s, drifts[:, :2]]

    def _fields(self, pose: np.ndarray) -> str:
        ((latitude, longitude),), z = HOME.degrees(pose[:3, 3]), pose[2, 3]
        height = f"altitude: {z + 412:.1f}" if self.take_off_m is None else f"rel_alt: {z - self.take_off_m:.1f}"
        angles = " [gb_yaw: {:.1f} gb_pitch: {:.1f} gb_roll: {:.1f}]".format(*aviation_angles(pose[:3, :3]))
        place = f"[latitude: {latitude:.{self.decimals}f}] [longitude: {longitude:.{self.decimals}f}]"
        return f"{place} [{height}]{angles if self.angles else ''}"


def _clock(time_s: float) -> str:
    seconds, milliseconds = divmod(round(1000 * time_s), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},{milliseconds:03}"
