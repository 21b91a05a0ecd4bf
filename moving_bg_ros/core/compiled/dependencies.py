"""All that numba builds into a kernel: its code, the helpers that it calls, and the values of the globals they read."""

from __future__ import annotations

import functools
import hashlib
import sys
from collections.abc import Iterator
from enum import Enum, EnumMeta
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}  # Their versions stand for them.
_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype)


@functools.cache
def source_digest(path: str) -> str:
    """As the file was when first asked for, which should be when it is imported."""
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:  # typed at a prompt
        return ""


def dependencies_of(function: Any) -> dict[Any, str]:
    """A digest for the function, and for each one that it leads to, as things stand now."""
    found: dict[Any, str] = {}
    waiting = [function]
    while waiting:
        if (each := waiting.pop()) not in found:
            parts = [source_digest(each.__code__.co_filename), *_described(_reads(each), each.__code__, waiting)]
            found[each] = hashlib.sha256(repr(parts).encode()).hexdigest()
    return found


def _reads(function: FunctionType) -> tuple[Any, ...]:
    named = [(name, function.__globals__[name]) for name in _names(function.__code__) if name in function.__globals__]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return function.__code__, named, enclosed, function.__defaults__, function.__kwdefaults__


def _names(code: CodeType) -> list[str]:
    inner = [name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each)]
    return sorted({*code.co_names, *inner})


def _described(value: Any, reader: CodeType, functions: list[Any], within: tuple[int, ...] = ()) -> Iterator[str]:
    """In words that are the same in every process. Functions are named, and added to `functions`."""

    def each_of(*parts: Any) -> Iterator[str]:
        yield f"{type(value).__name__} of {len(parts)}"
        for part in parts if id(value) not in within else ():
            yield from _described(part, reader, functions, (*within, id(value)))

    if isinstance(value, Enum):
        yield from each_of(value.name, value.value)
    elif isinstance(value, _PLAIN):
        yield f"{type(value).__name__} {value!r}"
    elif isinstance(value, np.ndarray):
        yield from each_of(value.dtype, value.shape, value.flags.f_contiguous, hashlib.sha256(value.tobytes()).digest())
    elif isinstance(value, (tuple, list)):
        yield from each_of(*getattr(value, "_fields", ()), *value)
    elif isinstance(value, (set, frozenset)):
        yield from each_of(*sorted(value, key=repr))
    elif isinstance(value, (dict, EnumMeta)):
        yield from each_of(*(value if isinstance(value, dict) else value.__members__).items())
    elif isinstance(value, CodeType):
        yield from each_of(value.co_code, value.co_names, value.co_consts)
    elif isinstance(value, ModuleType):
        names = [] if _is_library(value.__name__) else _names(reader)
        yield from each_of(value.__name__, *((name, vars(value)[name]) for name in names if name in vars(value)))
    else:
        function = getattr(value, "py_func", None) or getattr(value, "_defn", value)  # of a helper; of an intrinsic
        if isinstance(function, FunctionType) and not _is_library(function.__module__):
            functions.append(function)
        is_numba_type = type(value).__module__.startswith("numba.core.types")
        name = str(value) if is_numba_type else getattr(function, "__name__", "")
        yield from each_of(name, getattr(value, "_fields", ()))


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES
