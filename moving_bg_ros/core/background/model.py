"""The interface that every background model offers to the pipeline."""

from __future__ import annotations

from abc import ABC, abstractmethod

from ...arrays import Floats, Image, Mask, Matrix
from ...settings import Settings
from ..compiled import Workers
from ..compiled.planes import copy_mask, new_planes
from ..flow.cells import Motion
from ..frame.frame import Frame

# The layers of what `subtract` returns.
CHANGED = 0  # from -1, surely the background, through 0, no telling, to 1 and more, surely something else
SHADED = 1  # 1 where the change could be a shadow


class BackgroundModel(ABC):
    """What the scene looks like without its movers.

    Every array that goes in or comes out is in a frame's coordinates, wherever the model keeps its own state.
    """

    @abstractmethod
    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None: ...

    @abstractmethod
    def subtract(self, frame: Frame, motion: Motion) -> Floats:
        """Follow the camera to `frame`, and say where the two differ, as planes that the next call reuses."""

    @abstractmethod
    def learn(self, movers: Mask) -> None:
        """Take in the frame last subtracted. `movers` marks what the later stages kept as objects."""

    @abstractmethod
    def image(self) -> Image:
        """The background as the last frame's camera would see it, in the shape of that frame's pixels."""


class YesNoModel(BackgroundModel):
    """A model as the papers have it: it follows a homography, and calls each pixel foreground or background."""

    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None:
        self._difference = new_planes(2, *first_frame.shape[:2])

    @abstractmethod
    def foreground(self, frame: Image, previous_from_frame: Matrix) -> Mask:
        """Follow the camera to `frame`, and mark the pixels that the model does not explain."""

    def subtract(self, frame: Frame, motion: Motion) -> Floats:
        copy_mask(self.foreground(frame.pixels, motion.previous_from_frame), -1.0, 1.0, self._difference)
        return self._difference
