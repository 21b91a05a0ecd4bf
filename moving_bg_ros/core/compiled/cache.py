"""Decorators for numba kernels, with an on-disk cache that cannot go stale, and that no start depends on.

numba's own cache watches one file's date and size, and so misses an edit to a helper in another file, and a constant
that was changed at run time. Here each entry is named after all of its inputs. One that cannot be read or written
costs a compile.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys

from .compiler import compile_helper, compile_kernel
from .dependencies import dependencies_of, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_NUMBA_CONFIG: Any = numba.config
_NUMBA_SWITCHES = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "ENABLE_AVX", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE")
# What this folder teaches numba is in every kernel, without being named there.
_TOOLS = [source_digest(str(path)) for path in sorted(Path(__file__).parent.glob("*.py"))]
_ROOM_BYTES = 2**20  # for an entry
_first_seen: dict[Any, str] = {}  # each function's inputs when this process first needed it
_tainted: set[Any] = set()  # those that it has needed since, with other inputs


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It releases the GIL.

    It must not call another kernel: numba would link a differently optimised copy of that one when loading from
    the cache, and the first run would round otherwise than later ones.
    """
    source_digest(function.__code__.co_filename)
    compiled = compile_kernel(function)
    compiled._cache, compiled.is_kernel = _Cache(function), True
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a helper that only kernels call."""
    source_digest(function.__code__.co_filename)
    return cast(Function, compile_helper(function))


class _Cache(caching.NullCache):
    """In the user's cache, so that a read-only install has one too, or else beside the code. Both are read."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        users = _NUMBA_CONFIG.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self._folders = Path(users, "moving_bg_ros"), Path(function.__code__.co_filename).parent / "__pycache__"
        self._entry: str | None = None  # numba looks an entry up, compiles, and then saves, all under its lock

    @property
    def cache_path(self) -> str | None:
        """Where an entry could be saved now."""
        for folder in self._folders:
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryFile(dir=folder) as trial:
                    trial.write(bytes(_ROOM_BYTES))
                return str(folder)
        return None

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # All that a cached kernel needs. numba loads the rest if it must compile.
        inputs = dependencies_of(self._function)
        name = self._name(signature, context, inputs)
        # A helper is compiled once in a process, so it may hold a constant's earlier value. That must not be saved.
        changed = [
            function for function, digest in inputs.items() if _first_seen.setdefault(function, digest) != digest
        ]
        _tainted.update(inputs if changed else ())
        self._entry = name if _tainted.isdisjoint(inputs) else None
        for folder in self._folders:
            with suppress(Exception):  # absent, empty, cut off or garbled: unpickling can raise anything
                checksum, data = _files(folder, name).load(name)
                if checksum == hashlib.sha256(data).digest():
                    return compiler.CompileResult._rebuild(context, *pickle.loads(data))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._entry is None or compiled.library.has_dynamic_globals:  # which are addresses in this process
            return
        data = serialize.dumps(compiled._reduce())
        for folder in self._folders:
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                files = _files(folder, self._entry)
                files.flush()  # The old index may be what was broken.
                files.save(self._entry, (hashlib.sha256(data).digest(), data))
                return

    def _name(self, signature: Any, context: Any, inputs: dict[Any, str]) -> str:
        function = self._function
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
        switches = [repr(getattr(_NUMBA_CONFIG, name, None)) for name in _NUMBA_SWITCHES]
        types = [(str(each), getattr(each, "fields", ())) for each in signature]
        parts = function.__module__, types, context.codegen().magic_tuple(), versions, switches, _TOOLS
        return f"{function.__name__}-{hashlib.sha256(repr([*parts, *inputs.values()]).encode()).hexdigest()[:24]}"


def _files(folder: Path, name: str) -> Any:
    """An index for each entry, so that two processes never write different things to one file."""
    return caching.IndexDataCacheFile(str(folder), name, source_stamp=None)
