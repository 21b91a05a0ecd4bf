"""Corners worth tracking, spread over the frame so that no one object can outvote the scene."""

from __future__ import annotations

import functools
import math

import cv2
import numpy as np

from ..arrays import Floats
from ..compiled import kernel
from ..compiled.patch import SIDE
from ..compiled.planes import picture
from ..frame.frame import Frame
from .klt import CENTRE, cornerness, template_at

CELLS = 320  # each gives at most one corner
FAINTEST_CORNER = 0.15  # squared grey levels a pixel; noise alone makes fainter ones
FAST_THRESHOLD = 5
FAST_MOST_PIXELS = 100_000


def find_corners(frame: Frame, kind: str) -> np.ndarray:
    """N x 2 centres of patches."""
    height, width = frame.shape
    side = cell_side(height, width)
    candidates = _fast_corners(frame) if kind == "fast" else _lattice(height, width, side / 2)
    return _best_in_each_cell(candidates, frame.pyramid[0], height, width, side)


def cell_side(height: int, width: int) -> float:
    return max(math.sqrt(height * width / CELLS), SIDE / 2)


def _fast_corners(frame: Frame) -> np.ndarray:
    index = next((i for i, shape in enumerate(frame.shapes) if math.prod(shape) <= FAST_MOST_PIXELS), 0)
    level = picture(frame.pyramid[index], *frame.shapes[index])[0].astype(np.uint8)
    found = cv2.FastFeatureDetector.create(FAST_THRESHOLD).detect(level)
    return (np.array(cv2.KeyPoint.convert(found), np.float64).reshape(-1, 2) + 0.5) * 2**index - 0.5


@functools.lru_cache(maxsize=8)
def _lattice(height: int, width: int, step: float) -> np.ndarray:
    rows, columns = np.indices((int(height / step), int(width / step))).reshape(2, -1)
    return (np.c_[columns, rows] + 0.5) * step


@kernel
def _best_in_each_cell(candidates: np.ndarray, level: Floats, height: int, width: int, cell_side: float) -> np.ndarray:
    across = int(width / cell_side) + 1
    strongest = np.zeros(across * (int(height / cell_side) + 1))
    corners = np.empty((len(strongest), 2))
    for index in range(len(candidates)):
        x, y = candidates[index, 0], candidates[index, 1]
        left, top = min(max(round(x - CENTRE), 1), width - SIDE - 1), min(max(round(y - CENTRE), 1), height - SIDE - 1)
        strength = cornerness(template_at(level, left, top))
        cell = int(y / cell_side) * across + int(x / cell_side)
        if strength > strongest[cell]:
            strongest[cell], corners[cell, 0], corners[cell, 1] = strength, left + CENTRE, top + CENTRE
    count = 0
    for cell in range(len(strongest)):
        if strongest[cell] > FAINTEST_CORNER:
            corners[count, 0], corners[count, 1] = corners[cell, 0], corners[cell, 1]
            count += 1
    return corners[:count]
