"""Reads a bag's poses and depth alongside its images."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ....core.limits import FrameError
from ...depths import Depths
from ...errors import InputError
from ...tf_poses import FIX_MESSAGE, POSE_MESSAGES, TF_MESSAGE, TfPoses
from ...transforms import HISTORY_NS
from ..recording import RecordedFrame
from ..selection import Selection
from .bag_file import ALL_TIME, LOOK_AHEAD_NS, BagMessage, Topic
from .parsing import parsed
from .storage import Storage
from .topics import named_topic, tf_topics


class _SideReader:
    """Hands each topic's messages to its taker, which may say why it refuses one."""

    def __init__(self, storage: Storage, takers: Mapping[Topic, Callable[[Any], str | None]], span_ns: range) -> None:
        self._refused = ""  # why the first message that was left out was
        self._takers, self._messages = takers, self._readable(storage, span_ns)
        self._next: BagMessage | None = None

    def close(self) -> None:
        self._messages.close()

    def _ahead_of(self, frame: RecordedFrame) -> Iterator[None]:
        """Takes all that was recorded before the frame, and then one message more for each further step."""
        while self._take(frame.time_ns, frame.time_ns):
            pass
        yield
        while self._take(frame.time_ns + LOOK_AHEAD_NS, frame.time_ns):
            yield

    def _take(self, until_ns: int, frame_ns: int) -> bool:
        message = self._next = self._next or next(self._messages, None)
        if message is None or message.time_ns > until_ns:
            return False
        self._next = None
        if message.topic[0].endswith("tf_static") or message.time_ns >= frame_ns - HISTORY_NS:
            try:
                refused = self._takers[message.topic](parsed(message))
            except FrameError as error:
                refused = str(error)
            if refused and not self._refused:
                self._refused = f"ignored a message on {message.topic[0]}: {refused}"
        return True

    def _readable(self, storage: Storage, span_ns: range) -> Generator[BagMessage]:
        with suppress(InputError):  # Reading the images comes to the same damage, and reports it.
            yield from storage.messages(self._takers, span_ns)

    def warnings(self) -> list[str]:
        return [self._refused] if self._refused else []


class PoseReader(_SideReader):
    def __init__(self, storage: Storage, selection: Selection, image_topic: str) -> None:
        pose, fix = selection.pose_topic or "", selection.fix_topic or ""
        self._poses = TfPoses(selection.world_frame or "", selection.ground_frame or "", pose, fix)
        self._earth_missing = ""
        takers: dict[Topic, Callable[[Any], str]] = {
            topic: functools.partial(self._poses.add, static=topic[0].endswith("_static"), rank=rank)
            for topic, rank in tf_topics(storage.counts, image_topic).items()
        }
        if pose:
            takers[named_topic(storage.counts, pose, POSE_MESSAGES, "PoseStamped or Odometry")] = self._poses.add_pose
        if not takers:
            held = [name for (name, kind), count in storage.counts.items() if count and kind == TF_MESSAGE]
            others = f", only {', '.join(held)}" if held else ""
            raise InputError(f"world_frame needs /tf or /tf_static, and the bag has neither{others}")
        if fix:
            takers[named_topic(storage.counts, fix, [FIX_MESSAGE], "NavSatFix")] = self._poses.add_fix
        super().__init__(storage, takers, ALL_TIME)

    def completed(self, frame: RecordedFrame) -> RecordedFrame:
        for _ in self._ahead_of(frame):
            if not (found := self._poses.find(frame.frame_id, frame.header_stamp_ns or 0)).lag_s:
                break
        self._earth_missing = found.earth_missing
        return replace(frame, pose=found)

    def warnings(self) -> list[str]:
        return super().warnings() + [f"no latitudes and longitudes: {self._earth_missing}"] * bool(self._earth_missing)


class DepthReader(_SideReader):
    def __init__(self, storage: Storage, topic: Topic, start_ns: int) -> None:
        self._depths = Depths(topic[0])
        span_ns = range(max(start_ns - LOOK_AHEAD_NS, ALL_TIME.start), ALL_TIME.stop)
        super().__init__(storage, {topic: self._depths.add}, span_ns)

    def completed(self, frame: RecordedFrame) -> RecordedFrame:
        stamp_ns, (height, width) = frame.header_stamp_ns or 0, frame.image.shape[:2]
        for _ in self._ahead_of(frame):
            if not self._depths.lag_s(stamp_ns):
                break
        found = self._depths.depth_in(self._depths.nearest(stamp_ns), stamp_ns, frame.frame_id, height, width)
        return replace(frame, depth=found.values, depth_missing=found.missing)
