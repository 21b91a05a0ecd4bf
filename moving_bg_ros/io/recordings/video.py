"""Video files, through PyAV."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ...arrays import Image
from ...core.clock import ASSUMED_STEP_S
from ...limits import FrameError, check_size
from .frames import NANOSECONDS, WHOLE, Frame, InputError, Window
from .video_damage import DamageWatch

_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
# A title that is not UTF-8 must not stop the video. From version 19 that is PyAV's own way, and the option is gone.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg offers to play text files as pictures


def read_video(path: str | os.PathLike[str]) -> Generator[Frame]:
    """Upright BGR frames with the file's own timestamps. Raises InputError if the file is damaged."""
    return Video(Path(path)).frames()


class Video:
    topic: str | None = None

    def __init__(self, path: Path, window: Window = WHOLE) -> None:
        self._path, self._window = path, window
        self.warnings: list[str] = []
        with self._open() as container:
            stream = container.streams.video[0]
            length_s = (container.duration or 0) / av.time_base
            self._step_s = float(1 / stream.guessed_rate) if stream.guessed_rate else ASSUMED_STEP_S
            count = stream.frames or round(length_s / self._step_s)
        self.expected_frames = window.frames_among(count, length_s) or None

    def frames(self) -> Generator[Frame]:
        reformatter = VideoReformatter()
        with self._open() as container:
            stream, damage = container.streams.video[0], DamageWatch()
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", _decoding_threads()
            origin_s = self._seek(container)
            for picture, time_s, stamped in self._timed(damage.pictures(container), container.format.name):
                origin_s = time_s if origin_s is None else origin_s
                elapsed_s = round(time_s - origin_s, 9)
                if elapsed_s >= self._window.end_s:
                    break
                if elapsed_s >= self._window.start_s:
                    yield Frame(
                        _upright(picture, reformatter), time_s if stamped else None, round(time_s * NANOSECONDS)
                    )
        if damage.found:
            raise InputError(f"the video is damaged: {damage.found}")

    def _timed(self, pictures: Iterator[av.VideoFrame], kind: str) -> Iterator[tuple[av.VideoFrame, float, bool]]:
        """Each with its time, and whether the file has times at all: a bare H.264 stream has none."""
        time_s, stamped = -self._step_s, False
        for picture in pictures:
            ticks = picture.dts if kind == "avi" else picture.pts  # AVI stores no pts, and FFmpeg's guess is unordered.
            if ticks is None or picture.time_base is None:
                time_s += self._step_s
            else:
                time_s, stamped = float(ticks * picture.time_base), True
            yield picture, time_s, stamped

    def _open(self) -> InputContainer:
        try:
            # An absolute path, so that FFmpeg never takes a name with a colon for a protocol.
            container = av.open(str(self._path.absolute()), **_LENIENT_TAGS)
        except av.FFmpegError as error:
            cause = (
                "" if isinstance(error, OSError) else "; it is no video, or was cut off before its index was written"
            )
            raise InputError(f"cannot open {self._path.name} ({error.strerror}){cause}") from None
        try:
            _check_video_stream(container)
        except (InputError, FrameError) as error:
            container.close()
            raise InputError(f"cannot use {self._path.name}: {error}") from None
        return container

    def _seek(self, container: InputContainer) -> float | None:
        """Jump to the key frame before the window and return the video's first time, if the file has an index."""
        stream, indexed = container.streams.video[0], container.format.name.startswith(("mov", "matroska"))
        if not (self._window.start_s and stream.time_base and indexed):
            return None
        origin = stream.start_time or 0
        container.seek(origin + int(self._window.start_s / stream.time_base), stream=stream)
        return float(origin * stream.time_base)


def _check_video_stream(container: InputContainer) -> None:
    codec = container.streams.video[0].codec_context if container.streams.video else None
    if codec is None or codec.name in _TEXT_CODECS:
        raise InputError("it holds no video that can be decoded")
    check_size(codec.width, codec.height)


def _decoding_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(cores - 1, 1), 4)  # one core is the detector's, and each thread holds frames


def _upright(picture: av.VideoFrame, reformatter: VideoReformatter) -> Image:
    image = np.asarray(reformatter.reformat(picture, format="bgr24", threads=1).to_ndarray(), np.uint8)
    turn = _TURNS.get(picture.rotation % 360)
    return np.ascontiguousarray(image if turn is None else cv2.rotate(image, turn), np.uint8)


class VideoWriter:
    """Writes H.264 in MP4, which browsers play. Frames take the first one's size, made even."""

    _TICK_S = Fraction(1, 90_000)
    _LONGEST_PAUSE_S = 5.0

    def __init__(self, path: str | os.PathLike[str], fps: float = 30.0) -> None:
        # Fragments keep the file playable when its end is never written.
        flags = {"movflags": "frag_keyframe+empty_moov+default_base_moof"}
        self._container = av.open(str(Path(path).absolute()), "w", format="mp4", options=flags)
        self._stream = self._container.add_stream(
            "libx264",
            rate=Fraction(fps).limit_denominator(1001),
            options={"preset": "veryfast", "crf": "23", "g": "60", "bf": "0"},
        )
        self._stream.codec_context.pix_fmt = "yuv420p"
        self._stream.time_base = self._stream.codec_context.time_base = self._TICK_S
        self._usual_step_s = 1 / fps
        self._time_s: float | None = None
        self._stamp: float | None = None

    def write(self, image: Image, stamp: float | None = None) -> None:
        """Add a BGR or grey frame. It follows the last by their stamps' difference or, failing that, at `fps`."""
        height, width = image.shape[:2]
        if self._time_s is None:
            codec = self._stream.codec_context
            codec.width, codec.height = width - width % 2, height - height % 2
        even = np.ascontiguousarray(image[: height - height % 2, : width - width % 2])
        picture = av.VideoFrame.from_ndarray(even, format="bgr24" if even.ndim == 3 else "gray")
        picture.pts, picture.time_base = round(self._advance(stamp) / self._TICK_S), self._TICK_S
        self._container.mux(self._stream.encode(picture))

    def close(self) -> None:
        try:
            if self._time_s is not None:
                self._container.mux(self._stream.encode(None))
        finally:
            self._container.close()

    def __enter__(self) -> VideoWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(self, stamp: float | None) -> float:
        step_s = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
        if not 2 * self._TICK_S < step_s < self._LONGEST_PAUSE_S:
            step_s = self._usual_step_s
        self._stamp, self._time_s = stamp, 0.0 if self._time_s is None else self._time_s + step_s
        return self._time_s
