"""Writes each frame's mask and lines, wholly or not at all."""

from __future__ import annotations

import functools
import json
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import Mask
from ...core.results import Result
from ..earth import NOWHERE, Whereabouts
from ..recordings.recording import Offset
from .folder import ResultFolder, frame_record, mot_row

# Masks are long runs of one value: PNG's row filters only double the time. Older OpenCVs lack the switch.
_FAST_PNG = [cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE]
_FAST_PNG = (
    [*_FAST_PNG, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE] if hasattr(cv2, "IMWRITE_PNG_FILTER") else []
)


class LineFile:
    """A text file that is written at once, and can be cut back to the last whole entry."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)
        self._kept = self._size = 0
        self._has_draft = False

    def write(self, text: str) -> None:
        data = text.encode()
        self._file.seek(self._size)
        while data:
            written = self._file.write(data)
            self._size, data = self._size + written, data[written:]
        if self._has_draft:
            self._has_draft = False
            self._file.truncate()

    def commit(self) -> None:
        self._kept = self._size

    def draft(self, text: str) -> None:
        """An end that stands only until the next write, and so is what a killed process leaves."""
        self.write(text)
        self._size, self._has_draft = self._kept, True

    def close(self) -> None:
        with self._file:
            self._file.truncate(self._kept)


class FrameWriter:
    def __init__(self, folder: ResultFolder, masks: bool = True) -> None:
        self._folder, self._masks = folder, masks
        self._written = 0
        if masks:
            folder.masks_folder.mkdir(exist_ok=True)
        with ExitStack() as stack:
            self._files = []
            for path in (folder.detections_file, folder.timing_file, folder.frames_file):
                self._files.append(LineFile(path))
                stack.callback(self._files[-1].close)
            self._closing = stack.pop_all()

    def write(
        self,
        stamp: float | None,
        result: Result,
        processing_s: float,
        offset: Offset | None = None,
        whereabouts: Whereabouts = NOWHERE,
    ) -> Offset:
        """Returns the frame's place: if none is given, by its count and its stamp."""
        number = self._written + 1
        offset = offset or Offset(number, stamp or 0.0)
        detections, timing, frames = self._files
        if self._masks:
            self._folder.mask_file(number).write_bytes(_png(result.mask))
        detections.write("".join(mot_row(number, each) for each in result.detections))
        timing.write(f"{processing_s * 1e3:.3f}\n")
        frames.write(json.dumps(frame_record(number, offset, stamp, result, whereabouts)) + "\n")
        for file in self._files:
            file.commit()
        self._written = number
        return offset

    def close(self) -> None:
        with self._closing:
            self._folder.mask_file(self._written + 1).unlink(missing_ok=True)


def _png(mask: Mask) -> bytes:
    return cv2.imencode(".png", mask, _FAST_PNG)[1].tobytes() if cv2.countNonZero(mask) else _blank_png(mask.shape)


@functools.lru_cache(maxsize=4)
def _blank_png(shape: tuple[int, int]) -> bytes:
    return cv2.imencode(".png", np.zeros(shape, np.uint8), _FAST_PNG)[1].tobytes()
