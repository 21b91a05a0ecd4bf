"""The moments in which something moved, as a table and as clips."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ...core.arrays import Image
from ...core.results import Detection
from ..recordings.recording import Offset
from .folder import ResultFolder
from .frame_writer import LineFile

if TYPE_CHECKING:
    from .clips import Clips

QUIET_S = 2.0  # ends an event, and is how much a clip shows before and after one
_COLUMNS = (
    "event,start_s,end_s,duration_s,first_frame,last_frame,first_recording_frame,last_recording_frame,"
    "most_objects,track_ids,clip\n"
)


@dataclass
class _Event:
    first_frame: int
    first: Offset
    last_frame: int
    last: Offset
    most_objects: int = 0
    ids: set[int] = field(default_factory=set)


class EventLog:
    """An event's line is there from its first detection, and is kept up to date."""

    def __init__(self, folder: ResultFolder, clips: Clips | None = None) -> None:
        self._folder, self._clips = folder, clips
        self._event: _Event | None = None
        self.count = 0
        self._lines = LineFile(folder.events_file)
        self._lines.write(_COLUMNS)
        self._lines.commit()

    def add(self, number: int, offset: Offset, image: Image, detections: tuple[Detection, ...]) -> None:
        if self._event is not None and round(offset.time_s - self._event.last.time_s, 6) > QUIET_S:
            self._finish()
        if self._clips is not None:
            self._clips.add(image, offset.time_s)
        if not detections:
            return
        if self._event is None:
            self._event, self.count = _Event(number, offset, number, offset), self.count + 1
            if self._clips is not None:
                self._clips.begin(self._folder.clip_file(self.count))
        event = self._event
        event.last_frame, event.last, event.most_objects = number, offset, max(event.most_objects, len(detections))
        event.ids.update(int(each.id) for each in detections)
        self._lines.draft(self._line(event))

    def close(self) -> None:
        try:
            self._finish()
        finally:
            self._lines.close()

    def _finish(self) -> None:
        event, self._event = self._event, None
        if event is None:
            return
        self._lines.write(self._line(event))
        self._lines.commit()
        if self._clips is not None:
            self._clips.end()

    def _line(self, event: _Event) -> str:
        start_s, end_s = event.first.time_s, event.last.time_s
        clip = self._folder.clip_file(self.count).relative_to(self._folder.path).as_posix() if self._clips else ""
        times = (f"{each:.3f}" for each in (start_s, end_s, end_s - start_s))
        frames = event.first_frame, event.last_frame, event.first.number, event.last.number
        cells = self.count, *times, *frames, event.most_objects, " ".join(map(str, sorted(event.ids))), clip
        return ",".join(map(str, cells)) + "\n"
