"""A folder of results: where each file is, what a line holds, and how it is read back."""

from __future__ import annotations

import csv
import functools
import json
import math
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Mask
from ...core.results import Detection, Result
from ..earth import Whereabouts
from ..errors import InputError
from ..recordings.recording import Offset
from ..recordings.sources import without_secrets
from ..text_files import write_whole

FORMAT_VERSION = 2  # It only adds to version 1, which has no times in seconds, no events and no crops.
MOT_ORIGIN = 1  # MOTChallenge counts pixels from 1
Record = dict[str, Any]
_IN_METRES = ("position", "world_velocity", "size", "covariance", "velocity_covariance")


@dataclass
class Run:
    """The content of run.json. It says `complete` only once everything else is written."""

    input: str = ""
    request: Record = field(default_factory=dict)  # the options and settings that shaped the results
    fingerprint: list[int] = field(default_factory=list)  # tells whether the input files changed since
    topic: str | None = None
    complete: bool = False
    cause: str = "the run is still going, or was stopped before it could say why"
    frames: int = 0
    states: dict[str, int] = field(default_factory=dict)
    unreadable: int = 0  # frames that could not be decoded; they count as lost
    tracks: int = 0
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)
    events: int = 0
    version: str = ""  # of this package; empty in format 1
    format_version: int = FORMAT_VERSION

    @property
    def ends_early(self) -> bool:
        """Whether the recording may go on after the last frame."""
        return bool(self.request.get("duration_s") or self.request.get("stream") or not self.complete)

    @property
    def is_part(self) -> bool:
        return self.ends_early or bool(self.request.get("start_s"))


def frame_record(number: int, offset: Offset, stamp: float | None, result: Result, whereabouts: Whereabouts) -> Record:
    """One line of frames.jsonl."""
    camera, *places = whereabouts.degrees([whereabouts.camera, *(each.position for each in result.detections)])
    return {
        "frame": number,
        "recording_frame": offset.number,
        "time_s": round(offset.time_s, 6),
        "stamp": stamp,
        "state": result.state.value,
        "reason": result.reason,
        "size": result.mask.shape[::-1],
        "detections": [_detection_record(*each) for each in zip(result.detections, places, strict=True)],
        "homography": None if result.homography is None else result.homography.tolist(),
        "inliers": int(result.inliers),
        "fit_error_px": json_number(result.fit_error_px),
        "repeated": bool(result.repeated),
        "pose_used": result.ground is not None,
        "pose_reason": result.pose_reason,
        "depth_reason": result.depth_reason,
        "camera_latitude": camera[0],
        "camera_longitude": camera[1],
    }


def _detection_record(found: Detection, degrees: list[float | None]) -> Record:
    return {
        "id": int(found.id),
        "xywh": [int(each) for each in found.xywh],
        "score": float(found.score),
        "velocity": [json_number(each) for each in found.velocity],
        "age_s": float(found.age_s),
        **{name: _if_known(getattr(found, name)) for name in _IN_METRES},
        "latitude": degrees[0],
        "longitude": degrees[1],
    }


