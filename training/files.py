"""Where a run keeps its files, each of which a stopped one leaves either whole or absent."""

from __future__ import annotations

import os
from pathlib import Path

FOLDER = Path("out/training")
FOOTAGE = FOLDER / "footage"


def write_whole(path: Path, contents: bytes | memoryview) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.partial")
    partial.write_bytes(contents)
    partial.replace(path)
