"""The interface that every background model offers to the pipeline."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from ..arrays import Floats, Image, Mask, Matrix, Shorts
from ..compiled import Workers
from ..compiled.planes import copy_mask, new_shorts
from ..frame.frame import Frame, split_colour
from ..settings import Settings


class SceneMotion(NamedTuple):
    """How the static scene changed since the previous frame."""

    previous_from_frame: Matrix
    ground: Floats  # the shift of each cell
    exposure: tuple[float, float]  # gain and offset
    step_s: float
    noise: float  # of one pixel, in grey levels


class Difference(NamedTuple):
    """What a model makes of a frame, as planes that the next frame reuses."""

    changed: Shorts  # from -1, surely the background, through 0, no telling, to 1, surely something else
    expected: Shorts  # the background, in the form of `Frame.colour`


class BackgroundModel(ABC):
    """What the scene looks like without its movers.

    Every array that goes in or comes out is in a frame's coordinates, wherever the model keeps its own state.
    """

    @abstractmethod
    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None: ...

    @abstractmethod
    def subtract(self, frame: Frame, motion: SceneMotion) -> Difference:
        """Follow the camera to `frame`, and say where the two differ."""

    @abstractmethod
    def learn(self, movers: Mask) -> None:
        """Take in the frame last subtracted. `movers` marks what the later stages kept as objects."""

    @abstractmethod
    def image(self) -> Image:
        """The background as the last frame's camera would see it, in the shape of that frame's pixels."""


class YesNoModel(BackgroundModel):
    """A model as the papers have it: it follows a homography, and calls each pixel foreground or background."""

    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None:
        height, width, channels = first_frame.shape
        self._difference = Difference(new_shorts(1, height, width), new_shorts(channels, height, width))
        self._judged = settings.motion_check

    @abstractmethod
    def foreground(self, frame: Image, previous_from_frame: Matrix) -> Mask:
        """Follow the camera to `frame`, and mark the pixels that the model does not explain."""

    def subtract(self, frame: Frame, motion: SceneMotion) -> Difference:
        # Halfway to sure, since these models do not say by how much a pixel differs.
        copy_mask(self.foreground(frame.pixels, motion.previous_from_frame), -0.5, 0.5, self._difference.changed)
        if self._judged:  # Only the judge looks at it.
            split_colour(self.image(), self._difference.expected)
        return self._difference
