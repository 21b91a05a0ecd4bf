"""Sets glibc's allocator up for large frames that pass between threads. With any other, it does nothing."""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """With a heap for each thread, a frame that one has freed is no room for another's. Older threads keep theirs."""
    _call("mallopt", _M_ARENA_MAX, 1)


def keep_freed_room() -> None:
    """For the next frame: getting it from the system again takes as long as detecting."""
    _call("mallopt", _M_MMAP_THRESHOLD, 32 * 2**20)
    _call("mallopt", _M_TRIM_THRESHOLD, 128 * 2**20)


def return_freed_room() -> None:
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
