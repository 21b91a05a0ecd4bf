"""Child processes compile the kernels that are not cached: numba uses one core, and never returns that memory.

The leader rehearses, and so compiles them in the order of the stages. Helpers work towards it from the other end.
"""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from typing import Any

from numba.core import event

from .core.compiled.signatures import declared_kernels
from .settings import Settings

MOST_HELPERS = 2  # With more, the leader's share takes the longest.
LAST_STAGES_FIRST = (
    *("core.objects.locator", "core.objects.world_tracks", "ground", "core.camera.pose", "core.camera.pose_check"),
    *("core.objects.realness", "core.objects.tracks", "core.objects.speck_blobs", "core.objects.specks"),
    *("core.objects.blobs", "core.objects.grouping"),
    *("core.judge.stage", "core.judge.network", "core.judge.pixel_cues", "core.judge.palette", "core.judge.cell_cues"),
    "core.background.gaussian",
)

# A child gets our import path, so that it compiles this very package, and imports nothing from the working folder.
_CHILD = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as me; me.end_with_parent(); "
_LEADER = _CHILD + f"import json, {__package__} as us; us.Detector(**json.loads(sys.argv[1]))._rehearse()"
_HELPER = _CHILD + "me.help_leader(*map(int, sys.argv[1].split()))"


def load_kernels(rehearse: Callable[[], None], settings: Settings) -> None:
    with suppress(_NotCachedError), event.install_listener("numba:compile", _OnlyFromCache()):
        return rehearse()
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    helpers = min(cores - 1, MOST_HELPERS)
    with ExitStack() as children:
        for number in range(helpers):
            children.enter_context(_child(_HELPER, f"{number} {helpers}"))
        children.enter_context(_child(_LEADER, json.dumps(asdict(settings)))).wait()
    return rehearse()  # If the leader failed, this does its work, or raises its error.


def help_leader(number: int, helpers: int) -> None:
    modules = (importlib.import_module(f"{__package__}.{name}") for name in LAST_STAGES_FIRST)
    for kernel, signature in [each for module in modules for each in declared_kernels(module)][number::helpers]:
        kernel.compile(signature)


def end_with_parent() -> None:
    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def _child(program: str, argument: str) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-c", program, argument, *map(str, sys.path)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)


class _NotCachedError(Exception):
    pass


class _OnlyFromCache(event.Listener):
    def __init__(self) -> None:
        self._thread = threading.current_thread()  # The others may be compiling the user's own functions.

    def on_start(self, compilation: Any) -> None:
        # A child needs a cache to write to, and a Python to run in, which a frozen program's executable is not.
        could_help = compilation.data["dispatcher"].stats.cache_path and sys.executable and not hasattr(sys, "frozen")
        if could_help and threading.current_thread() is self._thread:
            raise _NotCachedError

    def on_end(self, compilation: Any) -> None:
        pass
