"""The subtitles in which DJI's drones log their flight, in a file of their own or inside the video."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Stream

from ..errors import InputError
from ..recordings.video_input import main_stream, open_container
from ..text_files import read_text
from .samples import Sample, rounding_of, seconds_of, table_of

_NUMBER = r"[-+]?\d{1,9}(?:\.\d{1,17})?"
# A value counts only if something ends it, since files are cut off in the middle of one.
_NAMED = re.compile(rf"\b([a-z_]{{2,12}}) ?[:(] ?({_NUMBER})(?=[\]\s,)m])")
_GPS = re.compile(rf"\b(?:gps|rtk) ?\( ?({_NUMBER}), ?({_NUMBER}), ?([^)]{{0,20}})\)")
_HEIGHT = re.compile(rf"(?:\bh[ =]|\bbarometer:)({_NUMBER})(m|ft|$)")
_GIMBAL = re.compile(rf"g\.pry ?\( ?({_NUMBER})[^,]{{0,3}}, ?({_NUMBER})[^,]{{0,3}}, ?({_NUMBER})[^,)]{{0,3}}\)")
_CLOCK = re.compile(r"\b(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?):(\d\d?):(\d\d?)(?:[.,](\d{3}))?")
_IS_DJI = re.compile(r"\biso ?[: ] ?\d|\bgps ?\(|\[latitude", re.IGNORECASE)
_FILM_MM = 35.0  # The long side that "35 mm equivalent" refers to is 34.6 mm for a sensor of 4:3, and 36 for 3:2.
_FOOT_M = 0.3048
_PROBED = 20  # subtitles


def read_subtitle_file(path: Path) -> np.ndarray:
    if "-->" not in (text := read_text(path)):
        return _table(_by_their_clock(re.split(r"\n[ \t]*\n", text)))
    try:
        with open_container(str(path.absolute()), format="srt") as container:
            return _table(_subtitles(container, container.streams.subtitles[0], 0.0))
    except av.FFmpegError as error:
        raise InputError(f"cannot read {path.name} as subtitles ({error.strerror})") from None


def read_subtitle_track(path: Path) -> np.ndarray | None:
    """None if the video has no subtitles of DJI's."""
    with open_container(str(path.absolute())) as container:
        video, tracks = main_stream(container), [each.index for each in container.streams.subtitles]
        origin_s = float((video.start_time or 0) * (video.time_base or 0))
    for index in tracks:
        with open_container(str(path.absolute())) as container:
            subtitles = _subtitles(container, container.streams[index], origin_s)
            first = list(itertools.islice(subtitles, _PROBED))
            if any(_IS_DJI.search(text) for _, text in first):
                return _table(itertools.chain(first, subtitles))
    return None


def _subtitles(container: InputContainer, stream: Stream, origin_s: float) -> Iterator[tuple[float, str]]:
    for other in container.streams:
        other.discard = Discard.default if other.index == stream.index else Discard.all  # so that it is not even read
    with suppress(av.FFmpegError):  # The video's reader names the damage.
        for packet in container.demux(stream):
            if packet.pts is not None and packet.time_base:
                yield float(packet.pts * packet.time_base) - origin_s, bytes(packet).decode(errors="replace")


def _by_their_clock(entries: Iterable[str]) -> Iterator[tuple[float, str]]:
    """Some files lack the subtitles' own times."""
    first_s = math.nan
    for text in entries:
        if not math.isnan(clock_s := _clock_s(text)):
            first_s = clock_s if math.isnan(first_s) else first_s
            yield clock_s - first_s, text


def _table(subtitles: Iterable[tuple[float, str]]) -> np.ndarray:
    table = table_of(sample_of(*each) for each in subtitles)
    columns = Sample(*table.T)
    # Heights above the take-off point and above the sea do not mix. The more common kind stays.
    relative, known = np.isfinite(columns.ground_m), np.isfinite(columns.altitude_m)
    others = relative != (2 * np.count_nonzero(relative) >= np.count_nonzero(known))
    columns.altitude_m[others] = columns.ground_m[others] = np.nan  # type: ignore[index]
    return table


def sample_of(time_s: float, text: str) -> Sample:
    text = text.lower()
    named = dict(_NAMED.findall(text))

    def number(*names: str) -> float:
        return next((float(named[each]) for each in names if each in named), math.nan)

    height_m = number("rel_alt", "barometer", "hb")
    if "rel_alt" not in named and (stated := _HEIGHT.search(text)):
        height_m = float(stated[1]) * (_FOOT_M if stated[2] == "ft" else 1)
    altitude_m, ground_m = (number("abs_alt", "altitude"), math.nan) if math.isnan(height_m) else (height_m, 0.0)
    yaw, pitch, roll = number("gb_yaw"), number("gb_pitch"), number("gb_roll")
    if "g.pry" in text and (gimbal := _GIMBAL.search(text)):
        pitch, roll, yaw = map(float, gimbal.groups())
    roll = 0.0 if math.isnan(roll) else roll  # The gimbal keeps the horizon level.
    place = _place(text, named)
    return Sample(time_s, *place, altitude_m, ground_m, yaw, pitch, roll, _focal(named), local_s=_clock_s(text))


def _place(text: str, named: dict[str, str]) -> tuple[float, float, float]:
    latitude, longitude = named.get("latitude"), named.get("longitude") or named.get("longtitude")
    if latitude is None and (gps := _GPS.search(text)):
        # The longitude comes first where the third number counts satellites, and second where that is an altitude.
        longitude, latitude = gps.group(1, 2) if gps[3].strip().isdecimal() else gps.group(2, 1)
        if abs(float(latitude)) > 90:
            latitude, longitude = longitude, latitude
    if latitude is None or longitude is None:
        return math.nan, math.nan, 0.0
    return float(latitude), float(longitude), rounding_of(latitude, longitude)


def _focal(named: dict[str, str]) -> float:
    """Whole numbers are tenths of a millimetre. Whether they include a digital zoom differs, so then it is unknown."""
    stated = named.get("focal_len", "0")
    if float(stated) <= 0 or float(named.get("dzoom_ratio", 1)) not in (1, 10_000):
        return math.nan
    return float(stated) / (1 if "." in stated else 10) / _FILM_MM


def _clock_s(text: str) -> float:
    if found := _CLOCK.search(text):
        year, month, day, hour, minute, second, milliseconds = map(int, found.groups("0"))
        with suppress(ValueError):
            return seconds_of(datetime(year, month, day, hour, minute, second, 1000 * milliseconds))
    return math.nan
