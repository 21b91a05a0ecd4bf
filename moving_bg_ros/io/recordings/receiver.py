"""Opens a live source, opens it again when it drops out, and gives its pictures times that run on."""

from __future__ import annotations

import threading
import time
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av

from ..errors import InputError
from .connection import OPTIONS, TIME_OUTS, BrokenOff, Connection, Picture, connection_of
from .live_clock import LiveClock
from .sdp import read_sdp
from .sources import Source, Url, is_device, is_pipe, is_sdp
from .udp import UdpPort
from .video_input import open_container

_RETRY_S = 0.5
_DEAD_AFTER_S = 5.0  # A camera that loses its power or its link closes no connection.
_SDP_OPTIONS = {"protocol_whitelist": "file,udp,rtp,srtp"}
_REFUSALS = (av.HTTPUnauthorizedError, av.HTTPForbiddenError)  # Cameras lock an account that keeps trying.


class Receiver:
    """Errors give FFmpeg's cause, but never its own text, which holds the URL."""

    def __init__(self, source: Source, fps: float | None, timeout_s: float, closed: threading.Event) -> None:
        self._fps, self._timeout_s, self._closed = fps, timeout_s, closed
        self._address = source.address if isinstance(source, Url) else str(source)
        self._scheme = source.scheme if isinstance(source, Url) else ""
        self._format = "sdp" if is_sdp(source) else "v4l2" if is_device(source) else None
        self._is_real_time = not is_pipe(source)  # A pipe may run faster than real time, and never comes back.
        self._port = self._udp_port()
        self._clock, self._warnings = LiveClock(), list[str]()
        self._starts = 0  # connections that gave a picture
        self._first_checksum, self._is_file = 0, False
        self._failure: BrokenOff | None = None  # that ended the last connection
        self.is_live = self._stamped = True
        self.ended = False  # whether the server closed the last connection in good order

    @property
    def by_arrival(self) -> bool:
        return self._is_real_time and self.is_live and not self._stamped

    def pictures(self) -> Generator[Picture]:
        """They end by themselves only for a file or a pipe."""
        while not self._closed.is_set():
            starts = self._starts
            try:
                with closing(self._connections()) as connections:
                    for connection in connections:
                        yield from self._pictures_of(connection)
                self.ended |= self._starts > starts and self._is_real_time and self.is_live
            except av.FFmpegError as error:
                waits = self._is_real_time and (self._starts or isinstance(error, TIME_OUTS))
                if not waits or isinstance(error, _REFUSALS):
                    raise InputError(f"cannot open it as video ({error.strerror})") from None
            except BrokenOff as error:
                if not (self._starts or error.silent):
                    raise
                self._failure = self._failure or error
            except InputError:
                if self._port or self._starts in (0, starts + 1):  # A server that starts up may offer no video yet.
                    raise
            if not self._may_reopen:
                if self._failure is not None:
                    raise self._failure
                return
            self._closed.wait(_RETRY_S)

    def stalled(self) -> InputError:
        what = "the source has stalled: no picture for" if self._starts else "no picture came in"
        cause = self._failure if self._failure and not self._failure.silent else self._port and self._port.hint
        text = f"{what} {self._timeout_s:g} s (--timeout sets how long to wait)"
        return InputError(f"{text}; {cause}" if cause else text)

    def warnings(self) -> list[str]:
        lost = self._port.lost_packets if self._port else 0
        told = {
            f"drop-outs after which the stream came back: {self._starts - 1}": self._starts > 1,
            f"{lost} packets were lost on the way, which spoils the picture until the next key frame": lost,
            "the server ended the stream": self.ended,
        }
        return [*dict.fromkeys(self._warnings), *(text for text, happened in told.items() if happened)]

    @property
    def _may_reopen(self) -> bool:
        return self._is_real_time and self.is_live and not self._is_file

    def _udp_port(self) -> UdpPort | None:
        if self._scheme in ("udp", "rtp"):
            return UdpPort(f"udp{self._address[3:]}", None, self._timeout_s, self._closed.is_set)
        if self._format == "sdp" and (description := read_sdp(Path(self._address))).codec:
            return UdpPort(description.address, description, self._timeout_s, self._closed.is_set)
        return None

    def _connections(self) -> Generator[Connection]:
        if self._port is not None:
            yield from self._port.connections(self._fps, self._warnings)
            raise self.stalled()
        options = OPTIONS | (_SDP_OPTIONS if self._format == "sdp" else {})
        open_s = read_s = 2 * self._timeout_s  # This only ends the thread: `Stream.frames` gives up first.
        dead_s = min(self._timeout_s / 2, _DEAD_AFTER_S)
        if self._scheme.startswith("http"):  # By the socket, since HLS pauses between segments. A file is resumed.
            options |= {"rw_timeout": str(round(dead_s * 1e6)), "reconnect": "1"}
        elif self._is_real_time:
            read_s = dead_s
        with open_container(self._address, options, format=self._format, timeout=(open_s, read_s)) as container:
            yield connection_of(container, self._fps, self._warnings, self._is_real_time)

    def _pictures_of(self, connection: Connection) -> Iterator[Picture]:
        for index, picture in enumerate(connection.pictures):
            if index == 0 and not self._begin(connection, picture):
                return
            time_s = picture.time_s
            if self.by_arrival:
                time_s = time.monotonic()
            elif self._is_real_time and self.is_live:
                time_s = self._clock.time_of(time_s, time.monotonic())
            yield replace(picture, time_s=time_s, stamped=self._stamped and not self._clock.stands_still)
        self._is_file |= connection.has_size and self._format is None

    def _begin(self, connection: Connection, first: Picture) -> bool:
        """False if a web server only sends the same file again, as one that states no size does."""
        checksum = zlib.crc32(first.frame.to_ndarray(format="gray").tobytes())
        if not self._starts:
            self._first_checksum, self.is_live = checksum, connection.is_live
            self._stamped = connection.has_times or self._fps is not None
        elif self._scheme.startswith("http") and connection.has_times and checksum == self._first_checksum:
            self._is_file = True
            if self._failure and self._failure.closed and not connection.has_size:
                self._failure = None
            return False
        self._starts, self._failure, self.ended = self._starts + 1, None, False
        self._clock.reconnected(connection.step_s)
        return True
