"""sensor_msgs/CompressedImage, as compressed_image_transport and camera drivers write it."""

from __future__ import annotations

import re
from typing import Any

import cv2
import numpy as np

from ...core.limits import FrameError, check_size
from .colour import LAYOUTS, to_bgr_or_grey, usual_layout

# "rgb8; jpeg compressed bgr8": the camera's encoding, the codec, and the encoding that the codec was given.
_FORMAT = re.compile(r"(\w+); *\w+ compressed *(\w*) *")
# Only a file is turned as its EXIF tag says: a camera's calibration is for its sensor's rows.
FILE_FORMAT = "image file"


def decode_compressed(message: Any) -> np.ndarray:
    """BGR or grey pixels, at the file's own bit depth."""
    from .headers import stated_size  # Only now, so that a node on raw images never loads Pillow.

    if "compressedDepth" in message.format:
        raise FrameError("compressedDepth holds depth, not a picture; use the camera's colour or infrared topic")
    data = bytes(message.data)
    if not data:
        raise FrameError("the compressed frame is empty")
    size = stated_size(data)
    if size is None:
        raise FrameError(
            f"the data of this {message.format!r} frame is not JPEG, PNG, TIFF, BMP or WebP; "
            "decode the stream first, for example with image_transport's republish"
        )
    check_size(*size)
    mode = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR if message.format == FILE_FORMAT else cv2.IMREAD_UNCHANGED
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), mode)
    if pixels is None:
        raise FrameError(f"this {message.format!r} frame is damaged or cut off")
    return to_bgr_or_grey(pixels, _layout(message.format, channels=np.atleast_3d(pixels).shape[2]))


def _layout(format_text: str, channels: int) -> str:
    """What the format says was compressed, unless the decoded channel count contradicts it."""
    parts = _FORMAT.fullmatch(format_text)
    stated = (parts[2] or parts[1]).rstrip("0123456789") if parts else ""
    return stated if stated in LAYOUTS and LAYOUTS[stated][0] == channels else usual_layout(channels)
