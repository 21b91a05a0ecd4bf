"""A bank of tiling grey patterns, each with its ever smaller copies, and how a surface samples them."""

from __future__ import annotations

import functools
import math
from typing import Any

import cv2
import numpy as np

from moving_bg_ros.core.arrays import Floats
from moving_bg_ros.core.compiled import inline

from .chance import Chance

SIDE, LEVELS = 256, 9
# Where each kind lies in the bank.
NOISE, LEAVES, BLOTCHES, STREAKS, GRIDS, SIGNS = (range(start, start + 8) for start in range(0, 48, 8))
NATURAL, ANY = range(32), range(48)


def _noise(chance: Chance, slope: float, stretch: float = 1.0) -> Floats:
    white = np.random.default_rng(chance.getrandbits(32)).normal(size=(SIDE, SIDE))
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], stretch * np.fft.rfftfreq(SIDE)) + 1.5 / SIDE
    pattern = np.fft.irfft2(np.fft.rfft2(white) / frequency**slope)
    return np.asarray((pattern - pattern.mean()) / (2.2 * pattern.std()), np.float32)


def _dead_leaves(chance: Chance) -> Floats:
    canvas, square = np.zeros((SIDE, SIDE), np.uint8), chance.happens(0.5)
    for _ in range(2500):
        x, y, radius = chance.randrange(SIDE), chance.randrange(SIDE), min(2.5 / (chance.random() + 1e-3) ** 0.5, 40)
        size, grey = (int(radius), int(radius * chance.uniform(0.3, 1))), chance.randrange(256)
        if square:
            cv2.rectangle(canvas, (x - size[0], y - size[1]), (x + size[0], y + size[1]), grey, -1)
        else:
            cv2.ellipse(canvas, (x, y), size, chance.uniform(0, 180), 0, 360, grey, -1)
    return (canvas / 128 - 1).astype(np.float32)


def _grid(chance: Chance) -> Floats:
    """Windows, bricks, paving or stripes."""
    across, down = chance.choice((4, 8, 16)), chance.choice((4, 8, 16, 32))
    y, x = np.indices((SIDE, SIDE)) * (np.array([down, across]) / SIDE)[:, None, None]
    x = x + chance.choice((0, 0.5)) * np.floor(y)
    inside = (x % 1 < chance.uniform(0.4, 0.95)) & (y % 1 < chance.choice((0.5, 0.7, 0.9, 1.0)))
    tones = np.random.default_rng(chance.getrandbits(32)).uniform(0.3, 1, (down, across))
    return np.where(inside, tones[y.astype(int), x.astype(int) % across], -0.9).astype(np.float32)


def _signs(chance: Chance) -> Floats:
    """Lettering, panels and cracks on a plain ground."""
    canvas = np.full((SIDE, SIDE), 100, np.uint8)
    for _ in range(chance.randint(6, 30)):
        start, end = ((chance.randrange(SIDE), chance.randrange(SIDE)) for _ in range(2))
        grey, kind = chance.randrange(256), chance.randrange(3)
        if kind == 0:
            word = "".join(chance.choices("AEKMORSTX047", k=4))
            cv2.putText(canvas, word, start, cv2.FONT_HERSHEY_SIMPLEX, chance.uniform(0.4, 1.6), grey, 3)
        elif kind == 1:
            cv2.rectangle(canvas, (*start, end[0] // 4, end[1] // 4), grey, -1)
        else:
            cv2.line(canvas, start, end, grey, chance.randint(1, 3))
    return (canvas / 128 - 1).astype(np.float32)


@functools.cache
def bank() -> Floats:
    """A row for each pattern: its pixels from -1 to 1, then those at half the size, and so on."""
    chance = Chance(0)
    makers = (
        lambda: _noise(chance, chance.uniform(0.5, 1.5)),
        lambda: _dead_leaves(chance),
        lambda: np.tanh(4 * _noise(chance, chance.uniform(1.2, 1.9)) + chance.within(2)),
        lambda: _noise(chance, chance.uniform(0.8, 1.3), chance.scale(3, 30)),
        lambda: _grid(chance),
        lambda: _signs(chance),
    )
    patterns = [make().clip(-1, 1) for make in makers for _ in NOISE]
    sizes = [(SIDE >> level,) * 2 for level in range(LEVELS)]
    rows = [[cv2.resize(each, size, interpolation=cv2.INTER_AREA).ravel() for size in sizes] for each in patterns]
    return np.array([np.concatenate(levels) for levels in rows], np.float32)


@inline
def _bilinear(patterns: Floats, pattern: int, level: Any, u: float, v: float) -> float:
    side = SIDE >> level
    start, x, y = (SIDE * SIDE - side * side) * 4 // 3, u * side - 0.5, v * side - 0.5
    left, top = math.floor(x), math.floor(y)
    a, b = np.uint64(left & side - 1), np.uint64(left + 1 & side - 1)
    above, below = np.uint64(start + (top & side - 1) * side), np.uint64(start + (top + 1 & side - 1) * side)
    row = np.uint64(pattern)
    upper = patterns[row, above + a] + (patterns[row, above + b] - patterns[row, above + a]) * (x - left)
    lower = patterns[row, below + a] + (patterns[row, below + b] - patterns[row, below + a]) * (x - left)
    return upper + (lower - upper) * (y - top)


@inline
def sample(patterns: Floats, pattern: int, u: float, v: float, footprint: float) -> float:
    """The pattern at (u, v), averaged over `footprint`. All three are in whole tiles."""
    bits = np.float32(min(max(footprint * SIDE, 1.0), SIDE - 1.0)).view(np.int32)
    level, coarser = (bits >> 23) - 127, (bits & 0x7FFFFF) / 0x800000  # a float's bits are a rough logarithm
    fine = _bilinear(patterns, pattern, level, u, v)
    return fine + (_bilinear(patterns, pattern, level + 1, u, v) - fine) * coarser if coarser else fine
