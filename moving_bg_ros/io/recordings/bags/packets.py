"""Video that was recorded a packet to a message. Each gives a picture or a reason, perhaps some messages late."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Generic, TypeVar

import av

from ....core.arrays import Image
from ....core.limits import FrameError
from ..recording import UnreadableFrame
from ..video_pictures import PictureConverter

Metadata = TypeVar("Metadata", bound=Any)
_MOST_REORDERED = 16  # pictures, by H.264's and H.265's own limit


class PacketDecoder(Generic[Metadata]):
    """Each packet has metadata. Pictures come in the order in which they are shown, and take the waiting metadata
    in the order of its stamps, which is right whether a packet has its picture's time or that of its sending.
    """

    def __init__(self, codec: str) -> None:
        self.name = codec
        decoder = "libdav1d" if codec == "av1" else codec  # FFmpeg's own AV1 decoder needs a GPU.
        self._codec: Any = av.CodecContext.create(decoder, "r")
        self._codec.thread_type = "SLICE"  # Frame threads would blame a later packet for an error.
        self._pictures, self._numbers = PictureConverter(), itertools.count()
        self._waiting: dict[int, Metadata] = {}  # by packet number
        self._started = False

    def decode(self, data: bytes, metadata: Metadata) -> Iterator[tuple[Metadata, Image | UnreadableFrame]]:
        if self.name in ("h264", "hevc") and not data.lstrip(b"\0").startswith(b"\1"):
            raise FrameError(f"this is no {self.name} packet in Annex B form; try image_transport's republish")
        packet = av.Packet(data)
        packet.pts = number = next(self._numbers)
        self._waiting[number] = metadata
        try:
            pictures = self._codec.decode(packet) if data else []  # An empty packet would end the stream.
        except av.FFmpegError as error:
            pictures = []
            yield self._lost(number, f"this {self.name} packet cannot be decoded ({error.strerror})")
        yield from self._with_metadata(pictures)

    def finish(self) -> Iterator[tuple[Metadata, Image | UnreadableFrame]]:
        with suppress(av.FFmpegError):
            yield from self._with_metadata(self._codec.decode(None))
        yield from [self._lost(number) for number in list(self._waiting)]

    def _with_metadata(self, pictures: list[av.VideoFrame]) -> Iterator[tuple[Metadata, Image | UnreadableFrame]]:
        for picture in pictures:
            if picture.pts not in self._waiting:  # a second picture of one packet
                continue
            reach = _MOST_REORDERED if self._started and self._codec.has_b_frames else 0
            yield from [self._lost(number) for number in list(self._waiting) if number < picture.pts - reach]
            self._started = True
            earliest = min(self._waiting, key=self._waiting.__getitem__) if self._codec.has_b_frames else picture.pts
            metadata, self._waiting[earliest] = self._waiting[earliest], self._waiting[picture.pts]
            del self._waiting[picture.pts]
            yield metadata, self._image(picture)

    def _image(self, picture: av.VideoFrame) -> Image | UnreadableFrame:
        if picture.is_corrupt:
            return UnreadableFrame(f"this {self.name} picture is broken")
        try:
            return self._pictures.image(picture)
        except FrameError as error:
            return UnreadableFrame(str(error))

    def _lost(self, number: int, reason: str = "") -> tuple[Metadata, UnreadableFrame]:
        metadata = self._waiting.pop(number)
        if not self._started:
            return metadata, UnreadableFrame(f"no {self.name} key frame has come yet", awaits_key_frame=True)
        return metadata, UnreadableFrame(reason or f"this {self.name} packet holds no picture")
