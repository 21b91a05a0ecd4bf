"""Finds a recording's telemetry, and hands it out with the frames."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..recordings.recording import RecordedFrame, Recording, UnreadableFrame, is_live
from ..recordings.selection import FLIGHT_OPTIONS, Selection
from .csv_file import read_csv, time_of
from .dji import read_subtitle_file, read_subtitle_track
from .klv import KlvReader
from .samples import DATED_S, Sample

_AROUND_S = 3.0  # how far from a frame its samples may lie
_CLOSEST_S = 0.015  # A log may be far faster than any video.


def find_table(video: Path | None, selection: Selection, warnings: list[str]) -> np.ndarray | None:
    """All samples of a file or a subtitle track. A file that was not asked for never stops the run."""
    file, table = selection.telemetry_file(video), None
    try:
        if file:
            is_subtitles, is_mounted = file.suffix.lower() == ".srt", selection.mount_pitch is not None
            table = _checked(read_subtitle_file(file) if is_subtitles else read_csv(file, is_mounted), file.name)
    except InputError as error:
        if selection.telemetry:
            raise
        warnings.append(f"{error}, so it gives no map")
    try:
        if table is None and video and (track := read_subtitle_track(video)) is not None:
            table = _checked(track, "the video's subtitle track")
    except InputError as error:
        warnings.append(f"{error}, so it gives no map")
    if table is None:
        return None
    if selection.video_start is None and table[0, 0] > DATED_S:
        raise InputError(
            "the telemetry's times are dates or count from 1970: say with --video-start when the video starts"
        )
    table[:, 0] -= time_of(selection.video_start or "0")[0]
    return table


def _checked(table: np.ndarray, name: str) -> np.ndarray:
    if not any(Sample(*row.tolist()).has_place for row in table):
        raise InputError(f"{name} holds no position" if len(table) else f"{name} holds no telemetry")
    return table


class TelemetryRecording:
    """Each frame carries the samples that are new since the last: a table's, or else those of the video's KLV."""

    def __init__(self, recording: Recording, table: np.ndarray | None, selection: Selection) -> None:
        self._recording, self._table, self._selection = recording, table, selection
        self.expected_frames, self.topic, self.warnings = recording.expected_frames, recording.topic, recording.warnings
        self._klv, self._next_row, self._last_s = KlvReader(), 0, -np.inf
        self._has_samples = self._has_place = False

    @property
    def is_live(self) -> bool:
        return is_live(self._recording)

    def frames(self) -> Generator[RecordedFrame | UnreadableFrame]:
        try:
            with closing(self._recording.frames()) as frames:
                for frame in frames:
                    if isinstance(frame, RecordedFrame) and (samples := tuple(self._samples(frame))):
                        self._has_samples, frame = True, replace(frame, telemetry=samples)
                        self._has_place = self._has_place or any(each.has_place for each in samples)
                    yield frame
        finally:
            self.warnings += self._last_warnings()

    def _samples(self, frame: RecordedFrame) -> Iterator[Sample]:
        time_s = frame.offset.time_s if frame.offset else 0.0
        if self._table is not None:
            yield from self._rows_around(self._table, time_s)
            return
        packets = getattr(self._recording, "klv", None)
        while packets:
            stamp, packet = packets.popleft()
            yield from self._klv.samples(time_s + (0.0 if frame.stamp is None else stamp - frame.stamp), packet)

    def _rows_around(self, table: np.ndarray, time_s: float) -> Iterator[Sample]:
        """With one more to each side, to interpolate towards."""
        if not self._next_row:
            self._next_row = max(int(np.searchsorted(table[:, 0], time_s - _AROUND_S)) - 1, 0)
        while self._next_row < len(table) and self._last_s <= time_s + _AROUND_S:
            sample, self._next_row = Sample(*table[self._next_row].tolist()), self._next_row + 1
            # Rows of one moment may each hold a part, so only one that is complete is left out.
            if sample.time_s - self._last_s >= _CLOSEST_S or not (sample.has_place and np.isfinite(sample.yaw)):
                self._last_s = sample.time_s
                yield sample

    def _last_warnings(self) -> list[str]:
        if self._table is not None:
            return []
        if self._has_place:
            return ["--video-start was not used: KLV has the video's own times"] if self._selection.video_start else []
        if self._has_samples:
            return ["its KLV holds no position, so it gives no map"]
        given = [name for name in FLIGHT_OPTIONS[1:] if getattr(self._selection, name) is not None]
        return [f"--{name.replace('_', '-')} was not used: no telemetry was found (see --telemetry)" for name in given]
