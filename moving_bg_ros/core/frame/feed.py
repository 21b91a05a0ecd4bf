"""The latest two frames of a video, at the working size."""

from __future__ import annotations

import cv2
import numpy as np

from ...arrays import Image, Mask
from ...settings import Settings
from ..compiled import Workers
from ..compiled.planes import picture
from .frame import Frame
from .ignored import Ignored
from .scaling import Scaling

BLACK_BELOW, WHITE_ABOVE = 20, 250  # grey levels; video's black is 16
FAINTEST_DETAIL = 16  # grey levels; noise spans less


def _are_equal(one: Image, other: Image) -> bool:
    middle = len(one) // 2  # which nearly always settles it
    return one[middle].tobytes() == other[middle].tobytes() and np.array_equal(one, other)


class Feed:
    def __init__(
        self, input_shape: tuple[int, ...], settings: Settings, ignore_mask: Mask | None, workers: Workers
    ) -> None:
        height, width, channels = self.input_shape = input_shape
        self._workers, self._to_grey = workers, settings.grey and channels == 3
        self.scaling = Scaling(height, width, settings.working_pixels)
        self.ignored = Ignored(ignore_mask, (height, width), self.scaling.shape)
        self.frame, self.previous = (Frame(*self.scaling.shape, 1 if self._to_grey else channels) for _ in range(2))
        self._last_pixels: Image | None = None

    def take(self, image: Image, even_if_repeated: bool) -> bool:
        """Make `image` the latest frame, unless it only repeats that. Returns whether it did."""
        pixels = self.scaling.shrink(image, self._workers)
        earlier, self._last_pixels = self._last_pixels, pixels
        if not even_if_repeated and earlier is not None and _are_equal(earlier, pixels):
            return False
        self.frame, self.previous = self.previous, self.frame
        self.frame.fill(np.atleast_3d(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)) if self._to_grey else pixels)
        return True

    def is_blank(self) -> bool:
        """All black or all white: a lens cap, the sun. One light in a night sky is not blank."""
        if BLACK_BELOW < self.frame.brightness < WHITE_ABOVE:
            return False
        return bool(np.ptp(picture(self.frame.pyramid[0], *self.frame.shape)) < FAINTEST_DETAIL)
