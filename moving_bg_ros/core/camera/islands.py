"""Texture that floats in a blank surround, such as an aircraft in the sky.

A homography can shear to fit both an island and a strip of ground, so islands must not shape the fit.
"""

from __future__ import annotations

import cv2
import numpy as np

from ..compiled import kernel
from .corners import CELLS, cell_side

SPREAD = 0.15  # of the frame's sides; corners closer together than this may all be on one mover
_CROWDED = 0.7  # of the cells; with so many corners, no blank is wide enough to hold an island


@kernel
def is_spread(corners: np.ndarray, shape: tuple[int, int]) -> bool:
    for axis in range(2 if len(corners) >= 3 else 0):
        mean = mean_square = 0.0
        for corner in corners:
            mean, mean_square = mean + corner[axis] / len(corners), mean_square + corner[axis] ** 2 / len(corners)
        if mean_square - mean**2 > (SPREAD * shape[1 - axis]) ** 2:
            return True
    return False


def is_crowded(corners: np.ndarray) -> bool:
    return len(corners) > _CROWDED * CELLS


def on_islands(corners: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """For each corner, whether blank cells part it from the widest stretch of texture."""
    side = cell_side(*shape)
    columns, rows = (corners / side).astype(int).T
    occupied = np.zeros((int(shape[0] / side) + 1, int(shape[1] / side) + 1), np.uint8)
    occupied[rows, columns] = 1
    _, regions, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(occupied, None))
    reach = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT])[regions[rows, columns]]
    return reach < reach.max(initial=0)
