"""Decorators for numba kernels, with an on-disk cache that cannot go stale.

numba's own cache watches one file's date and size, and so misses an edit to a helper in another file. Here the
cache folder is named after the contents of the kernel's file, and of all the files that it imports from. It lies in
the user's cache, so a read-only install has one too.
"""

from __future__ import annotations

import functools
import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}
_NUMBA_CONFIG: Any = numba.config


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It releases the GIL.

    It must not call another kernel: numba would link a differently optimised copy of that one when loading from
    the cache, and the first run would round otherwise than later ones.
    """
    compiled, numbas_folder = numba.njit(**_OPTIONS)(function), _NUMBA_CONFIG.CACHE_DIR
    if folder := _cache_folder(Path(function.__code__.co_filename), numbas_folder):
        _NUMBA_CONFIG.CACHE_DIR = str(folder)
        compiled.enable_caching()
        _NUMBA_CONFIG.CACHE_DIR = numbas_folder
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function))


@functools.cache
def _cache_folder(source: Path, chosen_root: str) -> Path | None:
    """In the user's cache, or else beside the code. None if neither can be written."""
    digest = hashlib.sha256()
    for path in sorted({*_with_imports(source), *Path(__file__).parent.glob("*.py")}):
        digest.update(path.read_bytes())
    users = chosen_root or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in Path(users, "moving_bg_ros"), source.parent / "__pycache__":
        folder = root / digest.hexdigest()[:16]
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


@functools.cache
def _with_imports(path: Path) -> frozenset[Path]:
    """`path`, and the modules that its relative imports lead to, near or far."""
    found = {path}
    for dots, module, names in re.findall(r"^from (\.+)([\w.]*) import (\w*)", path.read_text("utf-8"), re.MULTILINE):
        imported = path.parents[len(dots) - 1].joinpath(*(module or names).split(".")).with_suffix(".py")
        found |= _with_imports(imported) if imported.is_file() else set()
    return frozenset(found)
