"""MOTChallenge's gt.txt: frame, id, left, top, width, height and, if there, a flag that is 0 for "do not judge"."""

from __future__ import annotations

import configparser
import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...io.errors import InputError
from ...io.results.folder import MOT_ORIGIN
from ...io.text_files import read_text
from ..metrics import as_boxes
from .truth import Truth

_COLUMNS = "frame, id, left, top, width, height"
_HEADER = re.compile(r".*frame.*,.*id.*,.*(left|x).*,.*(top|y).*,(.*width.*|w),(.*height.*|h)", re.IGNORECASE)
_MOST_OUTSIDE = 0.1  # of the boxes; the data sets do follow some objects out of the picture


class Mot:
    format = "MOTChallenge"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._wanted: dict[int, list[list[float]]] = defaultdict(list)
        self._ignored: dict[int, list[list[float]]] = defaultdict(list)
        self._ids: dict[int, list[int]] = defaultdict(list)  # of the wanted
        for frame, track, left, top, width, height, *flag in _rows(path):
            kind = self._ignored if flag == [0] else self._wanted
            kind[int(frame)].append([left - MOT_ORIGIN, top - MOT_ORIGIN, width, height])
            if kind is self._wanted:
                self._ids[int(frame)].append(int(track))
        self._has_ids = all(each >= 0 for ids in self._ids.values() for each in ids)
        self.last_frame = max([*self._wanted, *self._ignored], default=0)
        length, self._size = _sequence_info(path.resolve().parent)
        self.length_known = length is not None
        if length is not None and length < self.last_frame:
            raise InputError(f"{path} reaches frame {self.last_frame}, but its seqinfo.ini says {length} frames")
        self.last_frame = length or self.last_frame
        if not self.last_frame:
            raise InputError(f"{path} holds no labels")

    def check_size(self, width: int, height: int) -> None:
        if self._size not in (None, (width, height)):
            raise InputError("the labels' size is {}x{}, but the results' is {}x{}".format(*self._size, width, height))
        boxes = as_boxes([box for frame in self._wanted.values() for box in frame])
        outside = np.count_nonzero((boxes[:, :2] >= (width, height)).any(axis=1))
        if self._size is None and outside > _MOST_OUTSIDE * len(boxes):
            raise InputError(
                f"{outside} of the {len(boxes)} boxes in {self._path} lie outside the results' {width}x{height} "
                "frames; were they labelled at another size?"
            )
        if len(boxes) and boxes[:, 2:].max() <= 1:
            raise InputError(f"no box in {self._path} is larger than a pixel; they must be in pixels, not fractions")

    def truth(self, number: int) -> Truth:
        wanted, ignored = (as_boxes(kind.get(number, [])) for kind in (self._wanted, self._ignored))
        return Truth(wanted, ignored_boxes=ignored, ids=self._ids.get(number, []) if self._has_ids else None)


def _rows(path: Path) -> Iterator[list[float]]:
    seen: set[tuple[float, float]] = set()
    columns = 0
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            cells = _cells(line)
            if not cells or cells[0].startswith("#") or _HEADER.fullmatch(",".join(cells[:6])):
                continue
            columns = columns or len(cells)
            row = _checked_row(cells, columns)
            if row[1] >= 0 and (row[0], row[1]) in seen:
                raise ValueError(f"id {row[1]:g} is in frame {row[0]:g} twice")
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        seen.add((row[0], row[1]))
        yield row


def _cells(line: str) -> list[str]:
    """Spreadsheets that write decimal commas part their cells with semicolons or tabs."""
    delimiter = next((each for each in ";\t," if each in line.strip()), " ")
    cells = [cell.strip() for cell in next(csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _checked_row(cells: list[str], columns: int) -> list[float]:
    if len(cells) < 6:
        raise ValueError(f"expected {_COLUMNS}, but found {' '.join(cells)[:60]!r}")
    row = [_number(cell) for cell in cells[:7]]
    if len(cells) != columns:
        raise ValueError(f"it has {len(cells)} values, but the first row has {columns}")
    if row[0] < 1 or row[0] % 1:
        raise ValueError(f"the frame is {cells[0]}, but MOTChallenge counts frames from 1")
    if min(row[4:6]) < 0:
        raise ValueError("the width or height is negative")
    return row


def _number(cell: str) -> float:
    try:
        if math.isfinite(value := float(cell.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{cell[:30]!r} is not a number; expected {_COLUMNS}")


def _sequence_info(folder: Path) -> tuple[int | None, tuple[int, int] | None]:
    """The length and the frames' size, where the sequence has a seqinfo.ini."""
    path = (folder.parent if folder.name == "gt" else folder) / "seqinfo.ini"
    if not path.is_file():
        return None, None
    info = configparser.ConfigParser(interpolation=None)
    try:
        info.read_string(read_text(path), path.name)
        length, width, height = (info["Sequence"].getint(name) for name in ("seqLength", "imWidth", "imHeight"))
    except (configparser.Error, KeyError, ValueError) as error:
        raise InputError(f"cannot read the [Sequence] section of {path}: {error}") from None
    return length, (width, height) if width and height else None
