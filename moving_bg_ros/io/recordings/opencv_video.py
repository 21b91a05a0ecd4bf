"""Video files through OpenCV, for a robot, which has no PyAV. It cannot tell a damaged file from a short one."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path

import cv2

from ...core.limits import check_size
from ..errors import InputError
from .recording import NS_PER_S, RecordedFrame


def read_video(path: str) -> Generator[RecordedFrame]:
    """Upright BGR frames with the file's own timestamps."""
    file = Path(path).expanduser().absolute()  # so that it is never taken for a URL or a GStreamer pipeline
    if not file.is_file():
        raise InputError("there is no such file")
    capture = cv2.VideoCapture(str(file))
    try:
        if not capture.isOpened():
            raise InputError("OpenCV finds no video in it that it can decode")
        check_size(*(int(capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)))
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        while (image := capture.read()[1]) is not None:
            time_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            yield RecordedFrame(image, time_s, round(time_s * NS_PER_S))
    finally:
        capture.release()
