"""Where jobs run: on a thread, in child processes or on a Dask cluster. Each gives a `submit` and a `Channel`."""

from __future__ import annotations

import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, ExitStack, contextmanager
from multiprocessing.managers import SyncManager
from typing import Any

from .exits import UsageError, print_problem
from .job import Channel, Outcome, RecordingJob, run_job

Executor = tuple[Callable[[RecordingJob], Future[Outcome]], Channel]
_CONNECT_TIMEOUT_S = 10
_SPAWN = multiprocessing.get_context("spawn")  # A fork would copy OpenCV's locks without its threads.


def executor_for(recordings: int, jobs: int = 1, scheduler: str | None = None) -> AbstractContextManager[Executor]:
    if scheduler is not None:
        return _cluster(scheduler)
    return _thread() if recordings == 1 else _processes(min(jobs, recordings))


@contextmanager
def _thread() -> Iterator[Executor]:
    channel = Channel(threading.Event(), queue.Queue())
    with ThreadPoolExecutor(1, "detect") as thread:
        yield (lambda job: thread.submit(run_job, job, channel)), channel


@contextmanager
def _processes(count: int) -> Iterator[Executor]:
    """Each process is a pool of its own, so that one that dies takes only its own recording with it."""
    manager = SyncManager(ctx=_SPAWN)
    manager.start(_follow_parent)
    channel, mine = Channel(manager.Event(), manager.Queue()), threading.local()

    def in_child(job: RecordingJob) -> Outcome:
        if getattr(mine, "pool", None) is None:
            mine.pool = pools.enter_context(ProcessPoolExecutor(1, _SPAWN, _follow_parent))
        try:
            return mine.pool.submit(run_job, job, channel).result()
        except BrokenProcessPool:
            mine.pool = None
            return Outcome("failed", "the process that worked on it crashed or was killed, perhaps for lack of memory")

    with manager, ExitStack() as pools, ThreadPoolExecutor(count, "job") as threads:
        yield (lambda job: threads.submit(in_child, job)), channel


def _follow_parent() -> None:
    """A child leaves Ctrl-C to the command, which stops it in good order, and never outlives the command."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError:
        raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client, client.get_executor(pure=False) as cluster:
        if not client.nthreads():
            print_problem(f"the cluster at {address} has no workers yet; waiting for one", "warning")
        name = f"moving-bg-{client.id}"
        yield (lambda job: cluster.submit(_on_worker, job, name)), _cluster_channel(name, client)


def _on_worker(job: RecordingJob, channel_name: str) -> Outcome:
    """The channel travels by name: a scheduler deadlocks when it unpickles a Queue."""
    import distributed

    return run_job(job, _cluster_channel(channel_name, distributed.get_client()))


def _cluster_channel(name: str, client: Any) -> Channel:
    import distributed

    return Channel(distributed.Event(name, client), distributed.Queue(name, client))
