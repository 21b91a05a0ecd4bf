"""Any recording, with the calibration of a file."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ..calibration_file import read_calibration
from .recording import RecordedFrame, Recording, UnreadableFrame, is_live


class CalibratedRecording:
    def __init__(self, recording: Recording, file: Path) -> None:
        self._recording, self._file = recording, file
        self._calibration = read_calibration(file, recording.topic or "")
        self.expected_frames, self.topic, self.warnings = recording.expected_frames, recording.topic, recording.warnings

    @property
    def is_live(self) -> bool:
        return is_live(self._recording)

    def frames(self) -> Generator[RecordedFrame | UnreadableFrame]:
        with closing(self._recording.frames()) as frames:
            for frame in frames:
                if isinstance(frame, RecordedFrame):
                    self._check_shape(*frame.image.shape[1::-1])
                    frame = replace(frame, calibration=self._calibration)
                yield frame

    def _check_shape(self, width: int, height: int) -> None:
        try:
            self._calibration.fitted_to(width, height)
        except ValueError as error:
            if (warning := f"{self._file.name} was not used: {error}") not in self.warnings:
                self.warnings.append(warning)
