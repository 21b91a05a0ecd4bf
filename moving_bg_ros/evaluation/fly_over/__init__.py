"""The clip that the demos play: simulated traffic from a drone, with exact labels."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...core.arrays import Image, Mask
from ...core.calibration import Calibration

VIDEO_FILE, LABELS_FILE = Path(__file__).with_name("video.mp4"), Path(__file__).with_name("labels.npz")
POSES_FILE = Path(__file__).with_name("poses.npz")
FRAMES, FPS, SIZE = 150, 30, (640, 480)
WORLD_FRAME = "map"


class DemoFrame(NamedTuple):
    image: Image
    stamp: float
    mask: Mask
    boxes: np.ndarray  # N x 4: left, top, width, height
    pose: np.ndarray  # world_from_camera; the ground is at a height of 0
    calibration: Calibration


def fly_over(frames: int = FRAMES, size: tuple[int, int] = SIZE) -> Iterator[DemoFrame]:
    """The first `frames`, at most FRAMES, resized to `size` (width, height)."""
    with np.load(LABELS_FILE) as labels:
        masks, boxes = labels["masks"], labels["boxes"]
    with np.load(POSES_FILE) as camera:
        poses, calibration = camera["poses"], Calibration(*SIZE, *camera["intrinsics"].tolist()).scaled_to(*size)
    video, scale = cv2.VideoCapture(str(VIDEO_FILE)), np.tile(np.divide(size, SIZE), 2)
    for number, packed in enumerate(itertools.islice(masks, frames)):
        decoded, image = video.read()
        if not decoded:
            raise ValueError(f"this OpenCV cannot decode H.264, as in {VIDEO_FILE}")
        mask = cv2.resize(np.unpackbits(packed, axis=1) * np.uint8(255), size, interpolation=cv2.INTER_NEAREST)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        yield DemoFrame(image, number / FPS, mask, boxes[boxes[:, 0] == number, 1:] * scale, poses[number], calibration)
