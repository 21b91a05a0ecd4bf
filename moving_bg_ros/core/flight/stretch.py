"""Adds up the picture's motion from one moment on."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..arrays import Matrix, Table
from ..calibration import Calibration
from .model import Link

# Where the motion is read, in the picture's width and height. The top is left out, since it may be sky.
_GRID = np.array([(x, y) for y in (0.25, 0.55, 0.85) for x in (0.15, 0.5, 0.85)])
_ERROR, _ERROR_OF_SHIFT = 0.0005, 0.02  # of each point: in widths after a second, and as a share of their shift
# A long lens that is kept on one spot has little shift, but sees little level ground too: roofs and trees add parallax.
_RELIEF_M, _NARROW = 10.0, 0.1
_LOST_RAD_S, _DOUBTFUL_RAD_S = math.radians(100), math.radians(20)  # how fast the camera may turn unseen


def grid_px(lens: Calibration) -> Table:
    return np.asarray(_GRID * (lens.width, lens.height))


class Stretch:
    def __init__(self, lens: Calibration) -> None:
        self._pixels = grid_px(lens)
        self._points, self._homography = lens.normalised(self._pixels), np.eye(3)
        self._elapsed_s = self._blind_rad = 0.0

    def add(self, step_s: float, homography: Matrix | None, doubtful: bool, parallax_rad: float) -> None:
        """`homography` leads from the last frame to this one. `parallax_rad` is the travel over the height."""
        self._elapsed_s += step_s
        if homography is not None:
            self._homography = homography @ self._homography
        if homography is None or doubtful:
            self._blind_rad += step_s * (_LOST_RAD_S if homography is None else _DOUBTFUL_RAD_S) + parallax_rad

    def link(self, lens: Calibration, range_m: float, travel_m: float) -> Link:
        pixels = cv2.perspectiveTransform(self._pixels[None], self._homography)[0]
        shift, width = math.sqrt(np.square(pixels - self._pixels).sum(axis=1).mean()) / lens.width, lens.width / lens.fx
        error = width * (_ERROR * math.sqrt(max(self._elapsed_s, 0.1)) + _ERROR_OF_SHIFT * shift)
        error += _RELIEF_M * travel_m / range_m**2 * min(1, _NARROW / width) ** 2
        error += math.sqrt(len(pixels)) * self._blind_rad  # which all points share
        swept_m = range_m * (shift * width + self._blind_rad)
        return Link(self._points, lens.normalised(pixels), error, self._elapsed_s, shift, self._blind_rad, swept_m)
