"""What to read of a recording."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from .recording import TimeWindow

NO_TELEMETRY = "none"
FLIGHT_OPTIONS = ("telemetry", "video_start", "heading", "pitch", "height", "fov", "mount_pitch")


@dataclass(frozen=True)
class Selection:
    topic: str | None = None
    camera_info: str | None = None
    start_s: float = 0.0
    duration_s: float | None = None
    fps: float | None = None
    timeout_s: float | None = None  # for a stream
    world_frame: str | None = None
    ground_frame: str | None = None
    depth_topic: str | None = None
    pose_topic: str | None = None
    fix_topic: str | None = None
    telemetry: str | None = None  # a file, or NO_TELEMETRY
    video_start: str | None = None  # by the telemetry's clock
    heading: float | None = None  # these three at the first frame; angles are in degrees
    pitch: float | None = None
    height: float | None = None
    fov: float | None = None
    mount_pitch: float | None = None

    def telemetry_file(self, video: Path | None) -> Path | None:
        """The one that was named, or else subtitles of the video's name."""
        if self.telemetry:
            return None if self.telemetry == NO_TELEMETRY else Path(self.telemetry)
        beside = [video.with_suffix(suffix) for suffix in (".SRT", ".srt", ".Srt")] if video and video.name else []
        return next((each for each in beside if os.path.isfile(each)), None)

    @property
    def calibration_file(self) -> Path | None:
        """`camera_info` names a file or a topic. No topic has a dot in its name."""
        path = Path(self.camera_info or "")
        return path if self.camera_info and ("." in path.name or path.is_file()) else None

    @property
    def window(self) -> TimeWindow:
        return TimeWindow(self.start_s, self.duration_s)
