"""What the channels of each ROS encoding mean, in OpenCV's terms."""

from __future__ import annotations

import cv2
import numpy as np

from ...core.limits import FrameError

# By the encoding's name without its bit depth: the channel count, and the conversion to BGR if one is needed.
LAYOUTS: dict[str, tuple[int, int | None]] = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # ROS names a mosaic by its first 2x2 block; OpenCV, by the second and third pixels of its second row.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}


def usual_layout(channels: int) -> str:
    """What OpenCV takes so many channels for, when nothing names them."""
    if channels not in (1, 3, 4):
        raise FrameError(f"{channels} unnamed channels make no picture; publish a named encoding such as bgr8 or yuyv")
    return {1: "mono", 3: "bgr", 4: "bgra"}[channels]


def to_bgr_or_grey(pixels: np.ndarray, layout: str) -> np.ndarray:
    conversion = LAYOUTS[layout][1]
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
