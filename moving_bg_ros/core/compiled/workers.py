"""A detector's own threads, on which serial kernels run side by side.

numba's `parallel=True` would abort the process when two detectors call it at once.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

FEWEST_ROWS = 4  # in a band; less is not worth a thread's waking
HEAD_START = 0.1  # of a band


class _Job:
    """Run by whichever thread gets to it first, so nobody waits for a helper that is slow to wake."""

    def __init__(self, function: Callable[..., None], *arguments: Any) -> None:
        self._work: list[Any] = [(function, arguments)]
        self._running = threading.Lock()
        self._error: BaseException | None = None

    def run(self) -> None:
        """Returns when the job is done, by this thread or another."""
        with self._running:
            if self._work:
                function, arguments = self._work.pop()
                try:
                    function(*arguments)
                except Exception as error:  # noqa: BLE001 - `finish` raises it, on the caller's thread.
                    self._error = error

    def finish(self) -> None:
        self.run()
        if self._error:
            raise self._error

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.finish()


def _help(jobs: SimpleQueue[_Job | None]) -> None:
    while job := jobs.get():
        job.run()
    jobs.put(None)  # for the next helper


class Workers:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        for _ in range(threads - 1):
            threading.Thread(target=_help, args=(self._jobs,), name="moving_bg", daemon=True).start()
        weakref.finalize(self, self._jobs.put, None)

    def over_rows(self, kernel: Callable[..., None], rows: int, *arguments: Any) -> None:
        """Call `kernel(first_row, end_row, *arguments)` on bands that cover `rows`.

        A kernel writes only its own rows and reads none that another band writes, so results do not depend on
        the number of threads.
        """
        bands = min(self._threads, rows // FEWEST_ROWS)
        if bands < 2:
            return kernel(0, rows, *arguments)
        # The caller's band is the longest: it starts first, and should not have to wait.
        edges = [int(rows * (band + HEAD_START) / (bands + HEAD_START)) for band in range(1, bands)] + [rows]
        others = [self.meanwhile(kernel, first, end, *arguments) for first, end in zip(edges, edges[1:], strict=False)]
        kernel(0, edges[0], *arguments)
        for band in others:
            band.finish()
        return None

    def meanwhile(self, function: Callable[..., None], *arguments: Any) -> _Job:
        """Call `function` beside the body of a `with`, or after it. Neither may touch what the other writes."""
        job = _Job(function, *arguments)
        if self._threads > 1:
            self._jobs.put(job)
        return job
