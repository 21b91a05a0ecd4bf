"""Runs a node as a process: Ctrl-C and SIGTERM end it with 0, and nothing that a peer sends ends it."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from .heap import keep_freed_room, return_freed_room
from .middleware import profile_environment
from .throttled_log import ThrottledLog

_STOP_TIMEOUT_S = 2.0
_FIRST_ROOM = 28 * 2**20  # bytes: the model, and two frames of 1080p


class StartError(Exception):
    """The node cannot start. The message says why."""


def run(make_node: Callable[[], Node], start: Callable[[Node], None] = lambda node: None) -> int:
    """Make the node, `start` it, which may take long, and spin it. Returns the process's exit code."""
    keep_freed_room()
    stop = threading.Event()
    # rclpy's own handlers would shut the context down under threads that are still publishing.
    _on_signals(lambda *_: stop.set())
    try:
        _start_rclpy()
        _serve(make_node(), start, stop)
    except StartError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    finally:
        _on_signals(signal.SIG_IGN)  # Unlike a handler, this outlasts the interpreter: a second Ctrl-C changes nothing.
        rclpy.try_shutdown()
    return 0


def _make_room() -> None:
    """Otherwise the first frames wait for the system's memory, and those behind them need still more."""
    np.ones(_FIRST_ROOM, np.uint8)  # Once freed, it stays in the heap.


def _on_signals(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _start_rclpy() -> None:
    os.environ.update(profile_environment())
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # Mostly a bad argument or parameter file.
        raise StartError(f"{type(error).__name__}: {error}") from error


def _serve(node: Node, start: Callable[[Node], None], stop: threading.Event) -> None:
    """Callbacks run on another thread, so that this one answers a signal even while kernels compile."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    spinning = ThreadPoolExecutor(1, "executor").submit(_spin, node, start, executor, stop)
    while not stop.is_set() and not spinning.done():
        wait([spinning], timeout=0.25)
    executor.wake()
    finished = wait([spinning], _STOP_TIMEOUT_S).done
    node.destroy_node()
    if not finished:
        rclpy.try_shutdown()
        os._exit(0)  # A compiler cannot be interrupted.
    spinning.result()


def _spin(node: Node, start: Callable[[Node], None], executor: SingleThreadedExecutor, stop: threading.Event) -> None:
    start(node)
    return_freed_room()  # Loading the kernels leaves gaps that are too small for a frame.
    _make_room()
    gc.freeze()  # A full collection of numba's objects would stall several frames.
    log = ThrottledLog(node.get_logger())
    while not stop.is_set():
        try:
            executor.spin_once()
        except Exception:  # noqa: BLE001 - rclpy raises here for a message that it cannot deserialise.
            log.error(f"a callback failed:\n{traceback.format_exc()}")
