"""Humble's numba garbles the fingerprint of a long tuple. Each call with one would take 40 µs more, and leak."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from numba._dispatcher import compute_fingerprint
from numba.core.registry import CPUDispatcher

_GARBLES = not compute_fingerprint((0,) * 60).startswith(b"(iiiiiiii")


def with_sound_dispatch(kernel: Any) -> Any:
    if _GARBLES:
        kernel.__class__, kernel.versions = _ByOwnFingerprints, {}
    return kernel


class _ByOwnFingerprints(CPUDispatcher):
    versions: dict[tuple[Any, ...], Callable[..., Any]]

    def __call__(self, *arguments: Any) -> Any:
        key = _fingerprint(arguments)
        if (version := self.versions.get(key)) is None:
            version = self.versions[key] = self.compile(tuple(map(numba.typeof, arguments)))
        return version(*arguments)


def _fingerprint(values: tuple[Any, ...]) -> tuple[Any, ...]:
    parts = [_fingerprint(each) if isinstance(each, tuple) else compute_fingerprint(each) for each in values]
    return type(values), *parts
