"""Runs the detector over a recording's frames."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..core.results import Result, State
from ..detector import Detector
from ..io.depths import FoundDepth
from ..io.errors import InputError
from ..io.recordings.recording import RecordedFrame, UnreadableFrame
from ..io.tf_poses import process_with

_MOST_UNREADABLE_AT_START = 100  # Past this, the fault is the stream's, not some frames'.


@dataclass(frozen=True)
class ProcessedFrame:
    frame: RecordedFrame | UnreadableFrame
    result: Result
    processing_s: float = 0.0


def process_frames(detector: Detector, frames: Iterable[RecordedFrame | UnreadableFrame]) -> Generator[ProcessedFrame]:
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
            yield _processed(detector, frame)
    if unreadable:
        raise InputError(f"none of the first {len(unreadable)} frames can be read: {unreadable[0].reason}")
    if shape is None:
        raise InputError("there are no frames in the part of the recording that was asked for")


def _lost_frames(frames: list[UnreadableFrame], shape: tuple[int, ...]) -> Iterator[ProcessedFrame]:
    for frame in frames:
        yield ProcessedFrame(frame, Result(State.LOST, np.zeros(shape, np.uint8), reason=f"unreadable: {frame.reason}"))


def _processed(detector: Detector, frame: RecordedFrame) -> ProcessedFrame:
    if frame.new_encoding:
        detector.reset()
    if frame.calibration != detector.calibration:
        detector.calibration = frame.calibration
    began = time.perf_counter()
    result = process_with(detector, frame.image, frame.stamp, frame.pose, FoundDepth(frame.depth, frame.depth_missing))
    return ProcessedFrame(frame, result, time.perf_counter() - began)
