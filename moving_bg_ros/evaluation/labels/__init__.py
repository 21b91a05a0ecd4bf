"""Ground truth, as CDnet, DAVIS and MOTChallenge ship it."""

from __future__ import annotations

from pathlib import Path

from ...io.errors import InputError
from .masks import Cdnet, Davis, numbered_files
from .mot import Mot
from .truth import Labels, Truth

__all__ = ["Labels", "Truth", "read_labels"]


def read_labels(path: Path) -> Labels:
    """The labels of one sequence. Their format is told from the layout."""
    if not path.exists():
        raise InputError(f"the labels {path} do not exist")
    for file in (path, path / "gt" / "gt.txt", path / "gt.txt"):
        if file.is_file():
            return Mot(file)
    for folder in (path / "groundtruth", path):
        if files := numbered_files(folder, "gt"):
            return Cdnet(files)
    if files := numbered_files(path):
        return Davis(files)
    raise InputError(
        f"{path} holds no labels of one sequence: expected groundtruth/gt000001.png (CDnet), "
        "00000.png (DAVIS: Annotations/480p/SEQUENCE) or gt/gt.txt (MOTChallenge)"
    )
