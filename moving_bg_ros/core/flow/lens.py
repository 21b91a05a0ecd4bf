"""The camera's geometry at each cell."""

from __future__ import annotations

import numpy as np

from ...calibration import Calibration
from ..compiled.planes import new_planes, picture
from .cells import CELL, cell_grid

ASSUMED_FOCAL = 0.9  # times the longer side, without a calibration: a view 58 degrees wide
WIDEST_RAY = 5.0  # tangent of 79 degrees; a fisheye's corners may see behind the image plane

# Layers: the cell's ray, and how its pixel moves with that ray, in units of the focal length.
RAY_X, RAY_Y, X_BY_X, X_BY_Y, Y_BY_X, Y_BY_Y = range(6)


class Lens:
    def __init__(self, calibration: Calibration | None, height: int, width: int) -> None:
        self.calibration = calibration
        focal = ASSUMED_FOCAL * max(height, width)
        assumed = Calibration(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
        self._scaled = calibration.scaled_to(width, height) if calibration else assumed
        self.focal = self._scaled.fx
        grid = cell_grid(height, width)
        centres = (np.indices(grid)[::-1].reshape(2, -1).T + 0.5) * CELL - 0.5
        rays = self.rays(centres)
        ray_by_pixel = np.stack([self.rays(centres + step) - rays for step in np.eye(2)], axis=2) * self.focal
        pixel_by_ray = np.linalg.inv(ray_by_pixel + 1e-6 * np.eye(2))
        self.planes = new_planes(6, *grid)
        picture(self.planes, *grid)[:] = np.c_[rays, pixel_by_ray.reshape(-1, 4).clip(-2, 2)].T.reshape(6, *grid)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        rays = self._scaled.normalised(pixels)
        return np.nan_to_num(rays).clip(-WIDEST_RAY, WIDEST_RAY) if self._scaled.distorts else rays
