"""The default model: one Gaussian per pixel, carried along with the ground, that knows its own age.

The age counts the frames in which the pixel has agreed with the model. A young model says little and learns fast,
so newly seen ground, and ground that a mover has just uncovered, leave no ghost.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Image, Mask, Shorts
from ..compiled import Workers, inline, kernel
from ..compiled.patch import MARGIN, REACH, SHORT_ONE, SIDE, Patch, at, filled, larger, read_stored, root, smaller, unit
from ..compiled.planes import blend, clamp, extend_edges, load, look_ahead, new_shorts, sample, store, tiles
from ..frame.frame import Frame, to_pixels
from ..settings import Settings
from .carry import sharp_sample, tile_source, tile_stretch, within_frame
from .model import BackgroundModel, Difference, SceneMotion

EDGE_SLACK_PX = 0.35  # An edge is never quite where the model has it, so this much of its slope is forgiven.
DIFFERENT_ABOVE = 3.0  # standard deviations, which noise seldom reaches
MEMORY_S = 1.0  # the greatest age, and the time in which a hidden pixel's age falls to a third
CONTRADICTED_KEPT = 0.85  # of its age, in each frame, by a pixel that differs without a mover on it

_DEVIATION, _AGE, _MEAN = 0, 1, 2  # the layers of the state; the mean has one for each channel
_CHANGED, _ERROR, _MOVERS = range(3)


class _Observation(NamedTuple):
    """A frame, and what is known of each of its pixels."""

    colour: Shorts
    notes: Shorts  # _CHANGED, _ERROR, _MOVERS
    height: int
    width: int
    threshold: float


class Gaussian(BackgroundModel):
    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None:
        self._workers, frame = workers, Frame.of(first_frame)
        # With a judge, the sensitivity applies to its verdict instead.
        threshold = DIFFERENT_ABOVE * (1.0 if settings.motion_check else settings.threshold_scale)
        self._seen = _Observation(frame.colour, new_shorts(3, *frame.shape), *frame.shape, threshold)
        self._state, self._spare = (new_shorts(_MEAN + len(frame.colour), *frame.shape) for _ in range(2))
        self._state[_MEAN:] = frame.colour

    def subtract(self, frame: Frame, motion: SceneMotion) -> Difference:
        self._seen, self._motion = _Observation(frame.colour, *self._seen[1:]), motion
        self._state, self._spare = self._spare, self._state
        self._workers.over_rows(_subtract, tiles(frame.shape[0]), self._spare, motion, self._seen, self._state)
        return Difference(self._seen.notes[:1], self._state[_MEAN:])

    def learn(self, movers: Mask) -> None:
        _note_movers(movers, self._seen.notes)
        oldest = max(MEMORY_S / self._motion.step_s, 6.0)
        self._workers.over_rows(_learn, tiles(len(movers)), self._seen, oldest, self._motion.noise, self._state)
        _extend(self._state, self._seen.height, self._seen.width)

    def image(self) -> Image:
        return to_pixels(self._state[_MEAN:], self._seen.height, self._seen.width)


@kernel
def _subtract(first: int, end: int, old: Shorts, motion: SceneMotion, seen: _Observation, new: Shorts) -> None:
    (homography, ground, (gain, offset), _, noise), (colour, notes, height, width, threshold) = motion, seen
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, width, SIDE):
            look_ahead(old, _MEAN + 3, x, y)
            look_ahead(colour, 3, x, y)
            look_ahead(new, _MEAN + 3, x, y)
            look_ahead(notes, 2, x, y)
            from_x, from_y = tile_source(ground, x, y)
            near_x, near_y = math.floor(from_x + 0.5), math.floor(from_y + 0.5)
            known, place = within_frame(from_x, from_y, height, width), at(old, _MEAN, near_x, near_y)

            # The tile moves as one; its slopes make up for the turn and zoom within it.
            slope_x = (read_stored(place, 1, 0) - read_stored(place, -1, 0)) * (unit(place) / 2)
            slope_y = (read_stored(place, 0, 1) - read_stored(place, 0, -1)) * (unit(place) / 2)
            stretch_x, stretch_y = tile_stretch(homography, x, y)
            expected = sharp_sample(old, _MEAN, from_x, from_y) + slope_x * stretch_x + slope_y * stretch_y
            error = _take_mean(new, colour, 0, x, y, clamp(expected * gain + offset, 0, 255), known)
            error = larger(abs(error) - EDGE_SLACK_PX * (abs(slope_x) + abs(slope_y)), filled(0))
            squared = error * error
            for channel in range(1, len(colour)):
                expected = gain * sharp_sample(old, _MEAN + channel, from_x, from_y)
                error = _take_mean(new, colour, channel, x, y, expected, known)
                squared += error * error

            age, deviation = sample(old, _AGE, from_x, from_y) * known, load(old, _DEVIATION, near_x, near_y) * known
            error, limit = root(squared), threshold * root(deviation * deviation + noise * noise)
            store(new, _AGE, x, y, age)
            store(new, _DEVIATION, x, y, deviation)
            store(notes, _CHANGED, x, y, (error - limit) * age / ((error + limit) * (age + 2)))
            store(notes, _ERROR, x, y, error)


@inline
def _take_mean(state: Shorts, colour: Shorts, channel: int, x: int, y: int, expected: Patch, known: Patch) -> Patch:
    """Store the carried mean, or the frame where there is none. Returns its error."""
    now = load(colour, channel, x, y)
    error = (expected - now) * known
    store(state, _MEAN + channel, x, y, now + error)
    return error


@kernel
def _note_movers(movers: Mask, notes: Shorts) -> None:
    """With a rim of one pixel."""
    (height, width), columns = movers.shape, np.zeros(movers.shape[1] + 2, np.uint8)
    for y in range(height):
        above, row, below = movers[max(y - 1, 0)], movers[y], movers[min(y + 1, height - 1)]
        for x in range(width):
            columns[x + 1] = above[x] | row[x] | below[x]
        noted = notes[_MOVERS, MARGIN + y, MARGIN:]
        for x in range(width):
            noted[x] = (columns[x] | columns[x + 1] | columns[x + 2]) & SHORT_ONE


@kernel
def _extend(state: Shorts, height: int, width: int) -> None:
    extend_edges(state, height, width, REACH)


@kernel
def _learn(first: int, end: int, seen: _Observation, oldest: float, noise: float, state: Shorts) -> None:
    colour, notes, _, width, threshold = seen
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, width, SIDE):
            error, deviation = load(notes, _ERROR, x, y), load(state, _DEVIATION, x, y)
            squared, variance = error * error, deviation * deviation
            free, differs = 1 - load(notes, _MOVERS, x, y), squared > threshold**2 * (variance + noise * noise)
            kept = blend(1.0, blend(1 - 1 / oldest, CONTRADICTED_KEPT, free), differs)
            age = load(state, _AGE, x, y) * kept
            store(state, _AGE, x, y, smaller(age + free * (1 - differs), oldest))

            rate, squared = free / (age + 1), smaller(squared, DIFFERENT_ABOVE**2 * (variance + noise * noise))
            store(state, _DEVIATION, x, y, root(blend(variance, squared, smaller(rate, 1 / 8))))
            look_ahead(state, _MEAN + 3, x, y)
            look_ahead(colour, 3, x, y)
            look_ahead(notes[_ERROR:], 2, x, y)
            for channel in range(len(colour)):
                mean = blend(load(state, _MEAN + channel, x, y), load(colour, channel, x, y), rate)
                store(state, _MEAN + channel, x, y, mean)
