"""Files in the order that people mean."""

from __future__ import annotations

import re
from pathlib import Path

BAG_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """In natural order, so 2 before 10. Hidden files, such as the `._` twins that macOS leaves, do not count."""
    names = (each for each in folder.iterdir() if not each.name.startswith(".")) if folder.is_dir() else ()
    return sorted((each for each in names if each.name.lower().endswith(suffixes) and each.is_file()), key=_natural)


def _natural(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
