"""What may be fixed to a camera: bars, an image circle, a bonnet, propellers, burnt-in text and dirt."""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from moving_bg_ros.core.arrays import Floats, Mask

from .camera import Size
from .chance import Chance

KINDS = {"bars": 1, "circle": 1, "bonnet": 3, "propellers": 1.2, "text": 4.5, "dirt": 3.5}
Drawing = Callable[[Mask, float], object]  # sets what is covered at a time


class Fixture:
    def __init__(self, kind: str, chance: Chance, size: Size) -> None:
        self._chance, self._size, self._blur_px = chance, size, 0.5
        self._unit_px = size[0] / 320
        self._paint: Floats = np.zeros((size[1], size[0], 3), np.float32)
        self._drawings: list[Drawing] = list(getattr(self, f"_{kind}")()) if kind else []

    def at(self, t: float) -> tuple[Floats, Floats]:
        """Its light, and how much of each pixel it covers."""
        cover = np.zeros(self._size[::-1], np.uint8)
        for draw in self._drawings:
            draw(cover, t)
        return self._paint, cv2.GaussianBlur(cover / np.float32(255), (0, 0), self._blur_px)

    def _bars(self) -> list[Drawing]:
        (width, height), bar = self._size, self._chance.randint(3, self._size[1] // 6)
        size = (width, bar) if self._chance.happens(0.6) else (bar, height)
        starts = (0, 0), (width - size[0], height - size[1])
        return [lambda cover, t: [cv2.rectangle(cover, (*start, *size), 255, -1) for start in starts]]

    def _circle(self) -> list[Drawing]:
        (width, height), self._blur_px = self._size, self._chance.uniform(0.5, 3)
        radius = int(width * self._chance.uniform(0.38, 0.55))
        return [
            lambda cover, t: cover.fill(255),
            lambda cover, t: cv2.circle(cover, (width // 2, height // 2), radius, 0, -1),
        ]

    def _bonnet(self) -> list[Drawing]:
        chance, (width, height) = self._chance, self._size
        middle = int(width * chance.uniform(0.3, 0.7)), chance.choice((height, height, height, 0))
        axes = int(width * chance.scale(0.4, 6)), int(height * chance.uniform(0.08, 0.25))
        random = np.random.default_rng(chance.getrandbits(32))
        for _ in range(2):
            blotches = random.random((int(chance.scale(4, 100)), int(chance.scale(4, 160)), 1)) ** chance.scale(1, 4)
            light = (blotches * chance.colour() * 0.6 + 0.03).astype(np.float32)
            self._paint += cv2.resize(light, self._size, interpolation=cv2.INTER_LINEAR)
        return [lambda cover, t: cv2.ellipse(cover, middle, axes, 0, 0, 360, 255, -1)]

    def _propellers(self) -> list[Drawing]:
        chance, (width, height), self._blur_px = self._chance, self._size, self._chance.uniform(0.7, 3)
        self._paint[:] = chance.choice((0.05, 0.05, 0.8))
        axes, opacity = (chance.uniform(0.2, 0.5) * width, chance.uniform(4, 16)), chance.randint(70, 240)
        y, degrees_a_second = height * chance.uniform(-0.05, 0.2), chance.uniform(1000, 9000)
        return [
            lambda cover, t, x=x: cv2.ellipse(cover, ((x, y), axes, (degrees_a_second + x) * t % 180), opacity, -1)  # type: ignore[misc]
            for x in (0, width)
        ]

    def _text(self) -> list[Drawing]:
        chance, (width, height) = self._chance, self._size
        self._paint[:] = chance.choice(((1, 1, 1), (1, 1, 1), (1, 1, 1), (0, 0, 0), (0.1, 1, 0.2)))
        self._blur_px, marker = chance.uniform(0.3, 0.7), chance.choice((cv2.MARKER_CROSS,) * 3 + (cv2.MARKER_SQUARE,))
        middle, reach = (width // 2, height // 2), chance.randint(8, 30)
        sight: list[Drawing] = [lambda cover, t: cv2.drawMarker(cover, middle, 255, marker, reach)]
        return [self._caption() for _ in range(chance.randint(1, 5))] + sight * chance.happens(0.5)

    def _caption(self) -> Drawing:
        chance, (width, height) = self._chance, self._size
        row = chance.choice((chance.uniform(0.05, 0.14), chance.uniform(0.9, 0.98), chance.random()))
        start, scale = (chance.randrange(width * 3 // 4), int(height * row)), chance.uniform(0.25, 0.55)
        thickness = 1 + chance.happens(self._unit_px - 1)
        words = "".join(chance.choices("0123456789:. ALTVm", k=chance.randint(0, 10)))
        value, rate, font = chance.uniform(0, 900), chance.scale(1, 300), chance.choice((0, 0, 1, 2))
        size = scale * self._unit_px

        def draw(cover: Mask, t: float) -> None:
            cv2.putText(cover, f"{words}{math.floor(value + rate * t)}", start, font, size, 255, thickness, cv2.LINE_AA)

        return draw

    def _dirt(self) -> list[Drawing]:
        chance, (width, height), self._blur_px = self._chance, self._size, self._chance.uniform(0.8, 3)
        self._paint[:] = chance.choice((0, 0, 0.5, chance.uniform(0.3, 1)))
        spots = [
            ((chance.randrange(width), chance.randrange(height)), chance.randint(2, 12), chance.randint(70, 200))
            for _ in range(chance.randint(2, 12))
        ]
        return [lambda cover, t: [cv2.circle(cover, *spot, -1) for spot in spots]]
