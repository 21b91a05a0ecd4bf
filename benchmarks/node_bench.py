"""A test bench for the node: it runs in another process, while this one is its camera and its consumer."""

import itertools
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

import cv2
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from moving_bg_ros.evaluation.fly_over import fly_over
from moving_bg_ros.io.recordings.video import read_video
from moving_bg_ros.ros.outputs import MESSAGES
from tools.ros_harness import START_TIMEOUT_S, Child, Client, ros_arguments, values_of

_FRAMES = 60
_numbers = itertools.count()


def footage(video, size):
    """The start of a video, or of the fly-over, as messages. It runs forwards, then back, to loop without a cut."""
    frames = itertools.islice(read_video(video) if video else fly_over(_FRAMES), _FRAMES)
    messages = [MESSAGES.image(Header(), cv2.resize(frame.image, size)) for frame in frames]
    return messages + messages[-2:0:-1]


@dataclass
class Run:
    """What came back. Frames are known by their stamps: the nanosecond at which each was published."""

    sent: int = 0
    hz: float = 0.0
    detections_ms: dict[int, float] = field(default_factory=dict)  # from publishing a frame to receiving these
    unpacking_ms: list[float] = field(default_factory=list)  # and on from there, to have them as Python objects
    status_ms: dict[int, float] = field(default_factory=dict)
    processing_ms: dict[int, float] = field(default_factory=dict)
    objects: list[int] = field(default_factory=list)
    memory_mb: list[float] = field(default_factory=list)  # once a second


class Bench(Client):
    def __init__(self, module="moving_bg_ros.ros.node", **parameters):
        super().__init__("bench", f"/bench{next(_numbers)}")
        self.run, self.status = Run(), None
        self.camera = self.create_publisher(Image, "image", 10)
        self.create_subscription(Detection2DArray, "moving_bg/detections", self._on_detections, 100, raw=True)
        self.create_subscription(DiagnosticArray, "moving_bg/status", self._on_status, 100)
        started = time.monotonic()
        self.node = Child("-m", module, *ros_arguments([f"__ns:={self.get_namespace()}"], **parameters))
        self.wait(lambda: self.node.process.poll() is not None or self.camera.get_subscription_count(), START_TIMEOUT_S)
        self.ready_s = time.monotonic() - started
        self.node.alive()
        self.pause(1)

    def __exit__(self, *_):
        self.node.__exit__()
        super().__exit__()

    def play(self, messages, hz, seconds):
        """Publish from an iterator at a steady rate, whatever the node does."""
        self.run = run = Run()
        started = time.monotonic()
        while (elapsed_s := time.monotonic() - started) < seconds:
            if elapsed_s >= len(run.memory_mb):
                run.memory_mb.append(self.memory_mb())
            message = next(messages)
            message.header = Header(stamp=Time(nanoseconds=time.time_ns()).to_msg())
            self.camera.publish(message)
            run.sent += 1
            self.pause(max(started + run.sent / hz - time.monotonic(), 1e-4))
        run.hz = run.sent / elapsed_s
        self.pause(1)
        return run

    def memory_mb(self, kind="VmRSS"):
        status = Path(f"/proc/{self.node.process.pid}/status").read_text()
        return int(re.search(rf"{kind}:\s*(\d+)", status)[1]) * 1024 / 1e6

    def _on_detections(self, data):
        now, message = time.time_ns(), deserialize_message(data, Detection2DArray)
        self.run.unpacking_ms.append((time.time_ns() - now) / 1e6)
        stamp = Time.from_msg(message.header.stamp).nanoseconds
        self.run.detections_ms[stamp] = (now - stamp) / 1e6
        self.run.objects.append(len(message.detections))

    def _on_status(self, message):
        now, stamp = time.time_ns(), Time.from_msg(message.header.stamp).nanoseconds
        self.status = values_of(message)
        self.run.status_ms[stamp] = (now - stamp) / 1e6
        self.run.processing_ms[stamp] = float(self.status["processing_ms"])
