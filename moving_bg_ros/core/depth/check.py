"""Holds depth images against the picture, and says why they are plainly of no use."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..arrays import Floats, Image, Table
from ..calibration import Calibration
from ..compiled import kernel
from .alignment import Alignment
from .image import SATURATED, Depth
from .ranges import spread_over

EVERY_S = 0.3
FROZEN_S = 0.35  # A lidar's scan may be given with several frames.
CHANGED_LEVELS, CHANGED_SHARE = 30, 0.005  # of a picture in which something has moved
USUAL_M = 0.05, 300.0  # where any sensor's median lies
ROBOT_M = 0.25, 2.2  # the heights of robots' cameras
OTHER_UNITS = 2.5  # times
_SAMPLES, _MOST_TRIES, _THUMBNAIL_PX = 300, 20_000, 160

EMPTY = "the depth image holds no measurements"
FROZEN = "the depth image stays the same while the picture changes"
_UNITS = "uint16 must be millimetres, and floats metres"
OUT_OF_RANGE = "the depth's median is {metres:.3g} m: " + _UNITS
OTHER_FLOOR = "depth puts the camera {seen:.2f} m above the floor, and the pose {given:.2f} m: " + _UNITS
NOT_ALIGNED = "depth is not aligned with the image: its edges lie elsewhere. Register it to this camera"


class DepthCheck:
    def __init__(self) -> None:
        self._doubt, self._of_floor, self._alignment = "", "", Alignment()
        self._form: tuple[object, ...] = ()
        self._unchecked_s = self._same_s = 0.0
        self._last: Depth | None = None
        self._first_pixels: Image | None = None  # of the frames that came with that depth

    def doubt(
        self, depth: Depth, pixels: Image, lens: Calibration | None, down: np.ndarray | None, height_m: float,
        step_s: float,
    ) -> str:  # fmt: skip
        """For every frame with depth. `down` is gravity's direction in the optical frame."""
        if self._is_frozen(depth, pixels, step_s):
            return FROZEN
        self._unchecked_s += step_s
        if self._form != (form := (depth.values.shape, depth.unit_m)):
            self._form, self._of_floor, self._alignment, self._unchecked_s = form, "", Alignment(), math.inf
        if self._unchecked_s >= EVERY_S or self._doubt == EMPTY:
            self._doubt, self._unchecked_s = self._judge(depth, pixels, lens, down, height_m), 0.0
        return self._doubt

    def _is_frozen(self, depth: Depth, pixels: Image, step_s: float) -> bool:
        last, self._last = self._last, depth
        is_same = last is not None and last.values.shape == depth.values.shape and _is_same(last.values, depth.values)
        if not is_same or self._first_pixels is None or self._first_pixels.shape != pixels.shape:
            self._same_s, self._first_pixels = 0.0, pixels
            return False
        self._same_s += step_s
        if self._same_s < FROZEN_S or self._doubt == EMPTY:
            return False
        changed = np.abs(_thumbnail(pixels) - _thumbnail(self._first_pixels)) > CHANGED_LEVELS
        return bool(changed.mean() > CHANGED_SHARE)

    def _judge(
        self, depth: Depth, pixels: Image, lens: Calibration | None, down: np.ndarray | None, height_m: float
    ) -> str:
        samples = _samples(depth.values, depth.unit_m)
        if not len(samples):
            return EMPTY
        if not USUAL_M[0] < (usual_m := float(np.median(samples[:, 2]))) < USUAL_M[1]:
            return OUT_OF_RANGE.format(metres=usual_m)
        if not ROBOT_M[0] < height_m < ROBOT_M[1]:
            self._of_floor = ""
        elif lens and down is not None:
            seen_m = _above_floor_m(samples, lens, down)
            if not math.isnan(seen_m):
                # If both are heights that a robot may have, it is rather the ground that is not where it is said to be.
                fits = ROBOT_M[0] < seen_m < ROBOT_M[1] or 1 / OTHER_UNITS < seen_m / height_m < OTHER_UNITS
                self._of_floor = "" if fits else OTHER_FLOOR.format(seen=seen_m, given=height_m)
        return self._of_floor or ("" if self._alignment.holds(depth, _thumbnail(pixels)) else NOT_ALIGNED)


def _is_same(one: np.ndarray, other: np.ndarray) -> bool:
    return one[::8].tobytes() == other[::8].tobytes() and one.tobytes() == other.tobytes()


def _thumbnail(pixels: Image) -> Floats:
    size = _THUMBNAIL_PX, max(_THUMBNAIL_PX * len(pixels) // pixels.shape[1], 1)
    return np.atleast_3d(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)).astype(np.float32)


def _above_floor_m(samples: Table, lens: Calibration, down: np.ndarray) -> float:
    """The camera's height over a level surface that fills much of the view below the horizon; else NaN."""
    rays = lens.bearings(samples[:, :2] * (lens.width, lens.height))
    below = (rays @ down > 0.1) & (rays[:, 2] > 0.1)
    falls = rays[below] @ down / rays[below, 2]
    if len(falls) < 30:
        return math.nan
    drops = falls * samples[below, 2]
    lowest = float(np.quantile(drops, 0.75))
    level = falls[np.abs(drops / lowest - 1) < 0.08]
    # A band of a wall lies at one height too, but is seen at one angle.
    return lowest if len(level) > len(falls) / 3 and np.std(level) > 0.18 * np.mean(level) else math.nan


@kernel
def _samples(values: np.ndarray, unit_m: float) -> np.ndarray:
    """Measurements from all over it: x and y as shares of its sides, and metres."""
    samples, count = np.empty((_SAMPLES, 3)), 0
    for number in range(_MOST_TRIES):
        x, y = spread_over(number, 0.0, 0.0, 1.0, 1.0)
        value = values[int(y * len(values)), int(x * values.shape[1])]
        if 0 < value < SATURATED:
            samples[count, 0], samples[count, 1], samples[count, 2], count = x, y, value * unit_m, count + 1
            if count == _SAMPLES:
                break
    return samples[:count]
