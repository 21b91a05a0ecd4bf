"""A live source from one opening to its end: its pictures, each with the time that the source gives it."""

from __future__ import annotations

import errno
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import av
from av.container import InputContainer

from ...core.clock import ASSUMED_STEP_S
from ..errors import InputError
from .video_damage import DamageWatch
from .video_input import Timeline, has_times, main_stream

# FFmpeg would study a stream for five seconds first. RTSP over UDP loses packets, and does not pass firewalls.
OPTIONS = {"analyzeduration": "500000", "rtsp_flags": "prefer_tcp"}
TIME_OUTS = (av.ExitError, TimeoutError)
MOST_KLV_PACKETS = 1000
_FARTHEST_KLV_S = 5.0  # from its picture; past that, the two are on different clocks


class BrokenOff(InputError):
    """The source failed or went silent in mid-stream."""

    def __init__(self, error: av.FFmpegError) -> None:
        super().__init__(f"the stream broke off ({error.strerror})")
        self.silent = isinstance(error, TIME_OUTS)
        self.closed = error.errno == errno.EIO  # All that FFmpeg says when a response of no stated size ends.


@dataclass(frozen=True)
class Picture:
    frame: av.VideoFrame
    time_s: float
    klv: list[tuple[float, bytes]] = field(default_factory=list)  # since the last, in seconds after this picture
    stamped: bool = True  # False if its time is only a count or its arrival, and too rough for velocities


@dataclass(frozen=True)
class Connection:
    pictures: Iterator[Picture]
    step_s: float = ASSUMED_STEP_S
    has_times: bool = True  # of its own
    is_live: bool = True  # False for a file that states its duration
    has_size: bool = False  # as a file on a web server has


def connection_of(container: InputContainer, fps: float | None, warnings: list[str], real_time: bool) -> Connection:
    """In real time, times are left as they come: only their arrival tells a restart from a gap."""
    stream, is_live = main_stream(container), not container.duration
    timeline = Timeline(container, stream, fps, joins_restarts=not (real_time and is_live))
    warnings += timeline.warnings

    def pictures() -> Iterator[Picture]:
        data: deque[tuple[float | None, bytes]] = deque(maxlen=MOST_KLV_PACKETS)
        damage = DamageWatch(warnings)
        for frame in damage.pictures(container, stream, data):
            klv = [(seconds_after(frame, time_s), packet) for time_s, packet in data]
            data.clear()
            yield Picture(frame, timeline.time_of(frame), klv)
        if damage.failure:
            raise BrokenOff(damage.failure)
        if damage.found and not is_live:
            raise InputError(f"the video is damaged: {damage.found}")
        if damage.found:
            warnings.append(damage.found)

    return Connection(pictures(), timeline.step_s, has_times(container), is_live, (container.size or 0) > 0)


def seconds_after(frame: av.VideoFrame, time_s: float | None) -> float:
    after_s = 0.0 if time_s is None or frame.time is None else time_s - frame.time
    return after_s if abs(after_s) < _FARTHEST_KLV_S else 0.0
