"""Changes of the camera's exposure, as a gain and an offset over the whole frame."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..compiled import inline, kernel
from ..compiled.patch import mean
from ..compiled.planes import load
from ..frame.frame import Frame
from .klt import CENTRE

Exposure = tuple[float, float]
UNCHANGED: Exposure = (1.0, 0.0)
JUMP = 1.12  # a gain that tracking would stumble over
NEGLIGIBLE_LEVELS = 1.5  # a smaller change is within the noise, and not worth a pass over the frame
WHITE = 245.0  # brighter than this may be clipped
OUTLIER_LEVELS = 3.0  # a patch that is this far off the line was mismatched, or has met a shadow


def rough_exposure(frame: Frame, previous: Frame) -> Exposure:
    """A jump in the frames' brightness, which needs no registration to see."""
    gain = (frame.brightness + 1) / (previous.brightness + 1)
    return UNCHANGED if 1 / JUMP < gain < JUMP else (gain, 0.0)


def fitted_exposure(frame: Frame, previous: Frame, corners: np.ndarray, matches: np.ndarray) -> Exposure:
    """A robust line through the brightness of the patches round matched corners."""
    gain, offset = _fit_line(frame.pyramid[0], previous.pyramid[0], corners, matches)
    largest_change = max(abs((gain - 1) * 50 + offset), abs((gain - 1) * 200 + offset))
    return (gain, offset) if largest_change > NEGLIGIBLE_LEVELS and gain > 0 else UNCHANGED


def combined(first: Exposure, second: Exposure) -> Exposure:
    return first[0] * second[0], first[1] * second[0] + second[1]


@inline
def _brightness(level: Floats, centre: np.ndarray) -> float:
    return mean(load(level, 0, round(centre[0] - CENTRE), round(centre[1] - CENTRE)))


@kernel
def _fit_line(level: Floats, previous: Floats, corners: np.ndarray, matches: np.ndarray) -> Exposure:
    now, before, gain, offset = np.empty(len(corners)), np.empty(len(corners)), 1.0, 0.0
    for index in range(len(corners)):
        now[index], before[index] = _brightness(level, corners[index]), _brightness(previous, matches[index])
    for widening in (16, 4, 2, 1):
        # One made-up pair at each end of the scale says "no change", for when the real ones are few or alike.
        count, sum_x, sum_y, sum_xx, sum_xy = 0.2, 25.5, 25.5, 6502.5, 6502.5
        for index in range(len(now)):
            x, y = before[index], now[index]
            weight = (max(x, y) < WHITE) / (1 + ((gain * x + offset - y) / (widening * OUTLIER_LEVELS)) ** 2) ** 2
            count, sum_x, sum_y = count + weight, sum_x + weight * x, sum_y + weight * y
            sum_xx, sum_xy = sum_xx + weight * x * x, sum_xy + weight * x * y
        gain = (count * sum_xy - sum_x * sum_y) / (count * sum_xx - sum_x * sum_x)
        offset = (sum_y - gain * sum_x) / count
    return gain, offset
