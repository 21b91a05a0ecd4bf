"""What the objects stage gives for a frame."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Integers, Mask, Table
from .tracks import Tracks


class Objects(NamedTuple):
    """Those to report, in input pixels."""

    tracks: Tracks
    xywh: Integers
    scores: np.ndarray
    paint: Callable[[Mask], None]  # sets their pixels


def whole_pixels(boxes: Table, shape: tuple[int, int]) -> Integers:
    """From edges to left, top, width and height, within the frame."""
    xywh = np.minimum(np.maximum(np.rint(boxes), 0), shape[::-1] * 2).astype(np.int64)
    xywh[:, 2:] -= xywh[:, :2]
    return xywh
