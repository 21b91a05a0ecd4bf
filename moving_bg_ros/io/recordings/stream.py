"""A URL, a camera or a pipe. It is read on a thread of its own, so that a silent source cannot hold up Ctrl-C."""

from __future__ import annotations

import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing, suppress

import av

from .connection import MOST_KLV_PACKETS
from .receiver import Receiver
from .recording import NS_PER_S, Offset, RecordedFrame, TimeWindow
from .sources import Source
from .video_pictures import PictureConverter

TIMEOUT_S = 10.0
_DEPTH = 4  # pictures that may wait
_MOST_LATE_S = 0.5
_POLL_S = 0.05
_GRACE_S = 0.3  # for a UDP port to time out first, and give the pictures that its decoder still holds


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
        self._window, self._timeout_s, self._stopped = window, timeout_s or TIMEOUT_S, stopped
        self._waiting: queue.Queue[tuple[av.VideoFrame, float | None, Offset]] = queue.Queue(_DEPTH)
        self._closed = threading.Event()
        self._receiver = Receiver(source, fps, self._timeout_s, self._closed)
        self._error: Exception | None = None
        self._heard_at, self._dropped = -math.inf, 0
        self.warnings: list[str] = []
        # Each data packet with its time, on the clock of the frames' stamps. Take them from the left.
        self.klv: deque[tuple[float, bytes]] = deque(maxlen=MOST_KLV_PACKETS)

    @property
    def is_live(self) -> bool:
        """Until it turns out to be a file, of a known length."""
        return self._receiver.is_live

    def frames(self) -> Generator[RecordedFrame]:
        reader, pictures = threading.Thread(target=self._read, name="stream", daemon=True), PictureConverter()
        reader.start()
        asked_at = time.monotonic()
        try:
            while not self._stopped() and (reader.is_alive() or not self._waiting.empty()):
                try:
                    picture, stamp, offset = self._waiting.get(timeout=_POLL_S)
                except queue.Empty:
                    if time.monotonic() - max(asked_at, self._heard_at) <= self._timeout_s + _GRACE_S:
                        continue
                    if self._receiver.ended:
                        return
                    raise self._receiver.stalled() from None
                yield RecordedFrame(pictures.image(picture), stamp, round(offset.time_s * NS_PER_S), offset=offset)
                asked_at = time.monotonic()
            if self._error is not None and not self._stopped():
                raise self._error
        finally:
            self._closed.set()
            reader.join(10 * _POLL_S)  # One that waits for a silent source cannot be woken, and ends by itself.
            self.warnings += self._receiver.warnings()
            if self._dropped:
                self.warnings.append(f"{self._dropped} frames were dropped, so as not to fall behind the source")

    def _read(self) -> None:
        try:
            self._take_pictures()
        except Exception as error:  # noqa: BLE001 - It is raised where the frames are taken.
            self._error = error

    def _take_pictures(self) -> None:
        receiver, began = self._receiver, self._window.start_s <= 0
        with closing(receiver.pictures()) as pictures:
            for number, picture in enumerate(pictures, 1):
                self._heard_at = time.monotonic()
                if number == 1:
                    origin_s, played_from = picture.time_s, self._heard_at
                offset = Offset(number, round(picture.time_s - origin_s, 9))
                if offset.time_s >= self._window.end_s or self._closed.is_set():
                    return
                self.klv.extend((picture.time_s + after_s, data) for after_s, data in picture.klv)
                if self._waiting.empty():  # Then any lateness is the source's own.
                    played_from = max(played_from, self._heard_at - offset.time_s)
                if began := began or offset.time_s >= self._window.start_s:
                    late_at = played_from + offset.time_s + (0 if receiver.by_arrival else _MOST_LATE_S)
                    self._hand_over((picture.frame, picture.time_s if picture.stamped else None, offset), late_at)

    def _hand_over(self, item: tuple[av.VideoFrame, float | None, Offset], late_at: float) -> None:
        while not self._closed.is_set():
            if self._waiting.full() and self.is_live and time.monotonic() >= late_at:
                with suppress(queue.Empty):
                    self._waiting.get_nowait()
                    self._dropped += 1
            with suppress(queue.Full):
                self._waiting.put(item, timeout=_POLL_S)
                return
