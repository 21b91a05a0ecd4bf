"""The types that a kernel will be called with, from its annotations."""

from __future__ import annotations

from collections.abc import Iterator
from types import ModuleType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types


def declared_kernels(module: ModuleType) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each kernel that `module` defines, with its signature. Arrays must have a `Form`."""
    for each in vars(module).values():
        if getattr(each, "is_kernel", False) and each.py_func.__module__ == module.__name__:
            yield each, _types_in(each.py_func)


def _types_in(annotated: Any) -> tuple[Any, ...]:
    hints = get_type_hints(annotated, include_extras=True)
    return tuple(_type_of(hint) for name, hint in hints.items() if name != "return")


def _type_of(hint: Any) -> Any:
    if get_origin(hint) is Annotated:
        dtype, axes, contiguous = get_args(hint)[-1]
        return types.Array(numba.from_dtype(np.dtype(dtype)), axes, "C" if contiguous else "A")
    if get_origin(hint) is tuple:
        return types.BaseTuple.from_types([_type_of(each) for each in get_args(hint)])
    return types.BaseTuple.from_types(_types_in(hint), hint) if issubclass(hint, tuple) else numba.typeof(hint())
