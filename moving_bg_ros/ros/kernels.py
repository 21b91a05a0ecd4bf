"""Loads the node's kernels. What the cache lacks is compiled in another process, since the compiler keeps 300 MB."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from numba.core import event

from ..core.compiled.cache import cache_folder, has_room
from ..core.compiled.decorators import Kernel
from ..detector import Detector
from ..io.images.depth import compile_depth_decoder

# A read-only mapping of its library, in /proc/self/smaps.
_COMPILER_PAGES = re.compile(rb"^(\w+)-(\w+) r-.p .*/lib(?:llvmlite|LLVM).*\n(?:.*\n)*?Anonymous: *(\d+)", re.MULTILINE)


class _NotCachedError(Exception):
    pass


class _Refusal(event.Listener):
    """Stops this thread before it compiles."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def on_start(self, _: Any) -> None:
        if threading.get_ident() == self._thread:
            raise _NotCachedError

    def on_end(self, _: Any) -> None:
        pass


def load_kernels(detector: Detector) -> None:
    try:
        with event.install_listener("numba:compile", _Refusal()):
            _compile(detector)
    except _NotCachedError:
        if has_room(cache_folder()):
            _fill_cache(detector)
        _compile(detector)
    _drop_intermediate_code()
    _release_compiler()


def _compile(detector: Detector) -> None:
    detector.compile()
    compile_depth_decoder()


def _fill_cache(detector: Detector) -> None:
    """If that fails, this process compiles for itself, and shows the error."""
    command = [sys.executable, "-m", __name__, json.dumps(asdict(detector.settings))]
    options: dict[str, Any] = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with suppress(OSError), subprocess.Popen(command, **options) as compiler:
        compiler.wait()


def _drop_intermediate_code() -> None:
    """numba keeps it, 20 MB in all, for a kernel that calls another. None of ours does."""
    for module in [each for name, each in list(sys.modules.items()) if name.startswith("moving_bg_ros.")]:
        for kernel in (each for each in vars(module).values() if isinstance(each, Kernel) and each.dispatcher):
            for compiled in kernel.dispatcher.overloads.values():
                compiled.library._shared_module = None


def _release_compiler() -> None:
    """LLVM's 70 MB of code have linked the kernels, and now lie idle. The system maps them again if need be."""
    with suppress(OSError):  # It is not Linux.
        for start, end, changed_kb in _COMPILER_PAGES.findall(Path("/proc/self/smaps").read_bytes()):
            if not int(changed_kb):  # The loader's changes are not in the file.
                size = int(end, 16) - int(start, 16)
                ctypes.CDLL(None).madvise(ctypes.c_void_p(int(start, 16)), ctypes.c_size_t(size), mmap.MADV_DONTNEED)


def _end_with_the_node() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_node, daemon=True).start()
    _compile(Detector(**json.loads(sys.argv[1])))
