"""One camera's frames from a bag, decoded as the node decodes them."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from ....calibration import Calibration
from ....limits import FrameError
from ...images import Decoder
from ...messages import calibration_of, seconds
from ..frames import NANOSECONDS, WHOLE, Frame, InputError, Unreadable, Window
from .storage import Storage, Topic, open_storage

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO_TYPE = "sensor_msgs/msg/CameraInfo"


class Bag:
    """The window counts from the bag's first message on any topic, as `ros2 bag play --start-offset` does."""

    def __init__(
        self, path: Path, window: Window = WHOLE, topic: str | None = None, camera_info: str | None = None
    ) -> None:
        self._storage, self._window = open_storage(path), window
        self._images = _image_topic(self._storage, topic)
        self._info = _info_topic(self._storage, self._images, camera_info)
        # These three types have never changed, so a bag needs no definitions of its own.
        types = get_typestore(Stores.ROS1_NOETIC if self._storage.is_ros1 else Stores.ROS2_HUMBLE)
        self._deserialize = types.deserialize_ros1 if self._storage.is_ros1 else types.deserialize_cdr
        self._calibration: Calibration | None = None
        self.topic: str | None = self._images[0]
        self.warnings: list[str] = []
        length_s = (self._storage.end_ns - self._storage.start_ns) / NANOSECONDS
        self.expected_frames: int | None = window.frames_among(self._storage.counts[self._images], length_s)

    def frames(self) -> Generator[Frame | Unreadable]:
        decoder, count = Decoder(), 0
        self._take_first_calibration()
        for topic, time_ns, data in self._storage.messages((self._images, self._info), *self._span_ns()):
            if topic == self._info:
                self._calibrate(data)
            else:
                count += 1
                yield self._frame(decoder, time_ns, data)
        if self._window == WHOLE and count < (listed := self._storage.counts[self._images]):
            raise InputError(
                f"the bag is cut off: it lists {listed} frames, but holds {count}; "
                "copy it again, or accept the loss with `ros2 bag reindex`"
            )

    def _span_ns(self) -> tuple[int | None, int | None]:
        start_ns = self._storage.start_ns + round(self._window.start_s * NANOSECONDS)
        duration_s = self._window.duration_s
        stop_ns = None if duration_s is None else start_ns + round(duration_s * NANOSECONDS)
        return start_ns if self._window.start_s else None, stop_ns

    def _frame(self, decoder: Decoder, time_ns: int, data: bytes) -> Frame | Unreadable:
        try:
            message: Any = self._deserialize(data, self._images[1])
            image = decoder.decode(message)
        except (SerdeError, FrameError) as error:
            return Unreadable(str(error))
        sec, nanosec = message.header.stamp.sec, message.header.stamp.nanosec
        return Frame(
            image,
            seconds(sec, nanosec),
            time_ns,
            header_stamp_ns=sec * NANOSECONDS + nanosec,
            frame_id=message.header.frame_id,
            calibration=self._calibration,
            new_encoding=decoder.encoding_changed,
        )

    def _take_first_calibration(self) -> None:
        """It may have been sent only once, before the window, or just after the first image."""
        if self._storage.counts[self._info]:
            first_file = replace(self._storage, files=self._storage.files[:1])
            for _, _, data in first_file.messages([self._info]):
                self._calibrate(data)
                break

    def _calibrate(self, data: bytes) -> None:
        try:
            self._calibration = calibration_of(self._deserialize(data, _INFO_TYPE), self._images[0])
        except (SerdeError, ValueError) as error:
            self._calibration = None
            self.warnings[:] = [f"went on without the calibration on {self._info[0]}: {error}"]


def _image_topic(storage: Storage, name: str | None) -> Topic:
    choices = sorted(topic for topic, count in storage.counts.items() if count and topic[1] in _IMAGE_TYPES)
    if not choices:
        held = ", ".join(f"{name} ({kind})" for (name, kind), count in sorted(storage.counts.items()) if count)
        raise InputError(f"the bag has no image topic with messages; it holds {held or 'nothing'}")
    for wanted in () if name is None else (name, f"{name.rstrip('/')}/compressed"):
        if matching := [topic for topic in choices if topic[0].strip("/") == wanted.strip("/")]:
            return matching[0]
    if name is None and len(choices) == 1:
        return choices[0]
    problem = "several image topics" if name is None else f"no images on {name}"
    listed = "".join(f"\n  {topic[0]} ({storage.counts[topic]} frames)" for topic in choices)
    raise InputError(f"the bag has {problem}; choose one with --topic:{listed}")


def _info_topic(storage: Storage, images: Topic, name: str | None) -> Topic:
    """The one named, or else the image topic's sibling, which need not exist."""
    if name is None:
        namespace, slash, _ = images[0].removesuffix("/compressed").rpartition("/")
        return f"{namespace}{slash}camera_info", _INFO_TYPE
    choices = [topic for topic, kind in storage.counts if kind == _INFO_TYPE]
    for topic in choices:
        if topic.strip("/") == name.strip("/"):
            return topic, _INFO_TYPE
    raise InputError(f"the bag has no CameraInfo on {name}; it has {', '.join(choices) or 'none'}")
