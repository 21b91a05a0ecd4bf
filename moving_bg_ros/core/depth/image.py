"""A depth image as users give it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..calibration import is_same_shape
from ..limits import FrameError, check_size

SATURATED = 65535  # Some drivers give this where they cannot measure.


class Depth(NamedTuple):
    """Along the optical axis. It covers the frame's view, at any size."""

    values: np.ndarray
    unit_m: float

    def metres(self, part: tuple[slice, slice] | tuple[np.ndarray, np.ndarray] = np.s_[:, :]) -> Floats:
        """NaN where unknown."""
        metres = np.multiply(self.values[part], self.unit_m, dtype=np.float32)
        metres[~((metres > 0) & (self.values[part] < SATURATED))] = np.nan
        return metres


def checked_depth(depth: object, height: int, width: int) -> Depth:
    """A copy, for a frame of that size. Raises FrameError."""
    if not isinstance(depth, np.ndarray):
        raise FrameError(f"depth must be a numpy array, not {type(depth).__name__}")
    in_millimetres = (depth.dtype.kind, depth.dtype.itemsize) == ("u", 2)
    if not in_millimetres and depth.dtype.kind != "f":
        raise FrameError(f"depth must be uint16 millimetres or floats in metres, not {depth.dtype}")
    if depth.ndim < 2 or depth.shape[2:] not in ((), (1,)):
        raise FrameError(f"depth's shape must be (height, width), not {depth.shape}")
    rows, columns = depth.shape[:2]
    check_size(columns, rows)
    if not is_same_shape(columns, rows, width, height):
        raise FrameError(
            f"depth is {columns}x{rows}, which is another shape than the frame's {width}x{height}: "
            "it must be aligned with the frame"
        )
    values = np.array(depth, np.uint16 if in_millimetres else np.float32, order="C").reshape(rows, columns)
    return Depth(values, 0.001 if in_millimetres else 1.0)
