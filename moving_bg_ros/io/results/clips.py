"""Videos that begin some seconds before they are asked for."""

from __future__ import annotations

from collections import deque
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import Image
from ..video_writer import VideoWriter

_PLAIN_BYTES = 2**27  # Past this, frames are held as JPEG: two seconds of 4K would take 1.5 GB.
_MOST_FRAMES = 1000  # for a recording whose times stand still


class Clips:
    def __init__(self, lead_s: float) -> None:
        self._lead_s = lead_s
        self._recent: deque[tuple[float, np.ndarray, bool]] = deque(maxlen=_MOST_FRAMES)  # time, data, whether JPEG
        self._video: VideoWriter | None = None

    def add(self, image: Image, time_s: float) -> None:
        """Every frame, in a clip or not: the end of one may be the lead of the next."""
        while self._recent and round(time_s - self._recent[0][0], 6) > self._lead_s:
            self._recent.popleft()
        packed = sum(data.nbytes for _, data, _ in self._recent) + image.nbytes > _PLAIN_BYTES
        self._recent.append((time_s, cv2.imencode(".jpg", image)[1] if packed else image, packed))
        if self._video is not None:
            self._video.write(image, time_s)

    def begin(self, path: Path) -> None:
        """With the frames that led up to the last one added."""
        path.parent.mkdir(exist_ok=True)
        self._video = VideoWriter(path)
        for time_s, data, packed in self._recent:
            self._video.write(cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if packed else data, time_s)

    def end(self) -> None:
        video, self._video = self._video, None
        if video is not None:
            video.close()
