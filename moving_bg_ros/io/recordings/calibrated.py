"""Any recording, with the calibration of a file."""

from __future__ import annotations

import math
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ..calibration_file import read_calibration
from .frames import Frame, Recording, Unreadable, is_live

_SHAPE_TOLERANCE = 0.02  # for sizes that were rounded when they were scaled


class Calibrated:
    def __init__(self, recording: Recording, file: Path) -> None:
        self._recording, self._file = recording, file
        self._calibration = read_calibration(file, recording.topic or "")
        self.expected_frames, self.topic, self.warnings = recording.expected_frames, recording.topic, recording.warnings

    @property
    def is_live(self) -> bool:
        return is_live(self._recording)

    def frames(self) -> Generator[Frame | Unreadable]:
        with closing(self._recording.frames()) as frames:
            for frame in frames:
                if isinstance(frame, Frame):
                    self._check_shape(*frame.image.shape[1::-1])
                    frame = replace(frame, calibration=self._calibration)
                yield frame

    def _check_shape(self, width: int, height: int) -> None:
        lens = self._calibration
        if not math.isclose(width / height, lens.width / lens.height, rel_tol=_SHAPE_TOLERANCE):
            warning = (
                f"{self._file.name} is for {lens.width}x{lens.height}, and was stretched to {width}x{height}; "
                "that is wrong if the frames were cropped or turned"
            )
            self.warnings += [warning] * (warning not in self.warnings)
