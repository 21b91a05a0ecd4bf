"""Where numba keeps each kernel's machine code.

numba watches only a kernel's own file, and loads whatever it finds. So each kernel has a folder that is named after
all the source that went into it, with a checksum.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
import numpy as np

_CHECKSUM = "checksum"
_ROOM_BYTES = 2**20  # for a kernel
_IMPORT = re.compile(rb"^(?:from ([.\w]+) )?import (\(.*?\)|[^\n]*)", re.MULTILINE | re.DOTALL)


def cache_folder() -> Path:
    users = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(users, "moving_bg_ros")


def has_room(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
            return trial.write(bytes(_ROOM_BYTES)) == _ROOM_BYTES
    return False


def sound_folder(function: Callable[..., Any]) -> Path:
    """One that numba can use for this kernel, and that holds nothing broken. Raises OSError if there is none."""
    sources = [_source(name) for name in sorted(_imported_by(function.__module__))]
    digest = hashlib.sha256(repr([sys.version, numba.__version__, np.__version__]).encode() + b"".join(sources))
    folder = cache_folder() / f"{function.__name__}-{function.__code__.co_firstlineno}-{digest.hexdigest()[:20]}"
    is_sound = (folder / _CHECKSUM).exists() and (folder / _CHECKSUM).read_bytes() == _checksum(folder)
    if is_sound and not os.access(folder, os.W_OK):  # numba reads only from where it could write.
        copy = Path(_scratch().name, folder.name)
        for path in folder.glob("*/*.nb?"):
            (copy / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy / path.relative_to(folder))
        return copy
    if not is_sound:
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def seal(folder: Path) -> None:
    """Vouch for what numba has just written."""
    with suppress(OSError):
        partial = folder / f"{_CHECKSUM}.{os.getpid()}"
        partial.write_bytes(_checksum(folder))
        partial.replace(folder / _CHECKSUM)


def _checksum(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*/*.nb?")))).digest()


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="moving_bg_ros-")


def note_sources(module: str) -> None:
    """Call this as the module is imported, since its files may be replaced while the process runs."""
    _imported_by(module)


@functools.cache
def _source(module: str) -> bytes:
    path = getattr(sys.modules[module], "__file__", None)
    return Path(path).read_bytes() if path and os.path.isfile(path) else b""


@functools.cache
def _imported_by(module: str) -> frozenset[str]:
    """Itself too, and what those import in turn, within its own package and this one."""
    found, waiting, packages = set(), [module], {each.partition(".")[0] for each in (module, __name__)}
    while waiting:
        name = waiting.pop()
        if name not in found and name in sys.modules and name.partition(".")[0] in packages:
            found.add(name)
            waiting += _named_in(name)
    return frozenset(found)


@functools.cache
def _named_in(module: str) -> list[str]:
    names: list[str] = []
    for origin, imported in _IMPORT.findall(_source(module)):
        words = re.findall(r"[\w.]+", imported.decode())
        package = resolve_name(origin.decode(), sys.modules[module].__package__) if origin else ""
        names += [package, *(f"{package}.{word}" for word in words)] if origin else words
    return names
