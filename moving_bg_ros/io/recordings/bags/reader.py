"""One camera's frames from a bag, decoded as the node decodes them."""

from __future__ import annotations

import itertools
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....arrays import Image
from ....calibration import Calibration
from ....limits import FrameError
from ...images import Decoder
from ...images.video_codecs import video_codec
from ...messages import calibration_of, seconds
from ...poses import Poses, nanoseconds
from ..frames import NANOSECONDS, WHOLE, Frame, InputError, Place, Unreadable, Window
from .files import ALL_TIME, Message
from .parsing import parsed
from .poses import BagPoses, tf_topics
from .storage import open_storage
from .topics import IMAGE, image_topic, info_topic

if TYPE_CHECKING:
    from .packets import PacketDecoder


@dataclass(frozen=True, order=True)
class _Label:
    """All of a frame but its picture."""

    stamp_ns: int
    time_ns: int
    frame_id: str = ""
    calibration: Calibration | None = field(default=None, compare=False)
    new_encoding: bool = False


class Bag:
    """The window counts from the bag's first message on any topic, as `ros2 bag play --start-offset` does."""

    def __init__(
        self, path: Path, window: Window = WHOLE, topic: str | None = None, camera_info: str | None = None,
        world_frame: str | None = None, ground_frame: str | None = None,
    ) -> None:  # fmt: skip
        self._storage, self._window = open_storage(path), window
        try:
            self._images = image_topic(self._storage.counts, topic)
        except InputError as error:
            raise InputError("\n".join(filter(None, [str(error), self._storage.damage]))) from None
        self._info = info_topic(self._storage.counts, self._images, camera_info)
        self._frames = world_frame or "", ground_frame or ""
        self._tf = tf_topics(self._storage, self._images[0]) if world_frame else []
        self._calibration: Calibration | None = None
        self._warned_of_calibration = False
        self.topic: str | None = self._images[0]
        self.warnings: list[str] = []
        length_s = (self._storage.end_ns - self._storage.start_ns) / NANOSECONDS
        self.expected_frames: int | None = window.frames_among(self._storage.counts[self._images], length_s)

    def frames(self) -> Generator[Frame | Unreadable]:
        return self._with_poses() if self._tf else self._without_poses()

    def _with_poses(self) -> Generator[Frame | Unreadable]:
        poses = BagPoses(self._storage, self._tf, Poses(*self._frames))
        with closing(poses), closing(self._without_poses()) as frames:
            for frame in frames:
                if isinstance(frame, Frame):
                    frame = replace(frame, pose=poses.find(frame.frame_id, frame.header_stamp_ns or 0, frame.time_ns))
                yield frame
        if poses.refused:
            self.warnings.append(f"ignored a transform: {poses.refused}")

    def _without_poses(self) -> Generator[Frame | Unreadable]:
        wanted_ns = read_ns = self._span_ns()
        self._take_first_calibration()
        if self._window.start_s and self._is_video():  # whose pictures build on earlier ones
            read_ns = range(ALL_TIME.start, wanted_ns.stop)
        number = self._storage.count_before(self._images, read_ns.start) if read_ns.start != ALL_TIME.start else 0
        for label, picture in self._pictures(read_ns):
            number += 1
            if label.time_ns in wanted_ns:
                place = Place(number, (label.time_ns - self._storage.start_ns) / NANOSECONDS)
                yield (
                    replace(picture, place=place) if isinstance(picture, Unreadable) else _frame(picture, label, place)
                )
        if self._window == WHOLE and number < (listed := self._storage.counts[self._images]):
            raise InputError(
                f"the bag is cut off: it lists {listed} frames, but holds {number}; "
                "copy it again, or accept the loss with `ros2 bag reindex`"
            )

    def _span_ns(self) -> range:
        start_ns = self._storage.start_ns + round(self._window.start_s * NANOSECONDS)
        duration_s = self._window.duration_s
        stop_ns = ALL_TIME.stop if duration_s is None else start_ns + round(duration_s * NANOSECONDS)
        return range(start_ns if self._window.start_s else ALL_TIME.start, min(stop_ns, ALL_TIME.stop))

    def _pictures(self, span_ns: range) -> Iterator[tuple[_Label, Image | Unreadable]]:
        stills, video = Decoder(), _Video()
        try:
            for message in self._storage.messages((self._images, self._info), span_ns):
                if message.topic == self._info:
                    self._calibrate(message)
                    continue
                label = _Label(0, message.time_ns)
                try:
                    fields = parsed(message)
                    label = self._label(fields, message.time_ns)
                    if codec := _codec_of(fields):
                        yield from video.decode(codec, bytes(fields.data), label)
                    else:
                        yield from video.finish()
                        image = stills.decode(fields)
                        yield replace(label, new_encoding=stills.encoding_changed), image
                except FrameError as error:
                    yield label, Unreadable(str(error))
        except InputError:
            yield from video.finish()
            raise
        yield from video.finish()

    def _label(self, fields: Any, time_ns: int) -> _Label:
        header = getattr(fields, "header", fields)  # Foxglove's message has none, but the same two fields.
        stamp = getattr(header, "stamp", None) or header.timestamp
        return _Label(nanoseconds(stamp), time_ns, header.frame_id, self._calibration)

    def _is_video(self) -> bool:
        for message in itertools.islice(self._storage.messages([self._images]), 1):
            with suppress(FrameError):
                return bool(_codec_of(parsed(message)))
        return self._images[1] != IMAGE

    def _take_first_calibration(self) -> None:
        """It may have been sent only once, before the window, or just after the first image."""
        if self._storage.counts[self._info]:
            first_file = replace(self._storage, files=self._storage.files[:1])
            with closing(first_file.messages([self._info])) as messages, suppress(InputError):  # told in its turn
                for message in itertools.islice(messages, 1):
                    self._calibrate(message)

    def _calibrate(self, message: Message) -> None:
        try:
            self._calibration = calibration_of(parsed(message), self._images[0])
        except ValueError as error:
            self._calibration = None
            if not self._warned_of_calibration:
                self.warnings.append(f"went on without the calibration on {self._info[0]}: {error}")
            self._warned_of_calibration = True


class _Video:
    """The decoder of the codec in use. PyAV is loaded only for a bag that needs it."""

    def __init__(self) -> None:
        self._decoder: PacketDecoder[_Label] | None = None

    def decode(self, codec: str, data: bytes, label: _Label) -> Iterator[tuple[_Label, Image | Unreadable]]:
        if self._decoder is None or self._decoder.name != codec:
            from .packets import PacketDecoder

            yield from self.finish()
            self._decoder = PacketDecoder(codec)
        yield from self._decoder.decode(data, label)

    def finish(self) -> Iterator[tuple[_Label, Image | Unreadable]]:
        decoder, self._decoder = self._decoder, None
        yield from decoder.finish() if decoder else ()


def _codec_of(fields: Any) -> str | None:
    """None for a picture that stands alone."""
    named = fields.format if hasattr(fields, "format") else fields.encoding
    codec = video_codec(named)
    if codec is None and (hasattr(fields, "pts") or hasattr(fields, "timestamp")):
        raise FrameError(f"the video's codec, {named!r}, is none of H.264, H.265, VP8, VP9 and AV1")
    return codec


def _frame(image: Image, label: _Label, place: Place) -> Frame:
    stamp = seconds(*divmod(label.stamp_ns, NANOSECONDS))
    return Frame(
        image, stamp, label.time_ns, label.stamp_ns, label.frame_id, label.calibration, label.new_encoding, place
    )
