"""Writes a video file, through PyAV."""

from __future__ import annotations

import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from ..core.arrays import Image

# A killed process leaves a playable file: it is written in short fragments, and the encoder holds no frame back.
_MP4_OPTIONS = {
    "movflags": "frag_keyframe+empty_moov+default_base_moof",
    "frag_duration": "250000",
    "flush_packets": "1",
}
_X264_OPTIONS = {"preset": "veryfast", "tune": "zerolatency", "crf": "23", "g": "60"}


class VideoWriter:
    """Writes H.264 in MP4, which browsers play. Frames take the first one's size, made even."""

    _TICK_S = Fraction(1, 90_000)
    _LONGEST_PAUSE_S = 5.0

    def __init__(self, path: str | os.PathLike[str], fps: float = 30.0) -> None:
        self._container = av.open(str(Path(path).absolute()), "w", format="mp4", options=_MP4_OPTIONS)
        self._stream = self._container.add_stream(
            "libx264",
            rate=Fraction(fps).limit_denominator(1001),
            options=_X264_OPTIONS,
        )
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._stream.codec_context.thread_type = "SLICE"
        self._stream.time_base = self._stream.codec_context.time_base = self._TICK_S
        self._usual_step_s = 1 / fps
        self._time_s: float | None = None
        self._stamp: float | None = None

    def write(self, image: Image, stamp: float | None = None) -> None:
        """Add a BGR or grey frame. It follows the last by their stamps' difference or, failing that, at `fps`."""
        height, width = image.shape[:2]
        if self._time_s is None:
            codec = self._stream.codec_context
            codec.width, codec.height = width - width % 2, height - height % 2
        even = np.ascontiguousarray(image[: height - height % 2, : width - width % 2])
        picture = av.VideoFrame.from_ndarray(even, format="bgr24" if even.ndim == 3 else "gray")
        picture.pts, picture.time_base = round(self._advance(stamp) / self._TICK_S), self._TICK_S
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        try:
            if self._time_s is not None:
                self._container.mux(self._stream.encode(None))
        finally:
            self._container.close()

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(self, stamp: float | None) -> float:
        step_s = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
        if not 2 * self._TICK_S < step_s < self._LONGEST_PAUSE_S:
            step_s = self._usual_step_s
        self._stamp, self._time_s = stamp, 0.0 if self._time_s is None else self._time_s + step_s
        return self._time_s
