"""Notices damage in a video. FFmpeg mostly hides it, and ends a cut-off file as if it were whole."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from .video_input import may_restart_times

_SLACK_FRAMES = 1.5  # The last frame's length may be unknown.
_SLACK_S = 0.25  # where the frame rate is unknown, or sound makes the length less exact
_JOIN_PACKETS = 3  # FFmpeg flags a packet up to this many before a join.


class DamageWatch:
    """Decodes past damage, and keeps the first sign of it in `found`."""

    def __init__(self, warnings: list[str]) -> None:
        self.found, self._warnings = "", warnings
        self.failure: av.FFmpegError | None = None  # why reading ended early, if it did
        self._reached_s: dict[int, float] = defaultdict(float)  # by stream

    def pictures(
        self, container: InputContainer, video: VideoStream, data: deque[tuple[float | None, bytes]] | None = None
    ) -> Iterator[av.VideoFrame]:
        """`data` is given the packets of data streams, each with its own time or else the last video packet's."""
        video_s: float | None = None
        started, may_be_joined = False, may_restart_times(container)
        since_flagged: int | None = None
        try:
            for packet in self._packets(container, video, data is not None):
                index, start = (packet.stream or video).index, packet.dts if packet.pts is None else packet.pts
                if start is not None and packet.time_base:
                    end_s = float((start + (packet.duration or 0)) * packet.time_base)
                    self._reached_s[index] = max(self._reached_s[index], end_s)
                time_s = float(start * packet.time_base) if start is not None and packet.time_base else video_s
                if data is not None and packet.size and (packet.stream or video).type == "data":
                    data.append((time_s, bytes(packet)))
                if index != video.index:
                    continue
                video_s = time_s
                started |= packet.is_keyframe  # A captured stream may begin between key frames.
                pictures, broken = _decoded(packet)
                if since_flagged is not None:
                    since_flagged += 1
                elif packet.is_corrupt:
                    since_flagged = 0
                # Where two clips were joined, the packet counters jump just before a key frame, and nothing is lost.
                if may_be_joined and packet.is_keyframe:
                    since_flagged = None
                broken |= since_flagged is not None and (since_flagged >= _JOIN_PACKETS or not may_be_joined)
                if broken and started:
                    self._note("a frame is missing or broken", self._reached_s[video.index])
                yield from pictures
        except av.FFmpegError as error:
            self.failure = error
            self._note(f"reading failed ({error.strerror})", self._reached_s[video.index])
            with suppress(av.FFmpegError):
                yield from video.decode(None)  # what the decoder still holds
        if since_flagged is not None:
            self._note("a frame is missing or broken", self._reached_s[video.index])
        self._check_length(container, video)

    def _packets(self, container: InputContainer, video: VideoStream, with_data: bool) -> Iterator[av.Packet]:
        """Matroska's length can only be checked against all its streams. Elsewhere the others must not matter."""
        kind, position = container.format.name, 0
        streams = (video, *container.streams.data) if with_data else (video,)
        for packet in container.demux() if kind.startswith("matroska") else container.demux(streams):
            if packet.stream is not video:
                yield packet
            elif kind == "mpegts" and packet.pos is not None and packet.pos < position:
                # FFmpeg holds a renumbered stream's last packet back to the end, where it would spoil other frames.
                self._warnings.append("a frame was lost where clips with different stream numbers were joined")
            else:
                position = packet.pos or position
                yield packet

    def _check_length(self, container: InputContainer, stream: VideoStream) -> None:
        """Against the header's promise, in the formats whose header makes one."""
        kind = container.format.name.split(",")[0]
        reached_s = self._reached_s[stream.index]
        slack_s = float(_SLACK_FRAMES / stream.average_rate) if stream.average_rate else _SLACK_S
        if kind == "matroska":  # It states only the length of its longest stream.
            promised_s, reached_s = (container.duration or 0) / av.time_base, max(self._reached_s.values(), default=0)
            slack_s += _SLACK_S * (len(container.streams) > 1)
        elif kind in ("mov", "avi") and stream.time_base:  # FFmpeg trims an AVI's duration to suit the file's size.
            promised_s = float((stream.frames if kind == "avi" else stream.duration or 0) * stream.time_base)
        else:
            return
        if reached_s < promised_s - slack_s:
            self._note(f"it should last {promised_s:.2f} s, but is cut off", reached_s)

    def _note(self, what: str, time_s: float) -> None:
        self.found = self.found or f"{what} at about {time_s:.2f} s"


def _decoded(packet: av.Packet) -> tuple[list[av.VideoFrame], bool]:
    """The packet's pictures, and whether anything was wrong with it."""
    try:
        pictures = [each for each in packet.decode() if isinstance(each, av.VideoFrame)]
    except av.FFmpegError:
        return [], True
    return pictures, any(each.is_corrupt for each in pictures)
