"""MOTChallenge's gt.txt: frame, id, left, top, width, height and, if there, a flag that is 0 for "do not judge".

CVAT, VisDrone and UAVDT use the same rows, each with additions of its own.
"""

from __future__ import annotations

import configparser
import csv
import itertools
import math
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np

from ...io.errors import InputError
from ...io.results.folder import MOT_ORIGIN
from ...io.text_files import read_text
from ..metrics import Boxes, as_boxes
from .truth import Truth, mostly_inside

File = Path | zipfile.Path
_COLUMNS = "frame, id, left, top, width, height"
_HEADER = re.compile(r".*frame.*,.*id.*,.*(left|x).*,.*(top|y).*,(.*width.*|w),(.*height.*|h)", re.IGNORECASE)
_MOST_OUTSIDE = 0.1  # of the boxes; the data sets do follow some objects out of the picture
_VISDRONE_REGION, _VISDRONE_OTHERS, _MOT_CROWD = 0, 11, 13  # classes that mark where objects have no labels
_EXPORT_ADVICE = 'from CVAT, export the format "MOT 1.1"'


def read_mot(path: Path) -> Mot:
    """From a text file, or from a zip with one sequence."""
    if path.suffix.lower() in (".xml", ".json"):
        raise InputError(f"{path}: labels in {path.suffix[1:].upper()} are not read; {_EXPORT_ADVICE}")
    if path.suffix.lower() != ".zip" and not zipfile.is_zipfile(path):
        return Mot(path, path.resolve().parent)
    try:
        with zipfile.ZipFile(path) as archive:
            names = [each for each in archive.namelist() if each.rpartition("/")[2] == "gt.txt"]
            if not names:
                raise InputError(f"{path} holds no gt.txt; {_EXPORT_ADVICE}; unpack any other zip; save a sheet as CSV")
            if len(names) > 1:
                raise InputError(f"{path} holds {len(names)} sequences; unpack it, and give the folder")
            file = zipfile.Path(archive, names[0])
            return Mot(file, zipfile.Path(archive, names[0].removesuffix("gt.txt")))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:  # The last is for an encrypted one.
        raise InputError(f"cannot unpack {path}: {error}") from None


class Mot:
    def __init__(self, path: File, folder: File) -> None:
        self._path, rows = path, list(_rows(path))
        self.format = _dialect(folder, rows)
        self._origin = 0 if self.format == "CVAT" else MOT_ORIGIN
        self._wanted, self._ignored, self._regions = (defaultdict[int, list[list[float]]](list) for _ in range(3))
        for row in rows:
            kind = self._regions if self._is_region(row) else self._ignored if row[6:7] == [0] else self._wanted
            kind[int(row[0])].append(row)
        uavdt_regions = folder / re.sub(r"_gt(_whole)?\.txt$", "_gt_ignore.txt", path.name)
        if uavdt_regions.name != path.name and uavdt_regions.is_file():
            self.format = "UAVDT"
            for row in _rows(uavdt_regions, unique_ids=False):
                self._regions[int(row[0])].append(row)
        self._has_ids = all(row[1] >= 0 for frame in self._wanted.values() for row in frame)
        self.last_frame = int(max((row[0] for row in rows), default=0))
        length, self._size = _sequence_info(cast(File, folder.parent) if folder.name == "gt" else folder)
        self.length_known = length is not None
        if length is not None and length < self.last_frame:
            raise InputError(f"{path} reaches frame {self.last_frame}, but its seqinfo.ini says {length} frames")
        self.last_frame = length or self.last_frame
        if not self.last_frame:
            raise InputError(f"{path} holds no labels")

    def _is_region(self, row: list[float]) -> bool:
        if self.format == "VisDrone":
            return row[7] == _VISDRONE_OTHERS or row[6:8] == [0, _VISDRONE_REGION]
        return self.format == "MOTChallenge" and len(row) == 9 and row[6:8] == [0, _MOT_CROWD]

    def _boxes(self, rows: list[list[float]]) -> Boxes:
        return as_boxes([row[2:6] for row in rows]) - (self._origin, self._origin, 0, 0)

    def check_size(self, width: int, height: int) -> None:
        if self._size not in (None, (width, height)):
            raise InputError("the labels' size is {}x{}, but the results' is {}x{}".format(*self._size, width, height))
        boxes = self._boxes([row for frame in self._wanted.values() for row in frame])
        outside = np.count_nonzero((boxes[:, :2] >= (width, height)).any(axis=1))
        if self._size is None and outside > _MOST_OUTSIDE * len(boxes):
            raise InputError(
                f"{outside} of the {len(boxes)} boxes in {self._path} lie outside the results' {width}x{height} "
                "frames; were they labelled at another size?"
            )
        if len(boxes) and boxes[:, 2:].max() <= 1:
            raise InputError(f"no box in {self._path} is larger than a pixel; they must be in pixels, not fractions")

    def truth(self, number: int) -> Truth:
        rows = self._wanted.get(number, [])
        boxes, regions = self._boxes(rows), self._boxes(self._regions.get(number, []))
        wanted = ~mostly_inside(boxes, regions) if self.format == "VisDrone" else np.ones(len(rows), bool)
        ids = [int(row[1]) for row in itertools.compress(rows, wanted)] if self._has_ids else None
        ignored = self._boxes(self._ignored.get(number, []))
        return Truth(boxes[wanted], ignored_boxes=ignored, ignored_regions=regions, ids=ids)


def _dialect(folder: File, rows: list[list[float]]) -> str:
    """VisDrone's rows end in class, truncation and occlusion, where MOT15's have a position or -1."""
    if folder.name == "gt" and (folder / "labels.txt").is_file():
        return "CVAT"
    is_visdrone = all(len(row) == 10 and row[7] in range(12) and {*row[8:]} <= {0, 1, 2} for row in rows)
    return "VisDrone" if is_visdrone and any(row[7] or not row[6] for row in rows) else "MOTChallenge"


def _rows(path: File, unique_ids: bool = True) -> Iterator[list[float]]:
    seen: set[tuple[float, float]] = set()
    columns = 0
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            cells = _cells(line)
            if not cells or cells[0].startswith("#") or _HEADER.fullmatch(",".join(cells[:6])):
                continue
            columns = columns or len(cells)
            row = _checked_row(cells, columns)
            if unique_ids and row[1] >= 0 and row[6:7] != [0]:  # What is ignored may share an id.
                if (row[0], row[1]) in seen:
                    raise ValueError(f"id {row[1]:g} is in frame {row[0]:g} twice")
                seen.add((row[0], row[1]))
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {number}: {error}") from None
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
    row = [_number(cell) for cell in cells[:7]] + [_class_or_nan(cell) for cell in cells[7:]]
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


def _class_or_nan(cell: str) -> float:
    """Other tools put names in the later columns."""
    try:
        return _number(cell)
    except ValueError:
        return math.nan


def _sequence_info(folder: File) -> tuple[int | None, tuple[int, int] | None]:
    """The length and the frames' size, where the sequence has a seqinfo.ini."""
    path = folder / "seqinfo.ini"
    if not path.is_file():
        return None, None
    info = configparser.ConfigParser(interpolation=None)
    try:
        info.read_string(read_text(path), path.name)
        length, width, height = (info["Sequence"].getint(name) for name in ("seqLength", "imWidth", "imHeight"))
    except (configparser.Error, KeyError, ValueError) as error:
        raise InputError(f"cannot read the [Sequence] section of {path}: {error}") from None
    return length, (width, height) if width and height else None
