"""The latest frame of a video, and the last key frame before it, at the working size."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..arrays import Image, Mask
from ..compiled import Workers
from ..compiled.planes import picture
from ..settings import Settings
from .frame import Frame
from .freeze import FreezeWatch
from .ignored import Ignored
from .scaling import Scaling

BLACK_BELOW, WHITE_ABOVE = 20, 250  # grey levels; video's black is 16
FAINTEST_DETAIL = 16  # grey levels; noise spans less
# A frame repeats the last fresh one if no pixel has changed by this share of what fresh frames have lately brought.
REPEAT_SHARE = 0.25
CHANGE_MEMORY_S = 0.3
LONGEST_REPEAT_S = 0.2  # as for a camera at 5 frames a second; a scene that falls still must not blind us for longer


class Feed:
    def __init__(
        self, input_shape: tuple[int, ...], settings: Settings, ignore_mask: Mask | None, workers: Workers
    ) -> None:
        height, width, channels = self.input_shape = input_shape
        self._workers, self._to_grey = workers, settings.grey and channels == 3
        self.scaling = Scaling(height, width, settings.working_pixels)
        self.ignored = Ignored(ignore_mask, (height, width), self.scaling.shape)
        self.frame, self.previous = (Frame(*self.scaling.shape, 1 if self._to_grey else channels) for _ in range(2))
        self.is_key = True  # whether later frames are compared with this one
        self.freeze = FreezeWatch(settings.frozen_after_s)
        self._last_pixels: Image | None = None
        self._fresh_pixels: Image | None = None
        self._usual_change = self._since_fresh_s = 0.0

    def take(self, image: Image, step_s: float, even_if_repeated: bool) -> bool:
        """Make `image` the latest frame, unless it repeats the last fresh one. Returns whether it is fresh."""
        pixels = self.scaling.shrink(image, self._workers)
        change = math.inf if self._last_pixels is None else cv2.norm(pixels, self._last_pixels, cv2.NORM_INF)
        self.freeze.update(image, change, step_s)
        is_fresh = even_if_repeated or self._is_fresh(pixels, change, step_s)
        self._last_pixels = pixels
        if is_fresh:
            if self.is_key:
                self.frame, self.previous = self.previous, self.frame
            self._fresh_pixels, self._since_fresh_s, self.is_key = pixels, 0.0, True
            self.frame.fill(np.atleast_3d(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)) if self._to_grey else pixels)
        return is_fresh

    def _is_fresh(self, pixels: Image, change: float, step_s: float) -> bool:
        """`change` is since the last frame. A repeat need not be identical, since a codec may have retouched it."""
        if self._fresh_pixels is None:
            return True
        self._usual_change *= math.exp(-step_s / CHANGE_MEMORY_S)
        self._since_fresh_s += step_s
        if not change:
            return False
        if self._last_pixels is not self._fresh_pixels:
            change = cv2.norm(pixels, self._fresh_pixels, cv2.NORM_INF)
        if change < REPEAT_SHARE * self._usual_change and self._since_fresh_s < LONGEST_REPEAT_S:
            return False
        self._usual_change = max(change, self._usual_change)
        return True

    def is_blank(self) -> bool:
        """All black or all white: a lens cap, the sun. One light in a night sky is not blank."""
        if BLACK_BELOW < self.frame.brightness < WHITE_ABOVE:
            return False
        return bool(np.ptp(picture(self.frame.pyramid[0], *self.frame.shape)) < FAINTEST_DETAIL)
