"""A few made-up frames that take the pipeline through every kernel."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from ..arrays import Image

_SIZE = (160, 120)


def rehearsal() -> Iterator[Image]:
    blotches = np.random.default_rng(0).integers(40, 160, (2, 30, 40, 3), np.uint8)
    scene, elsewhere = (cv2.resize(each, _SIZE, interpolation=cv2.INTER_CUBIC) for each in blotches)
    frames = []
    for step in range(5):  # A zoom makes a canvas re-anchor, and the square is a mover.
        zoom = cv2.getRotationMatrix2D((80, 60), 0, 1.04**step)
        frames.append(cv2.rectangle(cv2.warpAffine(scene, zoom, _SIZE), (40 + 3 * step, 50, 12, 12), (255,) * 3, -1))
    frames += [frames[-1] + frames[-1] // 4, elsewhere, np.full_like(scene, 100)]  # brighter; a cut; no corners
    yield from frames
    yield from (cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames)
