"""A part of an image, at another scale."""

from __future__ import annotations

import cv2
import numpy as np


def resampled(image: np.ndarray, left: float, top: float, step: float, shape: tuple[int, ...]) -> np.ndarray:
    """From the corner (left, top) on, with pixels of `step` of its own."""
    to_image = np.array([(step, 0, left + (step - 1) / 2), (0, step, top + (step - 1) / 2)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_image, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
