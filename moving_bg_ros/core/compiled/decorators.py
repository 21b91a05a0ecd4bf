"""Marks functions for numba to compile. No start depends on the cache: one that fails costs a compile."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from .cache import note_sources, seal, sound_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, which lets loops vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}
# Humble's numba takes each long tuple for a new type, which is slow, and leaks.
_MISTAKES_TUPLES = numba.version_info.short < (0, 57)
_preparing = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It releases the GIL."""
    return cast(Function, Kernel(function))


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        note_sources(function.__module__)
        functools.update_wrapper(self, function)
        self._function = function
        self.dispatcher: Any = None  # from the first call on
        self._folder: Path | None = None
        self._sealed = 0
        self._by_kinds: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        if self.dispatcher is None:
            self._prepare()
        try:
            result = self._run(arguments)
        except OSError:  # The cache could not be written, which numba finds out before it runs anything.
            self.dispatcher, self._folder = self._jit(cache=False), None
            return self._run(arguments)
        if self._folder and self._sealed != len(self.dispatcher.overloads):
            self._sealed = len(self.dispatcher.overloads)
            if self.dispatcher.stats.cache_misses:
                seal(self._folder)
        return result

    def _run(self, arguments: tuple[Any, ...]) -> Any:
        if not _MISTAKES_TUPLES:
            return self.dispatcher(*arguments)
        kinds = _kinds(arguments)
        if kinds not in self._by_kinds:
            self._by_kinds[kinds] = self.dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return self._by_kinds[kinds](*arguments)

    def _prepare(self) -> None:
        with _preparing:
            usual = numba.config.CACHE_DIR
            with suppress(OSError, RuntimeError):  # There is no folder; or no source file, as at a prompt.
                folder = sound_folder(self._function)
                numba.config.CACHE_DIR = str(folder)
                cached = self._jit(cache=True)
                if Path(cached.stats.cache_path).is_relative_to(folder):
                    self.dispatcher, self._folder = self.dispatcher or cached, folder
            numba.config.CACHE_DIR = usual
            self.dispatcher = self.dispatcher or self._jit(cache=False)

    def _jit(self, cache: bool) -> Any:
        return numba.njit(cache=cache, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(self._function)


def _kinds(value: Any) -> Any:
    """All that numba's type of it depends on."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_kinds, value)) if isinstance(value, tuple) else type(value)
