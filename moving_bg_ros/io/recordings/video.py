"""Video files, through PyAV."""

from __future__ import annotations

import itertools
import os
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from ..errors import InputError
from .connection import MOST_KLV_PACKETS, seconds_after
from .recording import NS_PER_S, WHOLE, Offset, RecordedFrame, TimeWindow
from .video_damage import DamageWatch
from .video_input import Timeline, main_stream, moving_streams, open_container
from .video_pictures import PictureConverter


def read_video(path: str | os.PathLike[str]) -> Generator[RecordedFrame]:
    """Upright frames with the file's own timestamps. Raises InputError if the file is damaged."""
    return Video(Path(path)).frames()


class Video:
    topic: str | None = None

    def __init__(self, path: Path, window: TimeWindow = WHOLE, fps: float | None = None) -> None:
        self._path, self._window, self._fps = path, window, fps
        self._moving: set[int] = set()
        self.klv: deque[tuple[float, bytes]] = deque(maxlen=MOST_KLV_PACKETS)  # as a Stream's
        with self._opened() as (container, _):
            self._moving = moving_streams(container) if len(container.streams.video) > 1 else set()
        with self._opened() as (container, stream):
            timeline, length_s = Timeline(container, stream, fps), (container.duration or 0) / av.time_base
            count = stream.frames or round(length_s / timeline.step_s)
        self.warnings = timeline.warnings
        self.expected_frames = window.frames_among(count, length_s) or None

    def frames(self) -> Generator[RecordedFrame]:
        pictures, damage = PictureConverter(), DamageWatch(self.warnings)
        with self._opened() as (container, stream):
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", _decoding_threads()
            timeline, origin_s, number = Timeline(container, stream, self._fps), self._seek(container, stream), 0
            data: deque[tuple[float | None, bytes]] = deque(maxlen=MOST_KLV_PACKETS)
            for picture in damage.pictures(container, stream, data):
                time_s = timeline.time_of(picture)
                self.klv.extend((time_s + seconds_after(picture, own_s), packet) for own_s, packet in data)
                data.clear()
                if not number and origin_s is not None:
                    number = self._count_before(picture.pts or 0)
                origin_s = time_s if origin_s is None else origin_s
                number, elapsed_s = number + 1, round(time_s - origin_s, 9)
                if elapsed_s >= self._window.end_s:
                    break
                if elapsed_s >= self._window.start_s:
                    stamp, offset = time_s if timeline.stamped else None, Offset(number, elapsed_s)
                    yield RecordedFrame(pictures.image(picture), stamp, round(time_s * NS_PER_S), offset=offset)
        if damage.found:
            raise InputError(f"the video is damaged: {damage.found}")

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        try:
            # An absolute path, so that FFmpeg never takes a name with a colon for a protocol.
            container = open_container(str(self._path.absolute()))
        except av.FFmpegError as error:
            cause = (
                "" if isinstance(error, OSError) else "; it is no video, or was cut off before its index was written"
            )
            raise InputError(f"cannot open {self._path.name} ({error.strerror}){cause}") from None
        with container:
            try:
                stream = main_stream(container, self._moving)
            except InputError as error:
                raise InputError(f"cannot use {self._path.name}: {error}") from None
            yield container, stream

    def _seek(self, container: InputContainer, stream: VideoStream) -> float | None:
        """Jump to the key frame before the window and return the video's first time, if the file has an index."""
        if not (self._window.start_s and stream.time_base and container.format.name.startswith(("mov", "matroska"))):
            return None
        origin = stream.start_time or 0
        container.seek(origin + int(self._window.start_s / stream.time_base), stream=stream)
        return float(origin * stream.time_base)

    def _count_before(self, pts: int) -> int:
        """The pictures that a seek passed over, by their packets, which need no decoding."""
        count = 0
        with self._opened() as (container, stream), suppress(av.FFmpegError):
            for packet in itertools.dropwhile(lambda each: not each.is_keyframe, container.demux(stream)):
                if packet.dts is not None and packet.dts > pts:
                    break
                count += packet.pts is not None and packet.pts < pts and not packet.is_discard
        return count


def _decoding_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(cores - 1, 1), 4)  # one core is the detector's, and each thread holds frames
