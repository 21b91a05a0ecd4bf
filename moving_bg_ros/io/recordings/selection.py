"""What to read of a recording."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .recording import TimeWindow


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

    @property
    def calibration_file(self) -> Path | None:
        """`camera_info` names a file or a topic. No topic has a dot in its name."""
        path = Path(self.camera_info or "")
        return path if self.camera_info and ("." in path.name or path.is_file()) else None

    @property
    def window(self) -> TimeWindow:
        return TimeWindow(self.start_s, self.duration_s)
