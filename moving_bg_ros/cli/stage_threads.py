"""Runs the stages before and after the detector on threads of their own. All three mostly release the GIL."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

T = TypeVar("T")
_DEPTH = 6  # frames that may wait between two stages: enough to ride out a key frame, and it bounds the memory


def read_ahead(items: Generator[T]) -> Generator[T]:
    """The same items, made on another thread. An error is raised in its place among them."""
    with closing(items), ThreadPoolExecutor(1, "read") as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item


@contextmanager
def write_behind(write: Callable[[T], None]) -> Iterator[Callable[[T], None]]:
    """`write`, carried out in order on another thread. After an error it writes no more, and the error is raised."""
    pending: deque[Future[None]] = deque()

    def write_after(previous: Future[None] | None, item: T) -> None:
        if previous is not None:
            previous.result()
        write(item)

    def submit(item: T) -> None:
        pending.append(thread.submit(write_after, pending[-1] if pending else None, item))
        if len(pending) > _DEPTH:
            pending.popleft().result()

    with ThreadPoolExecutor(1, "write") as thread:
        yield submit
    if pending:
        pending[-1].result()