def _if_known(values: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """They are known together or not at all."""
    first = values[0][0] if isinstance(values[0], tuple) else values[0]
    return values if math.isfinite(first) else None


def mot_row(number: int, found: Detection) -> str:
    left, top, width, height = found.xywh
    return f"{number},{found.id},{left + MOT_ORIGIN},{top + MOT_ORIGIN},{width},{height},{found.score:.4f},-1,-1,-1\n"


def json_number(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if math.isfinite(value) else None


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.run_file = path / "run.json"
        self.settings_file = path / "settings.yaml"
        self.frames_file = path / "frames.jsonl"
        self.detections_file = path / "detections.txt"
        self.timing_file = path / "timing.txt"
        self.tracks_file = path / "tracks.jsonl"
        self.geojson_file = path / "tracks.geojson"
        self.kml_file = path / "tracks.kml"
        self.overlay_file = path / "overlay.mp4"
        self.report_file = path / "report.html"
        self.events_file = path / "events.csv"
        self.cvat_file = path / "cvat.zip"
        self.crops_folder = path / "crops"
        self.clips_folder = path / "clips"
        self.masks_folder = path / "masks"
        self.tracks_folder = path / "tracks"
        self.bag_folder = path / "bag"
        self.bag_files = (self.bag_folder / "metadata.yaml", self.bag_folder / "bag.mcap")

    def mask_file(self, number: int) -> Path:
        return self.masks_folder / f"{number:06}.png"

    def track_picture_file(self, first_frame: int, track_id: int) -> Path:
        return self.tracks_folder / f"{first_frame:06}_{track_id:d}.jpg"

    def crop_file(self, first_frame: int, track_id: int) -> Path:
        return self.crops_folder / self.track_picture_file(first_frame, track_id).with_suffix(".png").name

    def clip_file(self, event: int) -> Path:
        return self.clips_folder / f"event_{event:04}.mp4"

    def named_files(self) -> list[Path]:
        """Those of which a folder has at most one."""
        named = [self.run_file, self.settings_file, self.frames_file, self.detections_file, self.timing_file]
        named += [self.tracks_file, self.overlay_file, self.report_file, self.events_file, self.cvat_file]
        return [*named, self.geojson_file, self.kml_file, *self.bag_files]

    def existing_files(self) -> list[Path]:
        """The files that a run would replace. Whatever else the user keeps here is not among them."""
        patterns = {
            self.masks_folder: r"\d{6,}\.png",
            self.tracks_folder: r"\d{6,}_\d+\.jpg",
            self.crops_folder: r"\d{6,}_\d+\.png",
            self.clips_folder: r"event_\d{4,}\.mp4",
        }
        numbered = [
            each for at, pattern in patterns.items() for each in at.glob("*") if re.fullmatch(pattern, each.name)
        ]
        return [each for each in self.named_files() if each.exists()] + numbered

    def write_run(self, run: Run) -> None:
        write_whole(self.run_file, json.dumps(asdict(run), indent=2) + "\n")

    def read_run(self) -> Run:
        if not self.run_file.is_file():
            inner = next(self.path.glob("*/run.json"), None)
            hint = f"; name one recording's folder, such as {inner.parent}" if inner else ""
            raise InputError(f"{self.path} holds no results of `moving-bg detect` (it has no run.json){hint}")
        try:
            content = json.loads(self.run_file.read_text(encoding="utf-8-sig"))
            if content["format_version"] in (1, FORMAT_VERSION):
                run = Run(**content)
                # Format 2 has the whole URL of a stream, with any secret that was not recognised.
                return replace(run, input=without_secrets(run.input)) if run.request.get("stream") else run
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self.run_file} is damaged: {error}") from None
        raise InputError(f"{self.path} has results in format {content['format_version']}, of a later release")

    def read_frames(self) -> Iterator[Record]:
        for number, record in enumerate(_json_lines(self.frames_file), 1):
            if not isinstance(record, dict) or record.get("frame") != number:
                raise InputError(f"{self.frames_file} is damaged: frame {number} is missing")
            yield record

    def read_recording_frames(self) -> list[int] | None:
        """Each frame's number in the whole recording. None if that is unknown: in format 1, after a --start."""
        run = self.read_run()
        if run.format_version == 1 and run.request.get("start_s"):
            return None
        return [each["frame" if run.format_version == 1 else "recording_frame"] for each in self.read_frames()]

    def read_tracks(self) -> list[Record]:
        return sorted(_json_lines(self.tracks_file), key=lambda track: (track["first_frame"], track["id"]))

    def read_events(self) -> list[Record]:
        if not self.events_file.exists():
            return []
        with self.events_file.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
            return list(csv.DictReader(lines))

    @functools.cached_property
    def has_masks(self) -> bool:
        return bool(self.read_run().request.get("masks", True))

    def read_milliseconds(self) -> list[float]:
        return list(_json_lines(self.timing_file))

    def read_mask(self, number: int) -> Mask:
        data = np.fromfile(self.mask_file(number), np.uint8)
        mask = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE) if data.size else None
        if mask is None:
            raise InputError(f"{self.mask_file(number)} is damaged")
        return np.asarray(mask, np.uint8)


def _json_lines(path: Path) -> Iterator[Any]:
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield json.loads(line)
            except ValueError:
                if line.strip() and line.endswith("\n"):  # a killed run may leave half a last line
                    raise InputError(f"{path}, line {number}, is damaged") from None
