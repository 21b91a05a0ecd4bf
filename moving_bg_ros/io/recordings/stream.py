"""A URL, a camera or a pipe. It is read on a thread of its own, so that a silent source cannot hold up Ctrl-C."""

from __future__ import annotations

import math
import queue
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress

import av
from av.container import InputContainer

from ..errors import InputError
from .recording import NS_PER_S, Offset, RecordedFrame, TimeWindow
from .sources import STANDARD_INPUT, Source, Url
from .video_damage import DamageWatch
from .video_input import Timeline, main_stream, open_container
from .video_pictures import PictureConverter

TIMEOUT_S = 10.0
_DEPTH = 4  # pictures that may wait
_MOST_LATE_S = 0.5
_POLL_S = 0.05
# FFmpeg would study a stream for five seconds first. RTSP over UDP loses packets, and does not pass firewalls.
_OPTIONS = {"analyzeduration": "500000", "rtsp_flags": "prefer_tcp"}


class Stream:
    """It connects when its frames are asked for, and they end when `stopped` says so.

    A picture is dropped only if it is late by the stream's own times. So a file that is piped in, faster than it would
    play, waits for the detector instead.
    """

    topic: str | None = None
    expected_frames: int | None = None

    def __init__(
        self,
        source: Source,
        window: TimeWindow,
        fps: float | None,
        timeout_s: float | None,
        stopped: Callable[[], bool],
    ) -> None:
        self._source, self._window, self._fps = source, window, fps
        self._timeout_s, self._stopped = timeout_s or TIMEOUT_S, stopped
        self._is_remote = isinstance(source, Url) and source.address != STANDARD_INPUT
        self._waiting: queue.Queue[tuple[av.VideoFrame, float | None, Offset]] = queue.Queue(_DEPTH)
        self._closed = threading.Event()
        self._error: Exception | None = None
        self._heard_at, self._dropped = math.nan, 0
        self.is_live = True  # until it turns out to be a file, of a known length
        self.warnings: list[str] = []

    def frames(self) -> Generator[RecordedFrame]:
        reader, pictures = threading.Thread(target=self._read, name="stream", daemon=True), PictureConverter()
        reader.start()
        asked_at = time.monotonic()
        try:
            while not self._stopped() and (reader.is_alive() or not self._waiting.empty()):
                try:
                    picture, stamp, offset = self._waiting.get(timeout=_POLL_S)
                except queue.Empty:
                    if time.monotonic() - max(asked_at, self._heard_at) > self._timeout_s:
                        raise self._stalled() from None
                else:
                    yield RecordedFrame(pictures.image(picture), stamp, round(offset.time_s * NS_PER_S), offset=offset)
                    asked_at = time.monotonic()
            if self._error is not None and not self._stopped():
                raise self._error
        finally:
            self._closed.set()
            reader.join(10 * _POLL_S)  # One that is stuck in a pipe cannot be woken, and ends with the process.
            if self._dropped:
                self.warnings.append(f"{self._dropped} frames were dropped, so as not to fall behind the source")

    def _stalled(self) -> InputError:
        what = "no picture came in" if math.isnan(self._heard_at) else "the source has stalled: no picture for"
        return InputError(f"{what} {self._timeout_s:g} s (--timeout sets how long to wait)")

    def _read(self) -> None:
        try:
            with self._open() as container:
                self._decode(container)
        except av.FFmpegError as error:  # whose own text holds the URL
            failed = InputError(f"cannot open it as video ({error.strerror})")
            self._error = self._stalled() if isinstance(error, av.ExitError) else failed
        except Exception as error:  # noqa: BLE001 - It is raised where the frames are taken.
            self._error = error

    def _open(self) -> InputContainer:
        source = self._source
        address = source.address if isinstance(source, Url) else str(source)
        kind = "v4l2" if not isinstance(source, Url) and source.is_char_device() else None
        # This time-out only ends the thread: `frames` gives up first.
        return open_container(address, _OPTIONS, format=kind, timeout=2 * self._timeout_s)

    def _decode(self, container: InputContainer) -> None:
        stream, damage = main_stream(container), DamageWatch(self.warnings)
        timeline, self.is_live = Timeline(container, stream, self._fps), not container.duration
        self.warnings += timeline.warnings
        for number, picture in enumerate(damage.pictures(container, stream), 1):
            self._heard_at, time_s = time.monotonic(), timeline.time_of(picture)
            if number == 1:
                began_at, origin_s, played_from = self._heard_at, time_s, self._heard_at
            by_arrival = self._is_remote and self.is_live and not timeline.stamped
            offset = Offset(number, round(self._heard_at - began_at if by_arrival else time_s - origin_s, 9))
            if offset.time_s >= self._window.end_s or self._closed.is_set():
                break
            if self._waiting.empty():  # Then any lateness is the source's own.
                played_from = max(played_from, self._heard_at - offset.time_s)
            if offset.time_s >= self._window.start_s:
                late_at = played_from + offset.time_s + (0 if by_arrival else _MOST_LATE_S)
                self._hand_over((picture, time_s if timeline.stamped else None, offset), late_at)
        else:
            if damage.failure:
                raise InputError(f"the stream broke off ({damage.failure})")
            if self._is_remote and self.is_live:
                self.warnings.append("the server ended the stream")
        if damage.found and not self.is_live:
            raise InputError(f"the video is damaged: {damage.found}")
        if damage.found:
            self.warnings.append(damage.found)

    def _hand_over(self, item: tuple[av.VideoFrame, float | None, Offset], late_at: float) -> None:
        while not self._closed.is_set():
            if self._waiting.full() and self.is_live and time.monotonic() >= late_at:
                with suppress(queue.Empty):
                    self._waiting.get_nowait()
                    self._dropped += 1
            with suppress(queue.Full):
                self._waiting.put(item, timeout=_POLL_S)
                return
