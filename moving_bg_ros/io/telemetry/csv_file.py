"""Telemetry as a table, for any autopilot: a time, a place, and the camera's angles if they are known."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..text_files import read_text
from .samples import Sample, focal_of, rounding_of, seconds_of, table_of

_SECONDS = {"s": 1.0, "sec": 1.0, "second": 1.0, "ms": 1e-3, "millisecond": 1e-3, "us": 1e-6, "ns": 1e-9, "utc": 1.0}
_METRES = {"m": 1.0, "meter": 1.0, "metre": 1.0, "mm": 1e-3, "ft": 0.3048, "feet": 0.3048}
_DEGREES = {"deg": 1.0, "degree": 1.0, "rad": math.degrees(1), "radian": math.degrees(1)}
# Each column's units, and its names in lower case without punctuation. The first of them that a file has counts.
_COLUMNS = {
    "time": (_SECONDS, "time t timestamp seconds datetime"),
    "latitude": (_DEGREES, "latitude lat"),
    "longitude": (_DEGREES, "longitude lon lng long"),
    "height": (_METRES, "height relalt relativealt relativealtitude heightabovetakeoff heightaboveground agl"),
    "altitude": (_METRES, "altitude alt absalt altitudeabovesealevel"),
    "yaw": (_DEGREES, "gimbalyaw gimbalheading camerayaw cameraheading yaw heading"),
    "pitch": (_DEGREES, "gimbalpitch camerapitch pitch"),
    "roll": (_DEGREES, "gimbalroll cameraroll roll"),
    "fov": (_DEGREES, "fov hfov"),
}
_NEEDED = ("time", "latitude", "longitude")
_LEVEL_DEG = 20.0
_DAYS = 36_526, 73_051  # 2000 to 2100, as a spreadsheet counts
_HEADER_WITHIN = 30  # lines
_EMPTY = ("", "nan", "na", "n/a", "null", "none", "-")
_DATE = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)[t _]+(\d\d?:\d\d:\d\d)([.,]\d+)? ?(z|utc|[-+]\d\d:?\d\d)?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,]\d{3})+([.,]\d+)?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")


class _Column(NamedTuple):
    index_in_row: int
    scale: float
    of_gimbal: bool = False


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: int
    columns: dict[str, _Column]  # those that are known


def read_csv(path: Path, mounting_is_known: bool = False) -> np.ndarray:
    lines = io.StringIO(read_text(path))
    try:
        header = _header(lines, path)
        table = table_of(_samples(lines, header, path))
    except csv.Error as error:
        raise InputError(f"cannot read {path.name} as CSV: {error}") from None
    if len(table) > 1 and _DAYS[0] < table[0, 0] < _DAYS[1] and np.ptp(table[:, 0]) < 1:
        raise InputError(f"the times in {path.name} seem to be a spreadsheet's days; save them as seconds or ISO dates")
    pitches = np.abs(Sample(*table.T).pitch)
    is_level = np.count_nonzero(pitches < _LEVEL_DEG) > np.count_nonzero(pitches >= _LEVEL_DEG)
    if is_level and not (mounting_is_known or header.columns["pitch"].of_gimbal):
        raise InputError(
            f"the pitch in {path.name} is nearly level, as an aircraft's is: say how the camera is fixed to it, "
            "from --mount-pitch 0 (ahead) to -90 (down), or name the columns gimbal_yaw, gimbal_pitch and gimbal_roll"
        )
    return table


def time_of(text: str) -> tuple[float, datetime | None]:
    """Seconds, hours:minutes:seconds, or an ISO date and time, which is also returned. Raises ValueError."""
    if date := _DATE.fullmatch(text.strip().lower()):
        year, month, day, time, fraction, zone = date.groups("")
        zone = "+00:00" if zone in ("z", "utc") else zone and f"{zone[:3]}:{zone[-2:]}"
        clock = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2} {time:0>8}{zone}")
        return seconds_of(clock) + float(f"0.{fraction[1:]}"), clock
    if parts := _CLOCK.fullmatch(text.strip()):
        hours, minutes, seconds = map(float, parts.groups("0"))
        return 3600 * hours + 60 * minutes + seconds, None
    if not math.isfinite(seconds := float(text)):
        raise ValueError(text)
    return seconds, None


def _samples(lines: Iterator[str], header: _Header, path: Path) -> Iterator[Sample]:
    header_line, delimiter, width, columns = header
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        cells = {name: row[at].strip() for name, (at, _, _) in columns.items() if at < len(row)}
        cells = {name: text for name, text in cells.items() if text.lower() not in _EMPTY}
        if not cells or row[0].startswith("#"):
            continue
        try:
            if any(each.strip() for each in row[width:]):
                raise ValueError("it has more cells than the header; are they numbers with a decimal comma?")
            yield _sample(_with_points(cells), columns)
        except ValueError as error:
            raise InputError(f"{path.name}, line {header_line + rows.line_num}: {error}") from None


def _header(lines: Iterator[str], path: Path) -> _Header:
    most: dict[str, _Column] = {}
    for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN), 1):
        for delimiter in ",;\t":
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            columns = _columns([re.sub(r"[\W_]", "", each.lower()) for each in names])
            if all(each in columns for each in _NEEDED):
                return _Header(number, delimiter, len(names), columns)
            most = max(most, columns, key=len)
    lacking = " or ".join(each for each in _NEEDED if each not in most)
    raise InputError(f"{path.name} has no column named {lacking}; its header should name {', '.join(_COLUMNS)}")


def _columns(names: list[str]) -> dict[str, _Column]:
    columns: dict[str, _Column] = {}
    for column, (units, aliases) in _COLUMNS.items():
        endings = {"": 1.0} | units | {f"{unit}s": scale for unit, scale in units.items() if len(unit) > 2}
        for alias, (ending, scale) in itertools.product(aliases.split(), endings.items()):
            if alias + ending in names:
                of_gimbal = alias.startswith(("gimbal", "camera"))
                columns.setdefault(column, _Column(names.index(alias + ending), scale, of_gimbal))
    if any(each.of_gimbal for each in columns.values()):  # Then the plain angles are the aircraft's.
        return {name: each for name, each in columns.items() if each.of_gimbal or name not in ("yaw", "pitch", "roll")}
    return columns


def _with_points(cells: dict[str, str]) -> dict[str, str]:
    """With decimal points and plain minus signs. The latitude shows which mark is the decimal one."""
    thousands = "." if "," in cells.get("latitude", "") else "," if "." in cells.get("latitude", "") else None
    for name, text in cells.items():
        if thousands and thousands in text and _THOUSANDS.fullmatch(text):
            raise ValueError(f"the {name} {text!r} seems to have a thousands separator; save the numbers without")
    return {name: text.replace(",", ".").replace("\N{MINUS SIGN}", "-") for name, text in cells.items()}


def _sample(cells: dict[str, str], columns: dict[str, _Column]) -> Sample:
    def number(name: str, largest: float = 1e6) -> float:
        try:
            value = float(cells.get(name, "nan")) * columns.get(name, _Column(0, 1.0)).scale
        except ValueError:
            raise ValueError(f"the {name} {cells[name]!r} is not a number") from None
        if abs(value) > largest:
            raise ValueError(f"the {name} {cells[name]} is not between -{largest:g} and {largest:g}")
        return value

    try:
        time_s, clock = time_of(cells.get("time", ""))
    except ValueError:
        raise ValueError(
            f"the time {cells.get('time', '')!r} is neither seconds nor like 2026-05-04T10:00:00.25Z"
        ) from None
    time_s *= 1 if ":" in cells["time"] else columns["time"].scale
    rounding = rounding_of(cells.get("latitude", ""), cells.get("longitude", "")) * columns["latitude"].scale
    heights = (number("height"), 0.0) if "height" in columns else (number("altitude"), math.nan)
    angles = number("yaw", 720), number("pitch", 360), number("roll", 360)
    is_local = clock is not None and clock.tzinfo is None
    clocks = {"local_s" if is_local else "utc_s": time_s}
    place = number("latitude", 90), number("longitude", 180), rounding
    return Sample(time_s, *place, *heights, *angles, focal_of(number("fov")), **clocks)
