"""Text files, read as people save them and written safely."""

from __future__ import annotations

import zipfile
from pathlib import Path

from .errors import InputError

LARGEST_BYTES = 256 * 2**20


def read_text(path: Path | zipfile.Path, largest_bytes: int = LARGEST_BYTES) -> str:
    try:
        size = path.stat().st_size if isinstance(path, Path) else path.root.getinfo(path.at).file_size
        if size > largest_bytes:
            raise InputError(f"{path} is larger than the limit of {largest_bytes / 2**20:g} MB; is it the right file?")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def write_whole(path: Path, text: str) -> None:
    """All or nothing, so that a full disk leaves the earlier file as it was."""
    draft = _draft_of(path)
    try:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def reserve_room(path: Path) -> None:
    """Hold disk space for the next `write_whole` of this path, so that it can say that the disk is full."""
    _draft_of(path).write_bytes(b" " * 2 * path.stat().st_size)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")
