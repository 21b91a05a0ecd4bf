"""Keeps each track's summary, picture and crop, so that a report needs no second pass over the recording."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ...core.arrays import Image
from ...core.results import Detection
from ..earth import NOWHERE, Whereabouts
from .folder import ResultFolder
from .frame_writer import LineFile
from .paths import NO_PATH, TrackPath

PICTURE_SIDE = 160
_FORGET_AFTER_S = 90.0  # A track that stands keeps its id for a minute, unreported.
_SWEEP_EVERY_FRAMES = 300
_QUALITY_GAIN = 1.2  # times the last picture's score and area
_BOX_COLOUR = (0, 220, 255)
_UNWRITTEN = ("quality", "picture", "crop", "path", "line")


@dataclass
class _TrackSummary:
    id: int
    first_frame: int
    last_frame: int = 0
    frames: int = 0
    score: float = 0.0
    quality: float = -1.0
    picture: bytes = b""
    picture_frame: int = 0
    start_s: float = 0.0
    end_s: float = 0.0
    crop: Image | None = None  # the box in that frame, pixel for pixel; None once it is saved
    path: TrackPath | None = None
    line: str = ""  # as it was last saved, unless the track has been seen since


class TrackGallery:
    def __init__(self, folder: ResultFolder) -> None:
        self._folder = folder
        self._live: dict[int, _TrackSummary] = {}
        self.count = 0
        self.has_map = False
        folder.tracks_folder.mkdir(exist_ok=True)
        folder.crops_folder.mkdir(exist_ok=True)
        self._lines = LineFile(folder.tracks_file)

    def add(
        self,
        number: int,
        time_s: float,
        image: Image,
        detections: tuple[Detection, ...],
        whereabouts: Whereabouts = NOWHERE,
    ) -> None:
        for found in detections:
            if found.id not in self._live:
                self._live[found.id] = _TrackSummary(int(found.id), number, start_s=round(time_s, 6))
                self.count += 1
            track = self._live[found.id]
            track.last_frame, track.frames, track.score = number, track.frames + 1, max(track.score, float(found.score))
            track.end_s, (left, top, width, height) = round(time_s, 6), found.xywh
            track.line = ""
            if found.is_placed:
                track.path = track.path or TrackPath(time_s, found, whereabouts)
                track.path.add(time_s, found, whereabouts)
                self.has_map |= whereabouts.earth is not None
            quality = found.score * width * height
            if quality > track.quality * _QUALITY_GAIN:
                track.quality, track.picture, track.picture_frame = quality, _thumbnail(image, found), number
                track.crop = image[max(top, 0) : top + height, max(left, 0) : left + width].copy()
        if number % _SWEEP_EVERY_FRAMES == 0:
            self._finish([each for each in self._live.values() if time_s - each.end_s > _FORGET_AFTER_S])

    def save(self) -> None:
        """The tracks that still run, as they stand, so that a killed run has them too."""
        self._lines.draft("".join(map(self._saved_line, self._live.values())))

    def finish_all(self) -> None:
        """For the end, and for when the detector is reset and uses its ids anew."""
        self._finish(list(self._live.values()))

    def close(self) -> None:
        try:
            self.finish_all()
        finally:
            self._lines.close()

    def _finish(self, tracks: list[_TrackSummary]) -> None:
        for track in tracks:
            del self._live[track.id]
            self._lines.write(self._saved_line(track))
            self._lines.commit()

    def _saved_line(self, track: _TrackSummary) -> str:
        """Its line, once its pictures are in their files."""
        if track.crop is not None:
            _save(self._folder.track_picture_file(track.first_frame, track.id), track.picture)
            _save(self._folder.crop_file(track.first_frame, track.id), cv2.imencode(".png", track.crop)[1].tobytes())
            track.crop = None
        if not track.line:
            summary = {name: value for name, value in vars(track).items() if name not in _UNWRITTEN}
            track.line = json.dumps(summary | (track.path.summary() if track.path else NO_PATH)) + "\n"
        return track.line


def _save(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def _thumbnail(image: Image, found: Detection) -> bytes:
    """A JPEG of the object, boxed, in a square of its surroundings."""
    left, top, width, height = found.xywh
    side = max(1.6 * max(width, height), 48)
    x, y = (max(round(centre - side / 2), 0) for centre in found.centre)
    crop = image[y : y + round(side), x : x + round(side)]
    scale = PICTURE_SIDE / max(crop.shape[:2])
    picture = cv2.resize(crop, tuple(max(round(each * scale), 1) for each in crop.shape[1::-1]))
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    box = np.rint(np.array([left - x, top - y, width, height]) * scale).astype(int).tolist()
    cv2.rectangle(picture, box, _BOX_COLOUR)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
