"""Tells a packet of a video stream from a picture that stands alone, by the name of its encoding."""

from __future__ import annotations

import re

from ...core.limits import FrameError

# FFmpeg's decoder for each. Senders name the codec or their encoder: h264, H.265, libx264, hevc_nvenc, h264;nv12;bgr8.
_CODECS = {
    "h264": r"[hx]\.?264|\bavc",
    "hevc": r"[hx]\.?265|hevc",
    "vp9": "vp9",
    "vp8": "vp8|libvpx",
    "av1": "av1|rav1e",
}
VIDEO_ADVICE = (
    "decode it first with image_transport's republish and its ffmpeg or foxglove plug-in, "
    "or record it and run `moving-bg detect` on the bag"
)


def video_codec(encoding: str) -> str | None:
    return next((codec for codec, names in _CODECS.items() if re.search(names, encoding, re.IGNORECASE)), None)


def refuse_video(encoding: str) -> None:
    if video_codec(encoding):
        raise FrameError(f"{encoding!r} is a video stream; {VIDEO_ADVICE}")
