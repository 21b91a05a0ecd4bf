"""A UDP port, on which a sender's video arrives as RTP or as MPEG-TS. The packets themselves tell which."""

from __future__ import annotations

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

import av
from av.container import InputContainer

from .connection import OPTIONS, Connection, Picture, connection_of
from .rtp import TICKS_PER_S, RtpPacket, codec_of, coded_frames, in_order
from .sdp import Description
from .video_input import FPS_UNUSED, check_stream_size, open_container

# FFmpeg's socket joins multicast groups, takes the URL's options, and is emptied by a thread of its own.
_SOCKET_OPTIONS = {"raw_packet_size": "65536", "overrun_nonfatal": "1", "buffer_size": str(2**22)}
_BYTES_OPTIONS = OPTIONS | {"protocol_whitelist": "none"}  # Anyone can send to a port: it must name no file or URL.
_MPEG_TS = 33  # RTP's payload type
_STATIC_VIDEO_TYPES = (26, 31, 32, 34)  # JPEG, H.261, MPEG-2 and H.263, which FFmpeg opens by itself
_SNIFFED = 16  # datagrams
_HANDOVER_S = 0.5  # of silence from one sender, before the next is taken
_MOST_HELD = 4000  # packets of the next sender
_NO_START = "RTP arrives, but no key frame of H.264 or H.265 with its parameter sets; give the sender's .sdp file"


class UdpPort:
    """Stays open while senders come and go, so that none of their first packets is lost."""

    def __init__(
        self, address: str, description: Description | None, timeout_s: float, closed: Callable[[], bool]
    ) -> None:
        self._address, self._description, self._timeout_s, self._closed = address, description, timeout_s, closed
        self._datagrams: Iterator[bytes] = iter(())
        self._others: deque[RtpPacket] = deque(maxlen=_MOST_HELD)  # since the present sender's last packet
        self._start: RtpPacket | None = None  # the first among them at which decoding can begin
        self.lost_packets = 0
        where = address.partition("?")[0] if description else "its port"  # Only an address of our making may be shown.
        self.hint = f"nothing arrived on {where}"  # why there is no picture

    def connections(self, fps: float | None, warnings: list[str]) -> Iterator[Connection]:
        """One for each sender, until the port has been silent for the time-out."""
        with open_container(self._address, _SOCKET_OPTIONS, format="data", timeout=self._timeout_s) as port:
            received = self._received(port)
            if (first := next(received, None)) is None:
                return
            self._datagrams, self.hint = itertools.chain([first], received), ""
            payload_type = self._description.payload_type if self._description else self._sniffed()
            if payload_type is None:
                yield from self._demuxed(self._datagrams, fps, warnings)
                return
            if payload_type not in _STATIC_VIDEO_TYPES:
                yield from self._senders(fps, warnings)
                return
        with open_container(self._address.replace("udp", "rtp", 1), OPTIONS, timeout=self._timeout_s) as container:
            yield connection_of(container, fps, warnings, real_time=True)

    def _received(self, port: InputContainer) -> Iterator[bytes]:
        with suppress(av.ExitError):
            for packet in port.demux():
                if self._closed():
                    return
                if packet.size:
                    yield bytes(packet)

    def _sniffed(self) -> int | None:
        """The payload type, if it is RTP. One packet may look so by chance, but two will not name the same sender."""
        seen, senders, payload_type = [], set(), None
        for data in itertools.islice(self._datagrams, _SNIFFED):
            seen.append(data)
            if (packet := RtpPacket.parse(data, 0.0)) is None:
                continue
            if packet.sender in senders:
                payload_type = packet.payload_type
                break
            senders.add(packet.sender)
        self._datagrams = itertools.chain(seen, self._datagrams)
        return payload_type

    def _arriving(self) -> Iterator[RtpPacket]:
        return filter(None, (RtpPacket.parse(data, time.monotonic()) for data in self._datagrams))

    def _senders(self, fps: float | None, warnings: list[str]) -> Iterator[Connection]:
        for packet in self._arriving():
            self.hint = _NO_START
            self._hold(packet)
            if self._start is not None:
                break
        while (start := self._start) is not None and (codec := self._codec_of(start)):
            packets = self._counting_losses(in_order(self._packets_of(start)))
            if codec == "mpegts":
                yield from self._demuxed((packet.payload for packet, _ in packets), fps, warnings)
            else:
                warnings += [FPS_UNUSED] if fps else []
                yield Connection(self._decoded(codec, coded_frames(codec, packets)))

    def _codec_of(self, packet: RtpPacket) -> str | None:
        if self._description is not None and packet.payload_type == self._description.payload_type:
            return self._description.codec
        return "mpegts" if packet.payload_type == _MPEG_TS else codec_of(packet.payload)

    def _hold(self, packet: RtpPacket) -> None:
        self._others.append(packet)
        if self._start is None and self._codec_of(packet):
            self._start = packet

    def _packets_of(self, start: RtpPacket) -> Iterator[RtpPacket]:
        """Until another sender takes over. Sound, or a second camera, on the same port is left out."""
        held = list(itertools.dropwhile(lambda each: each.arrived_at < start.arrived_at, self._others))
        heard_at, self._start = start.arrived_at, None
        for packet in itertools.chain(held, self._arriving()):
            if packet.sender == start.sender:
                self._others.clear()
                heard_at, self._start = packet.arrived_at, None
                yield packet
            else:
                self._hold(packet)
                if self._start is not None and packet.arrived_at - heard_at > _HANDOVER_S:
                    return

    def _counting_losses(self, packets: Iterator[tuple[RtpPacket, int]]) -> Iterator[tuple[RtpPacket, int]]:
        for packet, lost in packets:
            self.lost_packets += lost
            yield packet, lost

    def _decoded(self, codec: str, frames: Iterator[tuple[bytes, int]]) -> Iterator[Picture]:
        decoder = av.CodecContext.create(codec, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        if self._description is not None and self._description.codec == codec:
            decoder.extradata = self._description.parameter_sets
        for data, ticks in itertools.chain(frames, [(b"", 0)]):  # The empty one brings out what the decoder holds.
            packet = av.Packet(data or None)
            packet.pts = ticks
            with suppress(av.FFmpegError):  # from lost packets, which are counted
                for frame in decoder.decode(packet):
                    self.hint = ""
                    yield Picture(frame, (frame.pts or 0) / TICKS_PER_S)
            check_stream_size(decoder)

    def _demuxed(self, parts: Iterator[bytes], fps: float | None, warnings: list[str]) -> Iterator[Connection]:
        self.hint = ""
        with open_container(_ByteStream(parts), _BYTES_OPTIONS) as container:
            yield connection_of(container, fps, warnings, real_time=True)


class _ByteStream:
    """As much of a file as PyAV needs."""

    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts, self._rest = filter(None, parts), b""

    def read(self, size: int) -> bytes:
        data = self._rest or next(self._parts, b"")
        self._rest = data[size:]
        return data[:size]
