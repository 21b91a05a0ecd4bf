"""The default model: one Gaussian per pixel, carried along with the ground, that knows its own age.

The age counts the frames in which the pixel has agreed with the model. A young model says little and learns fast,
so newly seen ground, and ground that a mover has just uncovered, leave no ghost.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from ...arrays import Floats, Image, Mask, Matrix
from ...settings import Settings
from ..compiled import Workers, inline, kernel
from ..compiled.patch import REACH, SIDE, Patch, at, filled, larger, mean, read, root, smaller
from ..compiled.planes import (
    blend,
    clamp,
    copy_mask,
    enlarged,
    extend_edges,
    load,
    look_ahead,
    new_planes,
    ramp,
    sample,
    store,
    tiles,
)
from ..flow.cells import CELL, ENCLOSED, MOVING, RESTING, STILL, Motion
from ..frame.frame import Frame, to_pixels
from .carry import sharp_sample, tile_source, tile_stretch, within_frame
from .model import CHANGED, SHADED, BackgroundModel

# What a pixel may differ by. An edge is never quite where the model has it, so part of its slope is forgiven.
NOISE_LEVELS = 2.0
NOISE_OF_BRIGHTNESS = 0.029
FIRST_VARIANCE = 9.0
EDGE_SLACK_PX = 0.54
COLOUR_SLACK_PX = 0.13  # times the slope of the brightness
COLOUR_WEIGHT = 1.8

# In standard deviations.
SAME_BELOW = 1.9
DIFFERENT_ABOVE = 3.8
SURELY_DIFFERENT_BY = 2.7  # beyond that
GLARING_ABOVE = 13.0  # from here to twice this, CHANGED goes on past 1, so that a bright speck outweighs its cell
GLARING_MORE = 0.64

MEMORY_S = 0.91
AGE_TO_ACCUSE = 2.6  # frames before a difference counts in full
AGE_TO_CLEAR = 4.0  # and before an agreement does
SUSPECT_SHARE = 0.08  # of the cells round a blank spot: when these move, its agreement adds no age
TEXTURED_STILL = 0.4  # a cell that is this STILL is not blank
VARIANCE_RATE = 0.19
MOVING_RATE_DISCOUNT = 0.57  # in a moving cell, or a slow mover would be learned before it is found
# The share of its age that a pixel keeps in a frame, when it:
CONTRADICTED_KEPT = 0.89  # differs, but is no mover's
HIDDEN_KEPT = 0.97  # differs, under a mover that passes or has paused
GHOST_KEPT = 0.93  # differs, in a part of a mover where nothing moves
MOVERS_OWN_KEPT = 0.91  # agrees with a mover, and so has probably learned it

# Light that changes over part of the frame.
LIGHT_REACH_TILES = 2.5
LIGHT_STIFFNESS = 0.13
LIGHT_LARGEST = 0.18  # a change of a greater share in one frame is an object's
BLACK = 20.0  # grey levels added before taking a ratio

# A shadow darkens the ground, within limits, and keeps its hue but for the sky's blue.
SHADOW_DARKEST = 0.23
SHADOW_BLUE = 0.048  # of the darkening
SHADOW_TINT_LEVELS = 3.1
SHADOW_TINT_OF_BRIGHTNESS = 0.065
SHADOW_TINT_OF_COLOUR = 0.27

_VARIANCE, _AGE, _MEAN = 0, 1, 2  # The mean has a layer for each channel.
_DEVIATIONS = 2  # A layer after CHANGED and SHADED.
_TINY = 1e-6  # Keeps what decays from fading into slow denormal numbers.


class Gaussian(BackgroundModel):
    def __init__(self, first_frame: Image, settings: Settings, workers: Workers) -> None:
        self._workers, self._strictness = workers, settings.tolerance
        self._frame = frame = Frame.of(first_frame)
        self._state, self._spare = (new_planes(_MEAN + len(frame.colour), *frame.shape) for _ in range(2))
        self._state[_MEAN:], self._state[_VARIANCE] = frame.colour, FIRST_VARIANCE
        self.difference = new_planes(3, *frame.shape)
        self._movers = new_planes(1, *frame.shape)
        self._light = np.zeros((*map(tiles, frame.shape), 2), np.float32)  # a tile's weight, and its weighted change

    def subtract(self, frame: Frame, motion: Motion) -> Floats:
        self._frame, self._motion = frame, motion
        self._state, self._spare = self._spare, self._state
        moved = self._spare, motion.previous_from_frame, motion.cells, *motion.exposure, self._local_gains()
        seen = frame.colour, *frame.shape, self._strictness
        self._workers.over_rows(_subtract, len(self._light), *moved, *seen, self._state, self.difference)
        return self.difference

    def learn(self, movers: Mask) -> None:
        copy_mask(cv2.dilate(movers, None), 0.0, 255.0, self._movers)
        oldest = max(MEMORY_S / self._motion.step_s, 6.0)
        seen = self._frame.colour, self.difference, self._motion.cells, self._movers, self._strictness
        self._workers.over_rows(_learn, len(self._light), *seen, oldest, self._state, self._light)
        extend_edges(self._state, *self._frame.shape, REACH)

    def image(self) -> Image:
        return to_pixels(self._state[_MEAN:], *self._frame.shape)

    def _local_gains(self) -> Floats:
        """How much brighter than the model the ground round each tile has stayed: a cloud's shadow, say."""
        smooth = cv2.GaussianBlur(self._light, (9, 9), LIGHT_REACH_TILES)
        return smooth[..., 1] / (smooth[..., 0] + np.float32(LIGHT_STIFFNESS))


