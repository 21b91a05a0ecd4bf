"""Which frames are accepted."""

from __future__ import annotations

import numpy as np

from .arrays import Image

LARGEST_SIZE = (7680, 4320)
SMALLEST_SIDE = 16
PAST_THE_LIMIT = "past the limit of 8K (7680x4320); scale it down first"


class FrameError(ValueError):
    """A frame cannot be used. The message says why."""


def check_size(width: int, height: int) -> None:
    """Refuse a frame past 8K, upright or on its side, before anything is allocated for it."""
    if min(width, height) <= 0:
        raise FrameError(f"the frame is empty ({width}x{height})")
    if max(width, height) > max(LARGEST_SIZE) or width * height > LARGEST_SIZE[0] * LARGEST_SIZE[1]:
        raise FrameError(f"the frame is {width}x{height}, {PAST_THE_LIMIT}")


def checked_frame(frame: object) -> Image:
    """`frame` as a C-contiguous height x width x channels array, copied only if need be."""
    if not isinstance(frame, np.ndarray):
        raise FrameError(f"the frame must be a numpy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8:
        raise FrameError(f"the frame's dtype must be uint8, not {frame.dtype}")
    if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)):
        raise FrameError(f"the frame's shape must be (height, width) or (height, width, 3), not {frame.shape}")
    height, width = frame.shape[:2]
    check_size(width, height)
    if min(width, height) < SMALLEST_SIDE:
        raise FrameError(f"the frame's shape is {frame.shape}; each side must have at least {SMALLEST_SIDE} pixels")
    return np.ascontiguousarray(frame).reshape(height, width, -1)
