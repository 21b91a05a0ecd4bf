"""Ground truth, as CDnet, DAVIS, MOTChallenge, VisDrone, UAVDT and CVAT give it."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ...io.errors import InputError
from .exported import as_exported
from .masks import Cdnet, Davis, numbered_files
from .mot import read_mot
from .truth import Labels, Truth

__all__ = ["Labels", "Truth", "is_sequence", "read_labels", "sequence_name", "sequences_in"]

_NOT_NAMES = ("gt", "groundtruth", "input", "img1")  # what the data sets call the parts of every sequence


def read_labels(path: Path) -> Labels:
    """The labels of one sequence. Their format is told from the layout."""
    if not path.exists():
        raise InputError(f"the labels {path} do not exist")
    if file := _box_file(path):
        return as_exported(read_mot(file), file)
    if files := _cdnet_files(path):
        return Cdnet(files)
    if files := numbered_files(path):
        return as_exported(Davis(files), path)
    raise InputError(
        f"{path} holds no labels of one sequence: expected groundtruth/gt000001.png (CDnet), "
        "00000.png (DAVIS: Annotations/480p/SEQUENCE) or gt/gt.txt (MOTChallenge, CVAT)"
    )


def is_sequence(path: Path) -> bool:
    return bool(_box_file(path) or _cdnet_files(path) or numbered_files(path))


def sequences_in(folder: Path, depth: int = 2) -> list[Path]:
    """Those of a data set, which may sort them into categories."""
    found: list[Path] = []
    for path in sorted(folder.glob("[!.]*")):
        if path.is_dir():
            found += [path] if is_sequence(path) else sequences_in(path, depth - 1) if depth > 1 else []
        elif path.suffix.lower() in (".txt", ".csv", ".zip"):
            found.append(path)
    return found


def sequence_name(path: Path) -> str:
    """Of a recording, or of its labels."""
    path = Path(os.path.abspath(path))
    names = [path.name if path.is_dir() else re.sub(r"_gt$", "", path.stem), *(each.name for each in path.parents)]
    return next(name for name in names if name not in _NOT_NAMES)


def _box_file(path: Path) -> Path | None:
    return next((file for file in (path, path / "gt" / "gt.txt", path / "gt.txt") if file.is_file()), None)


def _cdnet_files(path: Path) -> dict[int, Path]:
    return numbered_files(path / "groundtruth", "gt") or numbered_files(path, "gt")
