"""Runs the detector over a recording's frames."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..core.results import Result, State
from ..detector import Detector
from ..io.depths import FoundDepth
from ..io.earth import NOWHERE, Whereabouts
from ..io.errors import InputError
from ..io.recordings.recording import NS_PER_S, RecordedFrame, UnreadableFrame
from ..io.telemetry.flight import WORLD_FRAME, Flight
from ..io.telemetry.samples import Sample
from ..io.tf_poses import FoundPose, process_with

_MOST_UNREADABLE_AT_START = 100  # Past this, the fault is the stream's, not some frames'.


@dataclass(frozen=True)
class ProcessedFrame:
    frame: RecordedFrame | UnreadableFrame
    result: Result
    processing_s: float = 0.0
    whereabouts: Whereabouts = NOWHERE


def process_frames(
    detector: Detector, frames: Iterable[RecordedFrame | UnreadableFrame], flight: Flight | None = None
) -> Generator[ProcessedFrame]:
    """A frame that cannot be read is `lost`, and the detector never sees it, as in the node."""
    shape, unreadable = None, []
    for frame in frames:
        if isinstance(frame, UnreadableFrame):
            unreadable.append(frame)
        else:
            shape = frame.image.shape[:2]
        if shape is not None:
            yield from _lost_frames(unreadable, shape)
            unreadable = []
        elif len(unreadable) >= _MOST_UNREADABLE_AT_START and not unreadable[-1].awaits_key_frame:
            break
        if isinstance(frame, RecordedFrame):
            yield _processed(detector, frame, flight)
    if unreadable:
        raise InputError(f"none of the first {len(unreadable)} frames can be read: {unreadable[0].reason}")
    if shape is None:
        raise InputError("there are no frames in the part of the recording that was asked for")


def _lost_frames(frames: list[UnreadableFrame], shape: tuple[int, ...]) -> Iterator[ProcessedFrame]:
    for frame in frames:
        yield ProcessedFrame(frame, Result(State.LOST, np.zeros(shape, np.uint8), reason=f"unreadable: {frame.reason}"))


def _processed(detector: Detector, frame: RecordedFrame, flight: Flight | None) -> ProcessedFrame:
    if frame.new_encoding:
        detector.reset()
    if frame.calibration != detector.calibration:
        detector.calibration = frame.calibration
    began = time.perf_counter()
    result = process_with(detector, frame.image, frame.stamp, frame.pose, FoundDepth(frame.depth, frame.depth_missing))
    result, whereabouts = flight.place(detector, frame, result) if flight else (result, None)
    if whereabouts:
        frame = replace(frame, pose=FoundPose(earth=whereabouts.earth, frame=WORLD_FRAME))
    return ProcessedFrame(frame, result, time.perf_counter() - began, whereabouts or _whereabouts_by_pose(frame))


def _whereabouts_by_pose(frame: RecordedFrame) -> Whereabouts:
    pose, stamp_s = frame.pose.world_from_camera, (frame.header_stamp_ns or 0) / NS_PER_S
    clock = Sample(0.0, utc_s=stamp_s).clock_at(0.0)
    return Whereabouts(frame.pose.earth, NOWHERE.camera if pose is None else tuple(pose[:2, 3].tolist()), clock)
