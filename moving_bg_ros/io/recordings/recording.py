"""What every kind of recording yields, and how one part of it is chosen."""

from __future__ import annotations

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...core.arrays import Image
from ...core.calibration import Calibration
from ..telemetry.samples import Sample
from ..tf_poses import NO_POSE, FoundPose

NS_PER_S = 1_000_000_000


@dataclass(frozen=True)
class TimeWindow:
    """The part of a recording to read, in seconds from its beginning."""

    start_s: float = 0.0
    duration_s: float | None = None

    @property
    def end_s(self) -> float:
        return math.inf if self.duration_s is None else round(self.start_s + self.duration_s, 9)

    def frames_among(self, frames: int, length_s: float) -> int:
        """About how many of a recording's evenly spaced frames fall inside."""
        return round(frames * max(min(self.end_s, length_s) - self.start_s, 0) / length_s) if length_s else frames


WHOLE = TimeWindow()


@dataclass(frozen=True)
class Offset:
    """Where a frame lies in the whole recording, whatever part of that is read."""

    number: int  # from 1
    time_s: float  # from the beginning, as a TimeWindow counts


@dataclass(frozen=True, eq=False)
class RecordedFrame:
    image: Image
    stamp: float | None  # seconds, as the detector takes it
    time_ns: int  # by the recording's own clock; in a bag, when it was recorded
    header_stamp_ns: int | None = None  # exact, where the frame had a ROS header
    frame_id: str = "camera"
    calibration: Calibration | None = None
    new_encoding: bool = False
    offset: Offset | None = None  # None for made-up frames, whose stamps count from 0
    pose: FoundPose = NO_POSE
    telemetry: tuple[Sample, ...] = ()  # what is new since the last frame; it may reach beyond this one
    depth: np.ndarray | None = None  # as the detector takes it
    depth_missing: str = ""  # why there is none, though some was looked for


@dataclass(frozen=True)
class UnreadableFrame:
    """Stands in for a frame that could not be decoded, so that later frames keep their numbers."""

    reason: str
    offset: Offset | None = None
    awaits_key_frame: bool = False  # Any number of these may come before the first picture.


class Recording(Protocol):
    expected_frames: int | None  # an estimate, for the progress bar
    topic: str | None
    warnings: list[str]

    def frames(self) -> Generator[RecordedFrame | UnreadableFrame]:
        """Raises InputError, after the readable frames, if the recording is damaged."""


def is_live(recording: Recording) -> bool:
    """Whether it has no end of its own, so that being stopped leaves nothing out."""
    return bool(getattr(recording, "is_live", False))
