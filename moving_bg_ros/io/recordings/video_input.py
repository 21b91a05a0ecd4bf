"""Opens what FFmpeg reads, finds the video in it, and gives each picture its time."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.stream import VideoStream

from ...core.clock import ASSUMED_STEP_S
from ...core.limits import FrameError, check_size
from ..errors import InputError

# A title that is not UTF-8 must not stop the video. From version 19 that is PyAV's own way, and the option is gone.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_OPTIONS = {"merge_pmt_versions": "1"}  # Joined MPEG-TS clips may number their streams differently.
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg offers to play text files as pictures
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
FPS_UNUSED = "--fps was not used: the video has times of its own"
_PROBED_PACKETS = 100
_LONGEST_GAP_S, _LONGEST_GAP_STEPS = 10.0, 5  # Past both, a broadcast's clock has been set anew.


def open_container(address: Any, options: dict[str, str] | None = None, **others: Any) -> InputContainer:
    """`address` is a path, a URL, or what has a `read`."""
    container = av.open(address, "r", options=_OPTIONS | (options or {}), **_LENIENT_TAGS, **others)
    assert isinstance(container, InputContainer)
    return container


def main_stream(container: InputContainer, moving: Collection[int] = ()) -> VideoStream:
    """The largest that is not a cover or a thumbnail. `moving` are the streams known to have several pictures."""

    def rank(stream: VideoStream) -> tuple[bool, bool, int, bool]:
        area, flags = stream.codec_context.width * stream.codec_context.height, stream.disposition
        return not flags & _NOT_FOOTAGE, stream.index in moving, area, bool(flags & Disposition.default)

    streams = [each for each in container.streams.video if each.codec_context and each.name not in _TEXT_CODECS]
    stream = max(streams, key=rank, default=None)
    if stream is None or stream.disposition & Disposition.attached_pic:
        raise InputError("it holds no video that can be decoded")
    check_stream_size(stream.codec_context)
    return stream


def check_stream_size(codec: av.VideoCodecContext) -> None:
    try:
        if codec.width:  # A stream that was joined between key frames has not told its size yet.
            check_size(codec.width, codec.height)
    except FrameError as error:
        raise InputError(str(error)) from None


def moving_streams(container: InputContainer) -> set[int]:
    """A cover is not always marked as one. This uses up the container's first packets."""
    packets: Counter[int] = Counter()
    with suppress(av.FFmpegError):
        for packet in itertools.islice(container.demux(container.streams.video), _PROBED_PACKETS):
            packets[packet.stream_index] += bool(packet.size)
    return {index for index, count in packets.items() if count > 1}


def has_times(container: InputContainer) -> bool:
    """A bare stream has none, though FFmpeg makes some up."""
    kind = container.format
    return not (_has_flag(container, Flags.no_timestamps) or kind.name.endswith("_pipe") or kind.name == "image2")


def may_restart_times(container: InputContainer) -> bool:
    """As in MPEG-TS, whose files can be joined end to end."""
    return _has_flag(container, Flags.ts_discont)


def _has_flag(container: InputContainer, flag: Any) -> bool:
    return bool(container.format.flags & flag.value)


class Timeline:
    """Times that run on where a stream's own start afresh, and that count at `fps` where it has none."""

    def __init__(
        self, container: InputContainer, stream: VideoStream, fps: float | None, joins_restarts: bool = True
    ) -> None:
        self._own_times, self._may_restart = has_times(container), joins_restarts and may_restart_times(container)
        self._by_dts = container.format.name == "avi"  # AVI stores no pts, and FFmpeg's guess is unordered.
        self.stamped = self._own_times or fps is not None
        self.warnings = [FPS_UNUSED] if fps and self._own_times else []
        rate = stream.guessed_rate if self._own_times else fps or _stated_rate(stream)
        self.step_s = float(1 / rate) if rate else ASSUMED_STEP_S
        self._time_s, self._offset_s = math.nan, 0.0

    def time_of(self, picture: av.VideoFrame) -> float:
        ticks, expected_s = picture.dts if self._by_dts else picture.pts, self._time_s + self.step_s
        if not self._own_times or ticks is None or picture.time_base is None:
            self._time_s = 0.0 if math.isnan(expected_s) else expected_s
            return round(self._time_s, 9)
        self._time_s = float(ticks * picture.time_base) + self._offset_s
        jump_s = self._time_s - expected_s
        is_gap = jump_s > max(_LONGEST_GAP_S, _LONGEST_GAP_STEPS * self.step_s)
        if self._may_restart and (is_gap or jump_s < -1.5 * self.step_s):
            self._time_s, self._offset_s = expected_s, self._offset_s - jump_s
        return self._time_s


def _stated_rate(stream: VideoStream) -> float | None:
    """H.264 and its kin may state one. It serves --start and --duration, but is too often wrong to give velocities."""
    codec = stream.codec_context
    return float(codec.framerate) if codec.framerate and not codec.codec.intra_only and codec.name != "png" else None
