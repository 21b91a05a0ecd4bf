"""Reads a bag's /tf and /tf_static alongside its images."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import suppress

from ....core.limits import FrameError
from ...errors import InputError
from ...tf_poses import TF_MESSAGE, FoundPose, TfPoses
from ...transforms import HISTORY_NS
from ..recording import NS_PER_S
from .bag_file import BagMessage, Topic
from .parsing import parsed
from .storage import Storage

LOOK_AHEAD_NS = NS_PER_S  # Nothing waits for a recording, so a transform that came late still counts.


def tf_topics(storage: Storage, image_topic: str) -> list[Topic]:
    """A robot with a namespace may have its own. Those in the nearest namespace round the images are taken."""
    names = image_topic.strip("/").split("/")
    held = [topic for topic, count in storage.counts.items() if count and topic[1] == TF_MESSAGE]
    for depth in reversed(range(len(names))):
        wanted = ["/".join([*names[:depth], name]) for name in ("tf", "tf_static")]
        if topics := [topic for topic in held if topic[0].strip("/") in wanted]:
            return topics
    others = f", only {', '.join(name for name, _ in held)}" if held else ""
    raise InputError(f"world_frame needs /tf or /tf_static, and the bag has neither{others}")


class TfReader:
    def __init__(self, storage: Storage, topics: list[Topic], poses: TfPoses) -> None:
        self.refused = ""  # why the first transform that was left out was
        self._poses, self._messages = poses, _readable(storage, topics)
        self._next = next(self._messages, None)

    def find(self, camera_frame: str, stamp_ns: int, recorded_ns: int) -> FoundPose:
        while self._take(recorded_ns, recorded_ns):
            pass
        found = self._poses.find(camera_frame, stamp_ns)
        while found.missing and self._take(recorded_ns + LOOK_AHEAD_NS, recorded_ns):
            found = self._poses.find(camera_frame, stamp_ns)
        return found

    def close(self) -> None:
        self._messages.close()

    def _take(self, until_ns: int, frame_ns: int) -> bool:
        message = self._next
        if message is None or message.time_ns > until_ns:
            return False
        static, self._next = message.topic[0].endswith("_static"), next(self._messages, None)
        if static or message.time_ns >= frame_ns - HISTORY_NS:
            try:
                refused = self._poses.add(parsed(message), static)
            except FrameError as error:
                refused = str(error)
            self.refused = self.refused or refused
        return True


def _readable(storage: Storage, topics: list[Topic]) -> Generator[BagMessage]:
    with suppress(InputError):  # Reading the images comes to the same damage, and reports it.
        yield from storage.messages(topics)
