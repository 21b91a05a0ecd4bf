"""Spoils the judge's belief in a window, as real footage does.

The judge has learned the simulator's shadows and legs. Without this, the close look would trust it about them.
"""

from __future__ import annotations

import cv2
import numpy as np

from moving_bg_ros.core.close.cues import CUE, LARGEST
from moving_bg_ros.core.close.layers import CELLS, SIDE

SPILLED, CLIPPED = 0.5, 0.12  # of the windows in which it believes in a mover
_FULL = LARGEST // 2  # as a byte of a cue
_PLACES = np.indices((SIDE, SIDE), np.float32)
_NEAR = np.ones((7, 7), np.uint8)


def spoil(cues: np.ndarray, cover: np.ndarray, random: np.random.Generator) -> None:
    draw = random.random()
    if draw > SPILLED + CLIPPED or not cover.any():
        return
    belief, mover = _pixels(cues, CUE.belief), cover * np.float32(1 / 255)
    if (belief * mover).sum() < 0.35 * _FULL * mover.sum():
        return
    if draw < SPILLED:  # It takes in all of the mover, and all that is dark and changes.
        change = np.maximum(np.abs(_pixels(cues, CUE.earlier)), np.abs(_pixels(cues, CUE.earliest)))
        changing = cv2.blur(cv2.dilate((change > 40).astype(np.float32), _NEAR), (3, 3))
        dark = ((-_pixels(cues, CUE.brightness) - random.uniform(5, 40)) / 15).clip(0, 1)
        spilled = np.maximum(dark * changing, mover * random.random() ** 0.5)
        spilled = cv2.GaussianBlur(spilled, (0, 0), random.uniform(0.4, 1.3)) * random.uniform(0.65, 1) * _FULL
        belief = np.maximum(belief, spilled)
        lately = cv2.resize(cv2.blur(spilled, (5, 5)), (CELLS, CELLS)) * random.uniform(0.5, 1)
        cues[..., CUE.moved_lately] = np.maximum(cues[..., CUE.moved_lately], lately)
    else:  # It misses what lies beyond a line through the mover.
        angle = random.uniform(0, 2 * np.pi)
        along = _PLACES[0] * np.cos(angle) + _PLACES[1] * np.sin(angle)
        kept = (((along * mover).sum() / mover.sum() + random.uniform(-3, 6) - along) / 4).clip(
            random.uniform(0, 0.4), 1
        )
        belief = belief * kept
        cues[..., CUE.moved_lately] = cues[..., CUE.moved_lately] * kept[::2, ::2]
    cues[..., CUE.belief : CUE.belief + 4] = belief.reshape(CELLS, 2, CELLS, 2).swapaxes(1, 2).reshape(CELLS, CELLS, 4)


def _pixels(cues: np.ndarray, first: int) -> np.ndarray:
    return (
        cues[..., first : first + 4].reshape(CELLS, CELLS, 2, 2).swapaxes(1, 2).reshape(SIDE, SIDE).astype(np.float32)
    )
