"""One camera's frames from a bag, decoded as the node decodes them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....core.arrays import Image
from ....core.calibration import Calibration
from ....core.limits import FrameError
from ...errors import InputError
from ...images import ImageDecoder
from ...images.video_codecs import video_codec
from ...messages import calibration_of, seconds
from ...transforms import nanoseconds
from ..recording import NS_PER_S, WHOLE, Offset, RecordedFrame, UnreadableFrame
from ..selection import Selection
from .bag_file import ALL_TIME, BagMessage
from .parsing import parsed
from .side_topics import DepthReader, PoseReader
from .storage import open_storage
from .topics import COMPRESSED_IMAGE, IMAGE, image_topic, info_topic, named_topic

if TYPE_CHECKING:
    from .packets import PacketDecoder


@dataclass(frozen=True, order=True)
class _Metadata:
    """All of a frame but its picture."""

    stamp_ns: int
    time_ns: int
    frame_id: str = ""
    calibration: Calibration | None = field(default=None, compare=False)
    new_encoding: bool = False


class Bag:
    """The window counts from the bag's first message on any topic, as `ros2 bag play --start-offset` does."""

    def __init__(self, path: Path, selection: Selection) -> None:
        window, topic, camera_info = selection.window, selection.topic, selection.camera_info
        self._storage, self._window = open_storage(path), window
        counts, depth_name = self._storage.counts, selection.depth_topic
        try:
            depth = named_topic(counts, depth_name, (IMAGE, COMPRESSED_IMAGE), "images") if depth_name else None
            self._images = image_topic(counts, topic, depth)
        except InputError as error:
            raise InputError("\n".join(filter(None, [str(error), self._storage.damage]))) from None
        self._info = info_topic(self._storage.counts, self._images, camera_info)
        self._side_readers: list[Callable[[], PoseReader | DepthReader]] = []
        if selection.world_frame or selection.pose_topic:
            self._side_readers.append(functools.partial(PoseReader, self._storage, selection, self._images[0]))
            self._side_readers[0]()  # A topic that is missing is refused now, before anything is written.
        elif selection.fix_topic:
            raise InputError("--fix-topic needs --world-frame or --pose-topic, which give objects their places")
        if depth:
            self._side_readers.append(functools.partial(DepthReader, self._storage, depth, self._span_ns().start))
        self._calibration: Calibration | None = None
        self._warned_of_calibration = False
        self.topic: str | None = self._images[0]
        self.warnings: list[str] = []
        length_s = (self._storage.end_ns - self._storage.start_ns) / NS_PER_S
        self.expected_frames: int | None = window.frames_among(self._storage.counts[self._images], length_s)

    def frames(self) -> Generator[RecordedFrame | UnreadableFrame]:
        with ExitStack() as stack:
            readers = [stack.enter_context(closing(new())) for new in self._side_readers]
            for frame in stack.enter_context(closing(self._bare_frames())):
                for reader in readers:
                    frame = reader.completed(frame) if isinstance(frame, RecordedFrame) else frame
                yield frame
        self.warnings += [warning for reader in readers for warning in reader.warnings()]

    def _bare_frames(self) -> Generator[RecordedFrame | UnreadableFrame]:
        wanted_ns = read_ns = self._span_ns()
        self._take_first_calibration()
        if self._window.start_s and self._is_video():  # whose pictures build on earlier ones
            read_ns = range(ALL_TIME.start, wanted_ns.stop)
        number = self._storage.count_before(self._images, read_ns.start) if read_ns.start != ALL_TIME.start else 0
        for metadata, picture in self._pictures(read_ns):
            number += 1
            if metadata.time_ns in wanted_ns:
                offset = Offset(number, (metadata.time_ns - self._storage.start_ns) / NS_PER_S)
                yield (
                    replace(picture, offset=offset)
                    if isinstance(picture, UnreadableFrame)
                    else _frame(picture, metadata, offset)
                )
        if self._window == WHOLE and number < (listed := self._storage.counts[self._images]):
            raise InputError(
                f"the bag is cut off: it lists {listed} frames, but holds {number}; "
                "copy it again, or accept the loss with `ros2 bag reindex`"
            )

    def _span_ns(self) -> range:
        start_ns = self._storage.start_ns + round(self._window.start_s * NS_PER_S)
        duration_s = self._window.duration_s
        stop_ns = ALL_TIME.stop if duration_s is None else start_ns + round(duration_s * NS_PER_S)
        return range(start_ns if self._window.start_s else ALL_TIME.start, min(stop_ns, ALL_TIME.stop))

    def _pictures(self, span_ns: range) -> Iterator[tuple[_Metadata, Image | UnreadableFrame]]:
        stills, video = ImageDecoder(), _LazyPacketDecoder()
        try:
            for message in self._storage.messages((self._images, self._info), span_ns):
                if message.topic == self._info:
                    self._calibrate(message)
                    continue
                metadata = _Metadata(0, message.time_ns)
                try:
                    fields = parsed(message)
                    metadata = self._metadata(fields, message.time_ns)
                    if codec := _codec_of(fields):
                        yield from video.decode(codec, bytes(fields.data), metadata)
                    else:
                        yield from video.finish()
                        image = stills.decode(fields)
                        yield replace(metadata, new_encoding=stills.encoding_changed), image
                except FrameError as error:
                    yield metadata, UnreadableFrame(str(error))
        except InputError:
            yield from video.finish()
            raise
        yield from video.finish()

    def _metadata(self, fields: Any, time_ns: int) -> _Metadata:
        header = getattr(fields, "header", fields)  # Foxglove's message has none, but the same two fields.
        stamp = getattr(header, "stamp", None) or header.timestamp
        return _Metadata(nanoseconds(stamp), time_ns, header.frame_id, self._calibration)

    def _is_video(self) -> bool:
        for message in itertools.islice(self._storage.messages([self._images]), 1):
            with suppress(FrameError):
                return bool(_codec_of(parsed(message)))
        return self._images[1] != IMAGE

    def _take_first_calibration(self) -> None:
        """It may have been sent only once, before the window, or just after the first image."""
        if self._storage.counts[self._info]:
            first_file = replace(self._storage, files=self._storage.files[:1])
            # `_pictures` comes to the same damage, and reports it.
            with closing(first_file.messages([self._info])) as messages, suppress(InputError):
                for message in itertools.islice(messages, 1):
                    self._calibrate(message)

    def _calibrate(self, message: BagMessage) -> None:
        try:
            self._calibration = calibration_of(parsed(message), self._images[0])
        except ValueError as error:
            self._calibration = None
            if not self._warned_of_calibration:
                self.warnings.append(f"went on without the calibration on {self._info[0]}: {error}")
            self._warned_of_calibration = True


