"""Video that was recorded a packet to a message. Each gives a picture or a reason, perhaps some messages late."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

import av

from ....arrays import Image
from ....limits import FrameError
from ..frames import Unreadable
from ..video_pictures import Pictures

Label = TypeVar("Label", bound=Any)
_MOST_REORDERED = 16  # pictures, by H.264's and H.265's own limit


class PacketDecoder(Generic[Label]):
    """A label travels with each packet. Pictures come in the order in which they are shown, and take the waiting labels
    in sorted order, which is right whether the sender stamped a packet with its picture's time or as it left.
    """

    def __init__(self, codec: str) -> None:
        self.name = codec
        self._codec: Any = av.CodecContext.create(
            "libdav1d" if codec == "av1" else codec, "r"
        )  # FFmpeg's own needs a GPU.
        self._codec.thread_type = "SLICE"  # Frame threads would blame a later packet for an error.
        self._pictures, self._numbers = Pictures(), itertools.count()
        self._waiting: dict[int, Label] = {}  # by packet number
        self._started = False

    def decode(self, data: bytes, label: Label) -> Iterator[tuple[Label, Image | Unreadable]]:
        if self.name in ("h264", "hevc") and not data.lstrip(b"\0").startswith(b"\1"):
            raise FrameError(f"this is no {self.name} packet in Annex B form; try image_transport's republish")
        packet = av.Packet(data)
        packet.pts = number = next(self._numbers)
        self._waiting[number] = label
        try:
            pictures = self._codec.decode(packet) if data else []  # An empty packet would end the stream.
        except av.FFmpegError as error:
            pictures = []
            yield self._lost(number, f"this {self.name} packet cannot be decoded ({error.strerror})")
        yield from self._labelled(pictures)

    def finish(self) -> Iterator[tuple[Label, Image | Unreadable]]:
        with suppress(av.FFmpegError):
            yield from self._labelled(self._codec.decode(None))
        yield from [self._lost(number) for number in list(self._waiting)]

    def _labelled(self, pictures: list[av.VideoFrame]) -> Iterator[tuple[Label, Image | Unreadable]]:
        for picture in pictures:
            if picture.pts not in self._waiting:  # a second picture of one packet
                continue
            reach = _MOST_REORDERED if self._started and self._codec.has_b_frames else 0
            yield from [self._lost(number) for number in list(self._waiting) if number < picture.pts - reach]
            self._started = True
            earliest = min(self._waiting, key=self._waiting.__getitem__) if self._codec.has_b_frames else picture.pts
            label, self._waiting[earliest] = self._waiting[earliest], self._waiting[picture.pts]
            del self._waiting[picture.pts]
            yield label, self._image(picture)

    def _image(self, picture: av.VideoFrame) -> Image | Unreadable:
        if picture.is_corrupt:
            return Unreadable(f"this {self.name} picture is broken")
        try:
            return self._pictures.image(picture)
        except FrameError as error:
            return Unreadable(str(error))

    def _lost(self, number: int, reason: str = "") -> tuple[Label, Unreadable]:
        label = self._waiting.pop(number)
        if not self._started:
            return label, Unreadable(f"no {self.name} key frame has come yet", may_pass=True)
        return label, Unreadable(reason or f"this {self.name} packet holds no picture")
