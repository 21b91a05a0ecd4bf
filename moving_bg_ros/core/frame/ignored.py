"""The parts of the picture that say nothing about the scene: a bonnet, propellers, burnt-in text, the frame's rim."""

from __future__ import annotations

import cv2
import numpy as np

from ..arrays import Mask
from ..compiled.patch import SIDE
from ..settings import SettingError

RIM_PX = 3  # many cameras darken it, and it then seems to travel with them


def read_ignore_mask(path: str) -> Mask:
    try:
        contents = np.fromfile(path, np.uint8)
    except OSError as error:
        raise SettingError(f"ignore_mask: cannot read {path!r}: {error.strerror}") from error
    image = cv2.imdecode(contents, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH) if contents.size else None
    if image is None:
        raise SettingError(f"ignore_mask: {path!r} is not an image")
    ignored = image > image.max() / 2
    if ignored.all():
        raise SettingError(
            f"ignore_mask: {path!r} hides the whole picture; make it black where the detector should look"
        )
    return ignored.astype(np.uint8) * np.uint8(255)


class Ignored:
    def __init__(self, ignore_mask: Mask | None, input_shape: tuple[int, int], shape: tuple[int, int]) -> None:
        self.allowed: Mask | None = None  # at the working size
        self._allowed_in_input: Mask | None = None
        hidden = np.zeros(shape, np.uint8)
        if ignore_mask is not None:
            in_input = cv2.resize(ignore_mask, input_shape[::-1], interpolation=cv2.INTER_NEAREST)
            hidden[cv2.resize(in_input, shape[::-1], interpolation=cv2.INTER_AREA) > 0] = 255
            self.allowed, self._allowed_in_input = ~hidden, ~in_input
        hidden[:RIM_PX] = hidden[-RIM_PX:] = hidden[:, :RIM_PX] = hidden[:, -RIM_PX:] = 255
        # Where the middle of a patch must not lie.
        self.unusable: Mask = cv2.dilate(hidden, np.ones((SIDE + 1, SIDE + 1), np.uint8))

    def cleared(self, mask: Mask) -> Mask:
        """A mask at the working size, without the ignored pixels."""
        return mask if self.allowed is None else mask & self.allowed

    def allows(self, x: float, y: float) -> bool:
        """Whether a place in input pixels is looked at."""
        allowed = self._allowed_in_input
        return allowed is None or bool(allowed[min(int(y), len(allowed) - 1), min(int(x), allowed.shape[1] - 1)])

    def erase(self, mask: Mask) -> None:
        """Clear the ignored pixels of a mask at the input's size, which filling an object's holes may have set."""
        if self._allowed_in_input is not None:
            mask &= self._allowed_in_input
