"""Another detector's boxes, held against the judge's belief and our detections."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Mask
from .settings import SettingError

RIM = 0.2  # of a box, on each side: it shows the background and the neighbours as much as the object
EVEN_BELIEF = 0.4  # Under a half, since even the middle of a mover's box holds some background.
STEEPNESS = 10.0  # logits from no belief to full belief, as in the judge
FRACTIONS_BELOW = 2.0  # No detector finds things this small, all in the top left corner.
FITS = ("letterbox", "letterbox_top_left", "stretch", "crop")  # ways to fit a frame into a network's picture
SAME_IOU = 0.25  # Two detectors' boxes of one object overlap this much; ours may hold its shadow, or lack its legs.


@dataclass(frozen=True, eq=False)
class Belief:
    """How surely each pixel of the working size moves."""

    source: Callable[[], Mask]
    factor: float  # input pixels in one of these
    allowed: Mask | None  # where the picture is not ignored

    @functools.cached_property
    def levels(self) -> Mask:
        """From 0 to 255."""
        return self.source()

    def chance(self, left: float, top: float, width: float, height: float) -> float:
        """That a box in input pixels holds a mover; NaN if none of it is looked at."""
        rows, columns = self.levels.shape
        window = (
            _middle(top / self.factor, height / self.factor, rows),
            _middle(left / self.factor, width / self.factor, columns),
        )
        levels = self.levels[window] if self.allowed is None else self.levels[window][self.allowed[window] > 0]
        return 1 / (1 + math.exp(STEEPNESS * (EVEN_BELIEF - np.median(levels) / 255))) if levels.size else math.nan


def _middle(start: float, length: float, limit: int) -> slice:
    """Of the part that is in view."""
    first, end = max(start, 0), min(start + length, limit)
    rim = RIM * (end - first)
    return slice(math.floor(first + rim), math.ceil(end - rim)) if end > first else slice(0)


def checked_boxes(boxes: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """In the pixels of a picture of that shape, though they may be given as fractions of it."""
    wanted = "boxes must be N x 4 numbers (left, top, width, height)"
    try:
        given = np.asarray(boxes, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}: {error}") from None
    if given.shape != (0,) and (given.ndim != 2 or given.shape[1] != 4):
        raise ValueError(f"{wanted}, not of shape {given.shape}")
    given = given.reshape(-1, 4)
    # One broken box must not cost the others their answers: it becomes an empty one.
    usable = np.all(np.c_[np.abs(given) < 1e9, given[:, 2:] > 0], axis=1, keepdims=True)
    given = np.where(usable, given, 0.0)
    return given * np.tile(shape[1::-1], 2) if (np.abs(given) < FRACTIONS_BELOW).all() else given


def picture_shape(boxes_size: object) -> tuple[int, int] | None:
    """Height and width, from a text such as 640x480. None for an empty one."""
    if not boxes_size:
        return None
    if found := re.fullmatch(r"\s*([1-9][0-9]{0,4})\s*[xX×]\s*([1-9][0-9]{0,4})\s*", str(boxes_size)):
        return int(found[2]), int(found[1])
    raise SettingError(f"boxes_size must be a width and a height, such as 640x640, not {boxes_size!r}")


def in_frame_pixels(boxes: np.ndarray, picture: tuple[int, ...], fit: str, frame: tuple[int, ...]) -> np.ndarray:
    """Boxes in the pixels of a network's picture, into which the frame was fitted. The two are given by shape."""
    theirs, ours = np.array(picture[1::-1]), np.array(frame[1::-1])
    scale = theirs / ours
    if fit != "stretch":
        scale[:] = scale.max() if fit == "crop" else scale.min()
    corner = 0 if fit == "letterbox_top_left" else (theirs - scale * ours) / 2
    return np.c_[(boxes[:, :2] - corner) / scale, boxes[:, 2:] / scale]
