"""Whether a plain mover would show in a frame.

The limits are where the detector begins to miss most cars in a simulated fly-over that is dimmed, noisy or blurred.
"""

from __future__ import annotations

import math

from ..arrays import Floats
from ..compiled import kernel
from ..compiled.patch import SIDE, at, filled, mean
from ..compiled.planes import read
from .frame import Frame

LEAST_CLARITY = 3.0  # the frame's contrast over its noise
LEAST_SHARPNESS = 0.17  # see `sharpness`
DARK_BELOW = 50  # grey levels; this only chooses the words


def poor_visibility(frame: Frame, mismatch: float) -> str:
    """Why it would not, if so. `mismatch` is the typical cell's, from one frame to the next."""
    if frame.contrast - 1 < LEAST_CLARITY * math.sqrt(mismatch):
        return f"the picture is too {'dark' if frame.brightness < DARK_BELOW else 'flat'} for its noise"
    return "the picture is blurred" if sharpness(frame) < LEAST_SHARPNESS else ""


def sharpness(frame: Frame) -> float:
    """Fine detail, along whichever axis has less, over coarse detail. Sharp scenes have about a half."""
    if len(frame.pyramid) < 4:
        return 1.0
    fine, coarse = (_curvatures(frame.pyramid[level], *frame.shapes[level]) for level in (1, 3))
    return min(fine) / math.sqrt(coarse[0] * coarse[1])


@kernel
def _curvatures(level: Floats, height: int, width: int) -> tuple[float, float]:
    """The mean size of the second differences, across and down."""
    across, down, count = filled(1e-6), filled(1e-6), 0
    for y in range(1, height - SIDE, SIDE):
        for x in range(1, width - SIDE, SIDE):
            place, count = at(level, 0, x, y), count + 1
            across += abs(read(place, -1, 0) + read(place, 1, 0) - 2 * read(place, 0, 0))
            down += abs(read(place, 0, -1) + read(place, 0, 1) - 2 * read(place, 0, 0))
    return mean(across) / count, mean(down) / count
