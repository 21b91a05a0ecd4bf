"""The default model: one Gaussian per pixel, carried along with the ground, that knows its own age.

The age counts the frames in which the pixel has agreed with the model. A young model says little and learns fast,
so newly seen ground, and ground that a mover has just uncovered, leave no ghost.
"""

from __future__ import annotations

import math

import cv2

from ...arrays import Floats, Image, Mask
from ...settings import Settings
from ..compiled import Workers, inline, kernel
from ..compiled.patch import REACH, SIDE, Patch, at, filled, larger, read, root, smaller
from ..compiled.planes import blend, clamp, copy_mask, extend_edges, load, look_ahead, new_planes, sample, store, tiles
from ..frame.frame import Frame, to_pixels
from .carry import sharp_sample, tile_source, tile_stretch, within_frame
from .model import BackgroundModel, Difference, SceneMotion

EDGE_SLACK_PX = 0.35  # An edge is never quite where the model has it, so this much of its slope is forgiven.
DIFFERENT_ABOVE = 3.0  # standard deviations, which noise seldom reaches
MEMORY_S = 1.0  # the greatest age, and the time in which a hidden pixel's age falls to a third
CONTRADICTED_KEPT = 0.85  # of its age, in each frame, by a pixel that differs without a mover on it

_VARIANCE, _AGE, _MEAN = 0, 1, 2  # The mean has a layer for each channel.
_SQUARED_ERROR = 1  # a layer after `changed`
_TINY = 1e-6  # Keeps what decays from fading into slow denormal numbers.


class Gaussian(BackgroundModel):
    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None:
        self._workers = workers
        # With a judge, the sensitivity applies to its verdict instead.
        self._threshold = DIFFERENT_ABOVE * (1.0 if settings.motion_check else settings.tolerance)
        self._frame = frame = Frame.of(first_frame)
        self._state, self._spare = (new_planes(_MEAN + len(frame.colour), *frame.shape) for _ in range(2))
        self._state[_MEAN:] = frame.colour
        self._changed, self._movers = new_planes(2, *frame.shape), new_planes(1, *frame.shape)

    def subtract(self, frame: Frame, motion: SceneMotion) -> Difference:
        self._frame, self._motion = frame, motion
        self._state, self._spare = self._spare, self._state
        seen = frame.colour, *frame.shape, self._threshold
        self._workers.over_rows(
            _subtract, tiles(frame.shape[0]), self._spare, motion, *seen, self._state, self._changed
        )
        return Difference(self._changed[:1], self._state[_MEAN:])

    def learn(self, movers: Mask) -> None:
        (height, width), motion = self._frame.shape, self._motion
        copy_mask(cv2.dilate(movers, None), 0.0, 1.0, self._movers)
        seen = self._frame.colour, self._changed, self._movers, width
        oldest = max(MEMORY_S / motion.step_s, 6.0)
        self._workers.over_rows(_learn, tiles(height), *seen, oldest, motion.noise, self._state)
        extend_edges(self._state, height, width, REACH)

    def image(self) -> Image:
        return to_pixels(self._state[_MEAN:], *self._frame.shape)


@kernel
def _subtract(
    first: int, end: int, old: Floats, motion: SceneMotion, colour: Floats, height: int, width: int, threshold: float,
    new: Floats, changed: Floats,
) -> None:  # fmt: skip
    homography, ground, (gain, offset), _, noise = motion
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, width, SIDE):
            look_ahead(old, x, y)
            look_ahead(colour, x, y)
            look_ahead(new, x, y)
            look_ahead(changed, x, y)
            from_x, from_y = tile_source(ground, x, y)
            near_x, near_y = math.floor(from_x + 0.5), math.floor(from_y + 0.5)
            known, place = within_frame(from_x, from_y, height, width), at(old, _MEAN, near_x, near_y)

            # The tile moves as one; its slopes make up for the turn and zoom within it.
            slope_x = (read(place, 1, 0) - read(place, -1, 0)) * 0.5
            slope_y = (read(place, 0, 1) - read(place, 0, -1)) * 0.5
            stretch_x, stretch_y = tile_stretch(homography, x, y)
            expected = sharp_sample(old, _MEAN, from_x, from_y) + slope_x * stretch_x + slope_y * stretch_y
            error = _take_mean(new, colour, 0, x, y, clamp(expected * gain + offset, 0, 255), known)
            error = larger(abs(error) - EDGE_SLACK_PX * (abs(slope_x) + abs(slope_y)), filled(0))
            squared = error * error
            for channel in range(1, len(colour)):
                expected = gain * sharp_sample(old, _MEAN + channel, from_x, from_y)
                error = _take_mean(new, colour, channel, x, y, expected, known)
                squared += error * error

            age, variance = sample(old, _AGE, from_x, from_y) * known, load(old, _VARIANCE, near_x, near_y) * known
            deviations = root(squared / (variance + noise * noise))
            store(new, _AGE, x, y, age)
            store(new, _VARIANCE, x, y, variance)
            store(changed, 0, x, y, (deviations - threshold) / (deviations + threshold) * (age + _TINY) / (age + 2))
            store(changed, _SQUARED_ERROR, x, y, squared)


@inline
def _take_mean(state: Floats, colour: Floats, channel: int, x: int, y: int, expected: Patch, known: Patch) -> Patch:
    """Store the carried mean, or the frame where there is none. Returns its error."""
    now = load(colour, channel, x, y)
    error = (expected - now) * known
    store(state, _MEAN + channel, x, y, now + error)
    return error


@kernel
def _learn(
    first: int, end: int, colour: Floats, changed: Floats, movers: Floats, width: int, oldest: float, noise: float,
    state: Floats,
) -> None:  # fmt: skip
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, width, SIDE):
            look_ahead(state, x, y)
            look_ahead(colour, x, y)
            look_ahead(changed, x, y)
            free, differs = 1 - load(movers, 0, x, y), load(changed, 0, x, y) > 0
            kept = blend(1.0, blend(1 - 1 / oldest, CONTRADICTED_KEPT, free), differs)
            age = load(state, _AGE, x, y) * kept
            store(state, _AGE, x, y, smaller(age + free * (1 - differs), oldest) + _TINY)

            rate, variance = free / (age + 1), load(state, _VARIANCE, x, y)
            squared = smaller(load(changed, _SQUARED_ERROR, x, y), DIFFERENT_ABOVE**2 * (variance + noise * noise))
            store(state, _VARIANCE, x, y, blend(variance, squared, smaller(rate, 1 / 8)) + _TINY)
            for channel in range(len(colour)):
                mean = blend(load(state, _MEAN + channel, x, y), load(colour, channel, x, y), rate)
                store(state, _MEAN + channel, x, y, mean)
