"""Our nodes as child processes, on a ROS graph of their own. The demo, the tests and the benchmarks use this."""

from __future__ import annotations

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rcl_interfaces.srv import ListParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from moving_bg_ros.ros.middleware import profile_environment

START_TIMEOUT_S = 180.0  # A first start compiles, perhaps on a small, busy board.


@contextmanager
def private_graph() -> Iterator[None]:
    """Start rclpy so that this process and its children stay off the network, in a domain chosen by process id."""
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    os.environ.update(profile_environment())
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()


def ros_arguments(remaps: Iterable[str] = (), **parameters: object) -> list[str]:
    arguments = ["--ros-args"]
    for remap in remaps:
        arguments += ["-r", remap]
    for name, value in parameters.items():
        arguments += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]  # JSON is YAML, and keeps text text.
    return arguments


class Child:
    """`python ARGUMENTS...`, or another program, with its output kept. Leaving the `with` block stops it."""

    def __init__(self, *arguments: str, program: str | os.PathLike[str] = sys.executable) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed in __exit__
        self.process = subprocess.Popen([program, *arguments], stdout=self._log, stderr=subprocess.STDOUT)

    @property
    def log(self) -> str:
        return os.pread(self._log.fileno(), os.fstat(self._log.fileno()).st_size, 0).decode(errors="replace")

    def alive(self) -> bool:
        """True, or a ChildProcessError with its output."""
        if self.process.poll() is not None:
            raise ChildProcessError(self.log.strip() or f"a node ended with code {self.process.returncode}")
        return True

    def stop(self, signal_number: int = signal.SIGINT) -> int:
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._log.close()


class Client(Node):
    """A node for straight-line code: it spins only while it waits."""

    def __init__(self, name: str, namespace: str = "") -> None:
        super().__init__(name, namespace=namespace, start_parameter_services=False, enable_rosout=False)
        self.heard: dict[str, deque[Any]] = defaultdict(deque)  # by topic
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._callers: dict[str, Any] = {}

    def listen(self, kind: type, topic: str, qos: Any = 100) -> Any:
        return self.create_subscription(kind, topic, lambda message: self.heard[topic].append(message), qos)

    def wait(self, condition: Callable[[], object], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not condition():
            if (left_s := deadline - time.monotonic()) <= 0:
                return False
            self._spinner.spin_once(min(left_s, 0.02))
        return True

    def pause(self, seconds: float) -> None:
        self.wait(lambda: False, seconds)

    def call(self, kind: Any, service: str, timeout_s: float = START_TIMEOUT_S, **request: Any) -> Any:
        if service not in self._callers:
            self._callers[service] = self.create_client(kind, service)
            self._wait_until_known(service.rpartition("/")[0], timeout_s)
        caller = self._callers[service]
        if self.wait(caller.service_is_ready, timeout_s):
            answer = caller.call_async(kind.Request(**request))
            if self.wait(answer.done, timeout_s):
                return answer.result()
        raise TimeoutError(f"{service} did not answer in {timeout_s:.0f} s")

    def _wait_until_known(self, node: str, timeout_s: float) -> None:
        """A server drops its answer to a client that it has not yet discovered, and not every request may be repeated.

        Clients are discovered in order. So once a newer one gets an answer to a harmless request, all are known.
        """
        probe, answers = self.create_client(ListParameters, f"{node}/list_parameters"), []
        for _ in range(math.ceil(timeout_s)):
            if self.wait(probe.service_is_ready, 1):
                answers.append(probe.call_async(ListParameters.Request()))
                if self.wait(lambda: any(each.done() for each in answers), 1):
                    break
        self.destroy_client(probe)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self._spinner.shutdown()
        self.destroy_node()


def values_of(array: Any) -> dict[str, str]:
    """The keys and values in a DiagnosticArray of ours."""
    return {pair.key: pair.value for pair in array.status[0].values}
