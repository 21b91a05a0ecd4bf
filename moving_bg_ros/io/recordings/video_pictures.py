"""From PyAV's pictures to the detector's frames."""

from __future__ import annotations

import re
from types import SimpleNamespace

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from ...core.arrays import Image
from ...core.limits import check_size
from ..images import ImageDecoder

_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_DEEP_GREY = re.compile(r"gray(9|1[0246]|f32)(le|be)")


class PictureConverter:
    """Use one for each stream: deep grey is scaled by what the earlier pictures held."""

    def __init__(self) -> None:
        self._reformatter, self._deep = VideoReformatter(), ImageDecoder()

    def image(self, picture: av.VideoFrame) -> Image:
        """Upright, and BGR unless it was deep grey."""
        check_size(picture.width, picture.height)
        if deep := _DEEP_GREY.fullmatch(picture.format.name):
            image = self._deep.decode(_as_message(picture, *deep.groups()))
        else:
            image = np.asarray(self._reformatter.reformat(picture, format="bgr24", threads=1).to_ndarray(), np.uint8)
        turn = _TURNS.get(picture.rotation % 360)
        return np.ascontiguousarray(image if turn is None else cv2.rotate(image, turn), np.uint8)


def _as_message(picture: av.VideoFrame, depth: str, byte_order: str) -> SimpleNamespace:
    """With its own counts, as a thermal camera would send it: FFmpeg's conversion keeps only the top byte."""
    (plane,) = picture.planes
    encoding, size = "32FC1" if depth == "f32" else "mono16", {"width": picture.width, "height": picture.height}
    return SimpleNamespace(
        encoding=encoding, is_bigendian=byte_order == "be", step=plane.line_size, data=memoryview(plane), **size
    )