@kernel
def _subtract(
    first: int, end: int, old: Floats, homography: Matrix, cells: Floats, gain: float, offset: float,
    local_gains: Floats, colour: Floats, height: int, width: int, strictness: float, new: Floats, difference: Floats,
) -> None:  # fmt: skip
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, width, SIDE):
            look_ahead(old, x, y)
            look_ahead(colour, x, y)
            look_ahead(new, x, y)
            look_ahead(difference, x, y)
            from_x, from_y = tile_source(cells, x, y)
            near_x, near_y = math.floor(from_x + 0.5), math.floor(from_y + 0.5)
            known, place = within_frame(from_x, from_y, height, width), at(old, _MEAN, near_x, near_y)

            # The tile moves as one; its slopes make up for the turn and zoom within it.
            slope_x, slope_y = (
                (read(place, 1, 0) - read(place, -1, 0)) * 0.5,
                (read(place, 0, 1) - read(place, 0, -1)) * 0.5,
            )
            stretch_x, stretch_y = tile_stretch(homography, x, y)
            expected = sharp_sample(old, _MEAN, from_x, from_y) + slope_x * stretch_x + slope_y * stretch_y
            lighter = local_gains[y // SIDE, x // SIDE]
            expected = clamp(expected * (gain * (1 + lighter)) + (offset + (offset + BLACK) * lighter), 0, 255)
            slope = abs(slope_x) + abs(slope_y)
            squared = _take_mean(new, colour, 0, x, y, expected, known, EDGE_SLACK_PX * slope)
            for channel in range(1, len(colour)):
                expected = gain * sharp_sample(old, _MEAN + channel, from_x, from_y)
                squared += COLOUR_WEIGHT * _take_mean(
                    new, colour, channel, x, y, expected, known, COLOUR_SLACK_PX * slope
                )

            age = sample(old, _AGE, from_x, from_y) * known
            variance = blend(FIRST_VARIANCE, load(old, _VARIANCE, near_x, near_y), known)
            store(new, _AGE, x, y, age)
            store(new, _VARIANCE, x, y, variance)
            shimmer = NOISE_OF_BRIGHTNESS * load(new, _MEAN, x, y)
            deviations = root(squared / (variance + NOISE_LEVELS**2 + shimmer * shimmer)) * (1 / strictness)
            differs = ramp(deviations - DIFFERENT_ABOVE, 0, SURELY_DIFFERENT_BY)
            differs += GLARING_MORE * ramp(deviations, GLARING_ABOVE, 2 * GLARING_ABOVE)
            differs *= ramp(age, 0, AGE_TO_ACCUSE)
            store(difference, CHANGED, x, y, differs - ramp(deviations, SAME_BELOW, 0) * ramp(age, 0, AGE_TO_CLEAR))
            store(difference, SHADED, x, y, _shaded(colour, new, x, y) if mean(differs) > 0 else filled(0))
            store(difference, _DEVIATIONS, x, y, deviations)


@inline
def _take_mean(
    state: Floats, colour: Floats, channel: int, x: int, y: int, expected: Patch, known: Patch, slack: Patch
) -> Patch:
    """Store the carried mean, or the frame where there is none. Returns the frame's squared error beyond `slack`."""
    now = load(colour, channel, x, y)
    error = (expected - now) * known
    store(state, _MEAN + channel, x, y, now + error)
    beyond = larger(abs(error) - slack, 0)
    return beyond * beyond


@inline
def _shaded(colour: Floats, state: Floats, x: int, y: int) -> Patch:
    lit, now = load(state, _MEAN, x, y) + 1, load(colour, 0, x, y)
    darker = (now < lit) * (now > SHADOW_DARKEST * lit)
    if len(colour) == 1:
        return darker
    red, green = now / lit * load(state, _MEAN + 1, x, y), now / lit * load(state, _MEAN + 2, x, y)
    blue = SHADOW_BLUE * (lit - now)
    off_red, off_green = load(colour, 1, x, y) - red + blue, 2 * (load(colour, 2, x, y) - green)
    tint = SHADOW_TINT_LEVELS + SHADOW_TINT_OF_BRIGHTNESS * now + SHADOW_TINT_OF_COLOUR * (abs(red) + abs(green)) + blue
    return darker * (off_red * off_red + off_green * off_green < tint * tint)


@inline
def _vouched(cells: Floats, x: int, y: int, moving: Patch) -> Patch:
    """How far an agreement here shows ground. A blank spot near something that moves may be its plain side."""
    c, r = x // CELL, y // CELL
    round_about = load(cells, MOVING, c - 7, r - 3) + load(cells, MOVING, c + 1, r - 3)
    round_about += load(cells, MOVING, c - 3, r - 7) + load(cells, MOVING, c - 3, r + 1)
    suspect = min(mean(round_about) * (1 / SUSPECT_SHARE), 1.0)
    blank = ramp(enlarged(cells, STILL, c, r), TEXTURED_STILL, TEXTURED_STILL / 2)
    return (1 - moving) * (1 - enlarged(cells, ENCLOSED, c, r)) * (1 - suspect * blank)


@kernel
def _learn(
    first: int, end: int, colour: Floats, difference: Floats, cells: Floats, movers: Floats, strictness: float,
    oldest: float, state: Floats, light: Floats,
) -> None:  # fmt: skip
    for y in range(first * SIDE, end * SIDE, SIDE):
        for x in range(0, light.shape[1] * SIDE, SIDE):
            look_ahead(state, x, y)
            look_ahead(colour, x, y)
            look_ahead(difference, x, y)
            mover, deviations = load(movers, 0, x, y), load(difference, _DEVIATIONS, x, y)
            free, differs = mover < 1, deviations > DIFFERENT_ABOVE
            moving = enlarged(cells, MOVING, x // CELL, y // CELL)
            under_mover = blend(
                MOVERS_OWN_KEPT, blend(GHOST_KEPT, HIDDEN_KEPT, larger(moving, mover < RESTING + 1)), differs
            )
            age = load(state, _AGE, x, y) * blend(under_mover, blend(1.0, CONTRADICTED_KEPT, differs), free)
            confirmed = free * (1 - differs) * _vouched(cells, x, y, moving)
            store(state, _AGE, x, y, smaller(age + confirmed, oldest) + _TINY)

            rate, variance = free * (1 - MOVING_RATE_DISCOUNT * moving) / (age + 1), load(state, _VARIANCE, x, y)
            squared = smaller(deviations * deviations * strictness**2, 9) * (variance + NOISE_LEVELS**2)
            store(state, _VARIANCE, x, y, blend(variance, squared, smaller(rate, 0.25) * (4 * VARIANCE_RATE)) + _TINY)
            for channel in range(len(colour)):
                expected = load(state, _MEAN + channel, x, y)
                change = load(colour, channel, x, y) - expected
                store(state, _MEAN + channel, x, y, expected + rate * change)
                if channel == 0:
                    lighter = (1 - rate) * change / (expected + BLACK)
                    weight = free / (1 + lighter * lighter * (1 / LIGHT_LARGEST**2))
                    light[y // SIDE, x // SIDE, 0], light[y // SIDE, x // SIDE, 1] = (
                        mean(weight),
                        mean(weight * lighter),
                    )
