"""A few made-up frames, poses and depths that take the detector through every kernel."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from .arrays import Image
from .calibration import Calibration

_SIZE = (160, 120)
_ZOOM = 1.04  # a frame, which makes a canvas re-anchor
CAMERA = Calibration(*_SIZE, fx=100.0, fy=100.0, cx=80.0, cy=60.0)


def rehearsal() -> Iterator[tuple[Image, np.ndarray, np.ndarray | None]]:
    """A camera that looks down, and descends."""
    blotches = np.random.default_rng(0).integers(40, 160, (2, 30, 40, 3), np.uint8)
    scene, elsewhere = (cv2.resize(each, _SIZE, interpolation=cv2.INTER_CUBIC) for each in blotches)
    frames = []
    for step in range(5):
        zoomed = cv2.warpAffine(scene, cv2.getRotationMatrix2D((CAMERA.cx, CAMERA.cy), 0, _ZOOM**step), _SIZE)
        frames.append(cv2.rectangle(zoomed, (40 + 3 * step, 50, 12, 12), (255,) * 3, -1))  # a mover
    frames += [frames[-1] + frames[-1] // 4, elsewhere, np.full_like(scene, 100)]  # brighter; a cut; no corners
    poses = np.array([np.diag([1.0, -1, -1, 1])] * len(frames))
    poses[:, 2, 3] = 5 * _ZOOM ** -np.arange(len(frames))
    depth = 5.0 - 2 * (np.indices(_SIZE[::-1])[1] // 40 % 2)  # with edges
    for number, (frame, pose) in enumerate(zip(frames, poses, strict=True)):
        yield frame, pose, (depth + number / 100 if number > 3 else None)
    for number, (frame, pose) in enumerate(zip(frames, poses, strict=True)):
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), pose, (1000 * depth + number).astype(np.uint16)
