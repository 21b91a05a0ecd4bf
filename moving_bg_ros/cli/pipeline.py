"""From a recording's frames to its result files."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np

from ..detector import Detector
from ..io.drawing import Overlay
from ..io.messages import Delivery
from ..io.poses import process_with
from ..io.recordings.frames import Frame, InputError, Unreadable
from ..io.results.cvat import CvatWriter
from ..io.results.events import QUIET_S, EventLog
from ..io.results.files import ResultFolder, Run
from ..io.results.gallery import TrackGallery
from ..io.results.writer import ResultWriter
from ..results import Result, State

_MOST_UNREADABLE_AT_START = 100  # Past this, the fault is the stream's, not some frames'.


@dataclass(frozen=True)
class Step:
    frame: Frame | Unreadable
    result: Result
    seconds: float = 0.0


def detect(detector: Detector, frames: Iterable[Frame | Unreadable]) -> Generator[Step]:
    """A step for each frame. One that cannot be read is `lost`, and passes the detector by, as in the node."""
    shape, unreadable = None, []
    for frame in frames:
        if isinstance(frame, Unreadable):
            unreadable.append(frame)
        else:
            shape = frame.image.shape[:2]
        if shape is not None:
            yield from _stand_ins(unreadable, shape)
            unreadable = []
        elif len(unreadable) >= _MOST_UNREADABLE_AT_START and not unreadable[-1].may_pass:
            break
        if isinstance(frame, Frame):
            yield _processed(detector, frame)
    if unreadable:
        raise InputError(f"none of the first {len(unreadable)} frames can be read: {unreadable[0].reason}")
    if shape is None:
        raise InputError("there are no frames in the part of the recording that was asked for")


def _stand_ins(frames: list[Unreadable], shape: tuple[int, ...]) -> Iterator[Step]:
    for frame in frames:
        yield Step(frame, Result(State.LOST, np.zeros(shape, np.uint8), reason=f"unreadable: {frame.reason}"))


def _processed(detector: Detector, frame: Frame) -> Step:
    if frame.new_encoding:
        detector.reset()
    if frame.calibration != detector.calibration:
        detector.calibration = frame.calibration
    began = time.perf_counter()
    result = process_with(detector, frame.image, frame.stamp, frame.pose)
    return Step(frame, result, time.perf_counter() - began)


class Outputs:
    """Every file that grows with the frames. It keeps `run`'s counts true to what has been written."""

    def __init__(
        self,
        folder: ResultFolder,
        run: Run,
        overlay: bool = False,
        bag: bool = False,
        masks: bool = True,
        clips: bool = False,
        world_frame: str = "",
    ) -> None:
        self._run, self._overlay = run, Overlay()
        self._video = self._bag = None
        self._unposed, self._pose_warning = 0, 0  # a count of frames, and its place among the warnings
        with ExitStack() as stack:
            self._files = stack.enter_context(closing(ResultWriter(folder, masks)))
            self._gallery = stack.enter_context(closing(TrackGallery(folder)))
            self._cvat = stack.enter_context(closing(CvatWriter(folder.cvat_file)))
            clip_writer = None
            if clips:
                from ..io.results.clips import Clips

                clip_writer = Clips(QUIET_S)
            self._events = stack.enter_context(closing(EventLog(folder, clip_writer)))
            if overlay:
                from ..io.recordings.video import VideoWriter

                self._video = stack.enter_context(VideoWriter(folder.overlay_file))
            if bag:
                from ..io.recordings.bags.writer import BagWriter

                self._bag = stack.enter_context(closing(BagWriter(folder.bag_folder, world_frame)))
            self.close = stack.pop_all().close

    def write(self, step: Step) -> None:
        frame, result, run = step.frame, step.result, self._run
        place = self._files.write(frame.stamp if isinstance(frame, Frame) else None, result, step.seconds, frame.place)
        run.frames += 1
        run.states[result.state.value] = run.states.get(result.state.value, 0) + 1
        if isinstance(frame, Unreadable):
            if not run.unreadable:
                run.warnings.append(f"frame {run.frames} is the first that could not be read: {frame.reason}")
            run.unreadable += 1
            return
        if result.pose_reason:
            self._tell_of_pose(result.pose_reason)
        if frame.new_encoding:
            self._gallery.finish_all()
        self._gallery.add(run.frames, place.seconds, frame.image, result.detections)
        self._cvat.write(place.number, result.detections)
        self._events.add(run.frames, place, frame.image, result.detections)
        run.tracks, run.events = self._gallery.count, self._events.count
        if self._video is not None:
            self._video.write(self._overlay.draw(frame.image, result), frame.stamp or frame.time_ns / 1e9)
        if self._bag is not None:
            self._bag.write(frame, result, Delivery(step.seconds, dropped=run.unreadable, malformed=run.unreadable))

    def _tell_of_pose(self, reason: str) -> None:
        """One warning, with the latest reason: the first frames often have one of their own, that soon passes."""
        warnings = self._run.warnings
        if not self._unposed:
            self._pose_warning = len(warnings)
        self._unposed += 1
        warnings[self._pose_warning : self._pose_warning + 1] = [
            f"no usable pose in {self._unposed} of the frames; in frame {self._run.frames}, {reason}"
        ]
