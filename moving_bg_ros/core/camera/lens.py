"""Between pixels at the working size and the camera's rays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..calibration import Calibration

ASSUMED_FOCAL = 0.9  # times the longer side, without a calibration: a view 58 degrees wide
WIDEST_RAY = 5.0  # tangent of 79 degrees; a fisheye's corners may see behind the image plane


class Pinhole(NamedTuple):
    fx: float
    fy: float
    cx: float
    cy: float


class Lens:
    def __init__(self, calibration: Calibration | None, height: int, width: int) -> None:
        self.calibration = calibration
        focal = ASSUMED_FOCAL * max(height, width)
        assumed = Calibration(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
        self._scaled = calibration.scaled_to(width, height) if calibration else assumed
        self.pinhole = Pinhole(*map(float, (self._scaled.fx, self._scaled.fy, self._scaled.cx, self._scaled.cy)))
        self.focal = self.pinhole.fx

    def straightened(self, pixels: np.ndarray) -> np.ndarray:
        """Where the pinhole would see what the lens shows at N x 2 pixels."""
        return self.rays(pixels) * self.pinhole[:2] + self.pinhole[2:] if self._scaled.distorts else pixels

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Where the rays through N x 2 pixels meet the plane one unit ahead."""
        rays = self._scaled.normalised(pixels)
        return np.nan_to_num(rays).clip(-WIDEST_RAY, WIDEST_RAY) if self._scaled.distorts else rays
