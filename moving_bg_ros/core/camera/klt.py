"""Lucas-Kanade matching of 8x8 patches, and the pyramidal tracker built on it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Matrix
from ..compiled import inline, kernel
from ..compiled.patch import SIDE, Patch, at, mean
from ..compiled.planes import read, sample
from ..frame.frame import Frame
from .projection import project

CENTRE = 3.5  # of a patch, from its top left pixel
DAMPING = 0.18  # squared grey levels a pixel: fainter gradients than this hardly move a patch
LIGHT_SHARE = 0.8  # of a change in a patch's mean, the share that is put down to the light
CAUTION = 1.15  # central differences understate sharp edges, so full steps overshoot
STEPS = 6  # on each level; a patch that has not settled by then is lost
SETTLED_PX = 0.3  # a step this short ends the descent, since the next level refines it
FINE_PX = 0.15  # the same on the finest level
WORST_MATCH = 0.35  # of a patch's variance; with more mismatch it is another patch


class Template(NamedTuple):
    """A patch, its gradients, and their structure tensor."""

    pixels: Patch
    along_x: Patch
    along_y: Patch
    xx: float
    xy: float
    yy: float


@inline
def template_at(level: Floats, x: int, y: int) -> Template:
    place = at(level, 0, x, y)
    along_x, along_y = (read(place, 1, 0) - read(place, -1, 0)) * 0.5, (read(place, 0, 1) - read(place, 0, -1)) * 0.5
    xx, xy, yy = _product(along_x, along_x), _product(along_x, along_y), _product(along_y, along_y)
    return Template(read(place, 0, 0), along_x, along_y, xx, xy, yy)


@inline
def _product(a: Patch, b: Patch) -> float:
    """The mean of a * b, less most of what their own means add to it."""
    return mean(a * b) - np.float32(LIGHT_SHARE) * mean(a) * mean(b)


@inline
def cornerness(template: Template) -> float:
    """Shi and Tomasi's measure: the smaller eigenvalue of the structure tensor."""
    return (template.xx + template.yy) / 2 - math.sqrt((template.xx - template.yy) ** 2 / 4 + template.xy**2)


@inline
def mismatch(pixels: Patch, level: Floats, x: float, y: float) -> float:
    difference = sample(level, 0, x, y) - pixels
    return _product(difference, difference)


@inline
def step(template: Template, level: Floats, x: float, y: float) -> tuple[float, float, float, float]:
    """One Gauss-Newton step from (x, y): the mismatch there, the step, and the mismatch to expect after it."""
    xx, xy, yy = template.xx * CAUTION + DAMPING, template.xy * CAUTION, template.yy * CAUTION + DAMPING
    scale = 1 / (xx * yy - xy * xy)
    difference = sample(level, 0, x, y) - template.pixels
    cost = _product(difference, difference)
    pull_x, pull_y = _product(difference, template.along_x), _product(difference, template.along_y)
    step_x, step_y = (xy * pull_y - yy * pull_x) * scale, (xy * pull_x - xx * pull_y) * scale
    return cost, step_x, step_y, max(cost + step_x * pull_x + step_y * pull_y, 0.0)


@inline
def descend(
    template: Template, level: Floats, x: float, y: float, steps: int, settled_px: float
) -> tuple[float, float, float]:
    """Slide `template` from (x, y) to where it fits `level` best. Returns that place and the mismatch there."""
    best_x, best_y, least = x, y, math.inf
    for _ in range(steps):
        cost, step_x, step_y, expected = step(template, level, x, y)
        if cost >= least:
            break
        best_x, best_y, least = x, y, cost
        x, y = x + step_x, y + step_y
        if step_x**2 + step_y**2 < settled_px**2:
            return x, y, expected
    return best_x, best_y, least


def track(corners: np.ndarray, frame: Frame, reference: Frame, guess: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Where the N x 2 `corners` of `frame` lie in `reference`, and which of them were found there."""
    shifts = np.zeros(corners.shape)
    found = np.empty(len(corners), np.bool_)
    for index in reversed(range(len(frame.pyramid))):
        _track(corners, frame.pyramid[index], reference.pyramid[index], 2.0**index, guess, *frame.shape, shifts, found)
    return corners + shifts, found


@kernel
def _track(
    corners: np.ndarray, level: Floats, reference: Floats, scale: float, guess: Matrix, height: int, width: int,
    shifts: np.ndarray, found: np.ndarray,
) -> None:  # fmt: skip
    for index in range(len(corners)):
        x, y = corners[index, 0], corners[index, 1]
        left, top = round((x + 0.5) / scale - 0.5 - CENTRE), round((y + 0.5) / scale - 0.5 - CENTRE)
        template = template_at(level, left, top)
        # The coarser level may have been misled; the camera's last motion is a second place to start.
        start_x, start_y = left + shifts[index, 0] / scale, top + shifts[index, 1] / scale
        guess_x, guess_y = project(guess, x, y)
        guess_x, guess_y = left + (guess_x - x) / scale, top + (guess_y - y) / scale
        if abs(guess_x - start_x) + abs(guess_y - start_y) > 1:
            from_start = mismatch(template.pixels, reference, start_x, start_y)
            if mismatch(template.pixels, reference, guess_x, guess_y) < from_start:
                start_x, start_y = guess_x, guess_y
        end_x, end_y, _ = descend(template, reference, start_x, start_y, STEPS, SETTLED_PX if scale > 1 else FINE_PX)
        shifts[index, 0], shifts[index, 1] = (end_x - left) * scale, (end_y - top) * scale
        inside = -1 <= end_x <= width - SIDE + 1 and -1 <= end_y <= height - SIDE + 1
        found[index] = inside and (scale > 1 or _is_alike(template.pixels, sample(reference, 0, end_x, end_y)))


@inline
def _is_alike(one: Patch, other: Patch) -> bool:
    one, other = one - mean(one), other - mean(other)
    return mean((one - other) * (one - other)) < WORST_MATCH * mean(one * one)
