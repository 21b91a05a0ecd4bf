"""From RTP packets (RFC 3550) to the coded frames of H.264 (RFC 6184) and H.265 (RFC 7798).

FFmpeg has this too, but only with an SDP file; and it drops all that a restarted sender numbers lower than before.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

TICKS_PER_S = 90_000
START_CODE = b"\0\0\0\1"
_HEADER = struct.Struct(">BBHII")
_RTCP_TYPES = range(192, 224)
_H264_PROFILES = {44, 66, 77, 88, 100, 110, 122, 244}
_MOST_REORDERED = 64  # packets; a larger jump in their numbers is a gap or a restart
_LONGEST_WAIT_S = 0.1  # for a packet that was overtaken
_LARGEST_FRAME_BYTES = 2**25


@dataclass(frozen=True)
class RtpPacket:
    ssrc: int
    payload_type: int
    number: int
    ticks: int
    ends_frame: bool
    payload: bytes
    arrived_at: float

    @classmethod
    def parse(cls, data: bytes, arrived_at: float) -> RtpPacket | None:
        """None for RTCP, and for what is not RTP at all."""
        if len(data) <= _HEADER.size or data[0] >> 6 != 2 or data[1] in _RTCP_TYPES:
            return None
        flags, kind, number, ticks, ssrc = _HEADER.unpack_from(data)
        start = _HEADER.size + 4 * (flags & 15)
        if flags & 16:  # an extension, which states its length
            start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4], "big")
        end = max(len(data) - data[-1], 0) if flags & 32 else len(data)
        return cls(ssrc, kind & 127, number, ticks, kind > 127, data[start:end], arrived_at)

    @property
    def sender(self) -> tuple[int, int]:
        return self.ssrc, self.payload_type


def codec_of(payload: bytes) -> str | None:
    """FFmpeg's name for it, if the payload holds the parameter set with which one of the two begins."""
    if any(len(unit) > 4 and unit[0] & 0x9F == 7 and unit[1] in _H264_PROFILES for unit in _units("h264", payload)):
        return "h264"
    if any(unit[:2] == b"\x40\x01" and unit[4:6] == b"\xff\xff" for unit in _units("hevc", payload)):
        return "hevc"
    return None


def _units(codec: str, payload: bytes) -> Iterator[bytes]:
    """The NAL units of an aggregation packet, or else the payload itself."""
    if len(payload) < 3 or (payload[0] & 31 != 24 if codec == "h264" else payload[0] >> 1 != 48):
        yield payload
        return
    at = 1 if codec == "h264" else 2
    while at + 2 < len(payload):
        start, at = at + 2, at + 2 + int.from_bytes(payload[at : at + 2], "big")
        yield payload[start:at]


def _fragment(codec: str, payload: bytes) -> tuple[bytes, bytes] | None:
    """If it is a part of a NAL unit: the unit's header, which only the first part gives, and the part."""
    if codec == "h264" and len(payload) > 2 and payload[0] & 31 == 28:
        return bytes([payload[0] & 0xE0 | payload[1] & 31]) if payload[1] & 128 else b"", payload[2:]
    if codec == "hevc" and len(payload) > 3 and payload[0] >> 1 == 49:
        return bytes([payload[0] & 1 | (payload[2] & 63) << 1, payload[1]]) if payload[2] & 128 else b"", payload[3:]
    return None


def in_order(packets: Iterable[RtpPacket]) -> Iterator[tuple[RtpPacket, int]]:
    """One sender's packets by their numbers, each once, and how many were lost just before each."""
    held: dict[int, RtpPacket] = {}
    wanted: int | None = None  # counted on past 65535

    def release(now: float) -> Iterator[tuple[RtpPacket, int]]:
        nonlocal wanted
        while held and wanted is not None:
            first = min(held)
            if first != wanted and now - next(iter(held.values())).arrived_at < _LONGEST_WAIT_S:
                return
            lost, wanted = first - wanted, first + 1
            yield held.pop(first), lost

    for packet in packets:
        wanted = packet.number if wanted is None else wanted
        ahead = _signed(packet.number - wanted, 16)
        if abs(ahead) > _MOST_REORDERED:
            yield from release(float("inf"))
            lost, wanted = _signed(packet.number - wanted, 16), packet.number + 1
            yield packet, max(lost, 0)
        elif ahead >= 0:
            held[wanted + ahead] = packet
            yield from release(packet.arrived_at)
    yield from release(float("inf"))


def coded_frames(codec: str, packets: Iterable[tuple[RtpPacket, int]]) -> Iterator[tuple[bytes, int]]:
    """Each frame's bytes in Annex B form, and its time in ticks, counted on where those of RTP wrap round."""
    data, ticks, in_unit = bytearray(), 0, False
    for packet, lost in packets:
        if data and (_signed(packet.ticks - ticks, 32) or len(data) > _LARGEST_FRAME_BYTES):  # Its end was lost.
            yield bytes(data), ticks
            data, in_unit = bytearray(), False
        ticks += _signed(packet.ticks - ticks, 32)
        if (fragment := _fragment(codec, packet.payload)) is None:
            in_unit = False
            data += b"".join(START_CODE + unit for unit in _units(codec, packet.payload) if unit)
        elif fragment[0]:
            in_unit = True
            data += START_CODE + b"".join(fragment)
        elif in_unit := in_unit and not lost:
            data += fragment[1]
        if packet.ends_frame and data:
            yield bytes(data), ticks
            data, in_unit = bytearray(), False
    if data:
        yield bytes(data), ticks


def _signed(difference: int, bits: int) -> int:
    """Of two counters that wrap round."""
    half = 1 << bits - 1
    return (difference + half) % (2 * half) - half
