"""A frame at its full size, with ever smaller copies."""

from __future__ import annotations

import cv2
import numpy as np

from ..arrays import Image
from ..compiled.planes import new_planes, picture

SMALLEST_SIDE = 4


class Snapshot:
    """Buffers, which `fill` reuses. Colour starts at half the size, as it does in video."""

    def __init__(self, height: int, width: int) -> None:
        self.shapes = [(height, width)]
        while min(self.shapes[-1]) >= 2 * SMALLEST_SIDE:
            self.shapes.append((self.shapes[-1][0] // 2, self.shapes[-1][1] // 2))
        self.grey = [new_planes(1, *shape, np.uint8) for shape in self.shapes]
        self.colour: list[Image] = [np.zeros((*shape, 3), np.uint8) for shape in self.shapes[1:]]

    def fill(self, image: Image, in_colour: bool) -> None:
        greys = [picture(planes, *shape)[0] for planes, shape in zip(self.grey, self.shapes, strict=True)]
        if image.shape[2] == 3:
            cv2.cvtColor(image, cv2.COLOR_BGR2GRAY, greys[0])
        else:
            greys[0][:] = image[..., 0]
        _halve_in_turn(greys)
        if in_colour:
            _halve_in_turn([image, *self.colour])


def _halve_in_turn(images: list[Image]) -> None:
    for finer, coarser in zip(images, images[1:], strict=False):
        height, width = coarser.shape[:2]
        cv2.resize(finer[: 2 * height, : 2 * width], (width, height), coarser, interpolation=cv2.INTER_AREA)
