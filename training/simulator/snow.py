"""Snow and rain that fall close to the lens. They move, but are no objects."""

from __future__ import annotations

import cv2
import numpy as np

from moving_bg_ros.core.arrays import Floats

from .camera import Size
from .chance import Chance

_BITS = 4  # after the point, in OpenCV's drawing


class Snow:
    def __init__(self, chance: Chance, size: Size) -> None:
        random, count = np.random.default_rng(chance.getrandbits(32)), int(chance.scale(15, 220))
        self._size, self._starts = size, random.random((count, 2)) * size
        nearness = random.uniform(chance.uniform(0.3, 1), 1, count)
        wind, fall_px_s = np.array([chance.within(0.5), 1]), chance.scale(30, 400)
        self._velocities = fall_px_s * (wind + random.uniform(-1, 1, (count, 2)) * (0.3, 0.55)) * nearness[:, None]
        self._widths = np.maximum(np.rint(chance.scale(1.5, 7) * nearness), 1).astype(int)
        self._streak_s, self._opacity = chance.choice((0, 0, chance.scale(0.005, 0.04))), chance.randint(110, 255)
        self._blur_px = chance.uniform(0.5, 1.3)

    def cover(self, t: float) -> Floats:
        """How much of each pixel it hides."""
        cover, heads = np.zeros(self._size[::-1], np.uint8), (self._starts + self._velocities * t) % self._size
        ends = (
            np.rint(each * 2**_BITS).astype(int).tolist() for each in (heads, heads - self._velocities * self._streak_s)
        )
        for head, tail, width in zip(*ends, self._widths.tolist(), strict=True):
            cv2.line(cover, head, tail, self._opacity, width, cv2.LINE_AA, _BITS)
        return cv2.GaussianBlur(cover / np.float32(255), (0, 0), self._blur_px)
