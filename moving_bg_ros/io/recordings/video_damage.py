"""Notices damage in a video. FFmpeg mostly hides it, and ends a cut-off file as if it were whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import av
from av.container import InputContainer

_SLACK_FRAMES = 1.5  # The last frame's length may be unknown.
_SLACK_S = 0.25  # where the frame rate is unknown, or sound makes the length less exact


class DamageWatch:
    """Decodes past damage, and keeps the first sign of it in `found`."""

    def __init__(self) -> None:
        self.found = ""
        self._reached_s: dict[int, float] = defaultdict(float)  # by stream

    def pictures(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        video, started = container.streams.video[0].index, False
        try:
            for packet in container.demux():
                index, start = packet.stream.index, packet.dts if packet.pts is None else packet.pts
                if start is not None and packet.time_base:
                    end_s = float((start + (packet.duration or 0)) * packet.time_base)
                    self._reached_s[index] = max(self._reached_s[index], end_s)
                if index == video:
                    started |= packet.is_keyframe  # A captured stream may begin between key frames.
                    pictures, broken = _decoded(packet)
                    if broken and started:
                        self._note("a frame is missing or broken", self._reached_s[video])
                    yield from pictures
        except av.FFmpegError as error:
            self._note(f"reading failed ({error.strerror})", self._reached_s[video])
        self._check_length(container)

    def _check_length(self, container: InputContainer) -> None:
        """Against the header's promise, in the formats whose header makes one."""
        stream, kind = container.streams.video[0], container.format.name.split(",")[0]
        reached_s = self._reached_s[stream.index]
        slack_s = float(_SLACK_FRAMES / stream.average_rate) if stream.average_rate else _SLACK_S
        if kind == "matroska":  # It states only the length of its longest stream.
            promised_s, reached_s = (container.duration or 0) / av.time_base, max(self._reached_s.values())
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
    return pictures, packet.is_corrupt or any(each.is_corrupt for each in pictures)