class _LazyPacketDecoder:
    """The decoder of the codec in use. PyAV is loaded only for a bag that needs it."""

    def __init__(self) -> None:
        self._decoder: PacketDecoder[_Metadata] | None = None

    def decode(
        self, codec: str, data: bytes, metadata: _Metadata
    ) -> Iterator[tuple[_Metadata, Image | UnreadableFrame]]:
        if self._decoder is None or self._decoder.name != codec:
            from .packets import PacketDecoder

            yield from self.finish()
            self._decoder = PacketDecoder(codec)
        yield from self._decoder.decode(data, metadata)

    def finish(self) -> Iterator[tuple[_Metadata, Image | UnreadableFrame]]:
        decoder, self._decoder = self._decoder, None
        yield from decoder.finish() if decoder else ()


def _codec_of(fields: Any) -> str | None:
    """None for a picture that stands alone."""
    named = fields.format if hasattr(fields, "format") else fields.encoding
    codec = video_codec(named)
    if codec is None and (hasattr(fields, "pts") or hasattr(fields, "timestamp")):
        raise FrameError(f"the video's codec, {named!r}, is none of H.264, H.265, VP8, VP9 and AV1")
    return codec


def _frame(image: Image, metadata: _Metadata, offset: Offset) -> RecordedFrame:
    stamp = seconds(*divmod(metadata.stamp_ns, NS_PER_S))
    return RecordedFrame(
        image,
        stamp,
        metadata.time_ns,
        metadata.stamp_ns,
        metadata.frame_id,
        metadata.calibration,
        metadata.new_encoding,
        offset,
    )
