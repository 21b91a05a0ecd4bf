"""One camera's messages, as 8-bit BGR or grey frames."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from ...core.arrays import Image
from ...core.limits import FrameError, checked_frame
from .compressed import decode_compressed
from .raw import decode_raw
from .tone_mapping import ToneMapper
from .video_codecs import refuse_video


class ImageDecoder:
    """Decodes anything shaped like sensor_msgs' Image or CompressedImage, be it rclpy's or rosbags'.

    Use one for each stream: deep images are scaled by what the earlier ones held.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.encoding: str | None = None
        self.encoding_changed = False  # by the last frame decoded, which therefore needs a restarted detector
        self._mapper = ToneMapper()

    def decode(self, message: Any) -> Image:
        """The frame, which may share the message's memory. A FrameError leaves the decoder as it was."""
        compressed = hasattr(message, "format")
        encoding = message.format if compressed else message.encoding
        refuse_video(encoding)
        try:
            pixels = decode_compressed(message) if compressed else decode_raw(message)
        except cv2.error as error:
            raise FrameError(f"cannot decode this {encoding!r} frame: {error.err}") from error
        mapper = self._mapper if encoding == self.encoding else ToneMapper()
        frame = checked_frame(pixels if pixels.dtype == np.uint8 else mapper.to_8_bits(pixels))
        self.encoding_changed = self.encoding not in (None, encoding)
        self.encoding, self._mapper = encoding, mapper
        return frame[..., 0] if frame.shape[2] == 1 else frame
