"""A test bench for the node: it runs in another process, while this one is its camera and its consumer."""

import argparse
import itertools
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray

from moving_bg_ros.evaluation.fly_over import WORLD_FRAME, fly_over
from moving_bg_ros.io.recordings.video import read_video
from moving_bg_ros.io.tf_poses import TF_MESSAGE
from moving_bg_ros.ros.camera_node import camera_info, tf_message
from moving_bg_ros.ros.outputs import MESSAGES, as_data, message_class
from tools.ros_harness import START_TIMEOUT_S, Child, Client, ros_arguments, values_of

TF_HZ = 200
_numbers = itertools.count()


class Shot(NamedTuple):
    image: Image
    pose: np.ndarray  # world_from_camera
    depth: Image | None


def ground_depth(frame, size):
    """Of the fly-over's level ground, in millimetres, at the image's full size as a RealSense aligns it."""
    lens = frame.calibration.scaled_to(160, 120)
    rays = lens.normalised(np.mgrid[: lens.height, : lens.width][::-1].reshape(2, -1).T)
    metres = -frame.pose[2, 3] / (rays @ frame.pose[2, :2] + frame.pose[2, 2])
    values = cv2.resize((1000 * metres * (metres < 65)).astype(np.uint16).reshape(lens.height, -1), size)
    return Image(
        height=size[1], width=size[0], encoding="16UC1", step=2 * size[0], data=as_data(values.ravel().view("u1"))
    )


def footage(video, size, depth=False):
    """The start of a video, or of the fly-over. It runs forwards, then back, to loop without a cut.

    The node takes each turn for a jump of the pose, which it then leaves unused for about a second.
    A video gets the fly-over's poses, which cost the node as much to look up, but which it will find wrong.
    """
    flight = list(fly_over())
    shots = [
        Shot(
            MESSAGES.image(Header(), cv2.resize(frame.image, size)),
            posed.pose,
            ground_depth(posed, size) if depth else None,
        )
        for frame, posed in zip(read_video(video) if video else flight, flight, strict=False)
    ]
    return itertools.cycle(shots + shots[-2:0:-1])


def parser_for(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("video", nargs="?", help="without one, the synthetic fly-over")
    parser.add_argument("--tf", action="store_true", help=f"set world_frame, and send /tf at {TF_HZ} Hz")
    parser.add_argument("--depth", action="store_true", help="send 16-bit depth of the image's size after each image")
    return parser


def memory_drift(run, from_s):
    settled = run.memory_mb[from_s:]
    return f"memory {settled[0]:.1f} MB at {from_s} s, {settled[-1]:.1f} MB at the end, {max(settled):.1f} MB at most"


def _now():
    return Time(nanoseconds=time.time_ns()).to_msg()


@dataclass
class Run:
    """What came back. Frames are known by their stamps: the nanosecond at which each was published."""

    sent: int = 0
    hz: float = 0.0
    detections_ms: dict[int, float] = field(default_factory=dict)  # from publishing a frame to receiving these
    unpacking_ms: list[float] = field(default_factory=list)  # and on from there, to have them as Python objects
    status_ms: dict[int, float] = field(default_factory=dict)
    processing_ms: dict[int, float] = field(default_factory=dict)
    poses_used: int = 0
    depths_used: int = 0
    objects: list[int] = field(default_factory=list)
    memory_mb: list[float] = field(default_factory=list)  # once a second


class Bench(Client):
    def __init__(self, module="moving_bg_ros.ros.node", tf=False, **parameters):
        super().__init__("bench", f"/bench{next(_numbers)}")
        self.run, self.status = Run(), None
        self.camera = self.create_publisher(Image, "image", 10)
        self._depth = self.create_publisher(Image, "depth", 10)
        self.create_subscription(Detection2DArray, "moving_bg/detections", self._on_detections, 100, raw=True)
        self.create_subscription(DiagnosticArray, "moving_bg/status", self._on_status, 100)
        self._tf = None
        if tf:
            parameters["world_frame"] = WORLD_FRAME
            self._start_tf()
        started = time.monotonic()
        self.node = Child("-m", module, *ros_arguments([f"__ns:={self.get_namespace()}", "/tf:=tf"], **parameters))
        self.wait(lambda: self.node.process.poll() is not None or self.camera.get_subscription_count(), START_TIMEOUT_S)
        self.ready_s = time.monotonic() - started
        self.node.alive()
        self.pause(1)

    def __exit__(self, *_):
        self.node.__exit__()
        super().__exit__()

    def play(self, shots, hz, seconds):
        """Publish from an iterator at a steady rate, whatever the node does."""
        self.run = run = Run()
        started = time.monotonic()
        while (elapsed_s := time.monotonic() - started) < seconds:
            if elapsed_s >= len(run.memory_mb):
                run.memory_mb.append(self.memory_mb())
            image, self._pose, depth = next(shots)
            if self._tf:  # The pose has the frame's very stamp, so that no wait for it counts as the node's delay.
                self._info.publish(camera_info(Header(), self._lens.scaled_to(image.width, image.height)))
                stamp = self._publish_pose()
            else:
                stamp = _now()
            image.header = Header(stamp=stamp, frame_id="camera")
            self.camera.publish(image)
            if depth:
                depth.header = image.header
                self._depth.publish(depth)
            run.sent += 1
            self.pause(max(started + run.sent / hz - time.monotonic(), 1e-4))
        run.hz = run.sent / elapsed_s
        self.pause(1)
        return run

    def memory_mb(self, kind="VmRSS"):
        status = Path(f"/proc/{self.node.process.pid}/status").read_text()
        return int(re.search(rf"{kind}:\s*(\d+)", status)[1]) * 1024 / 1e6

    def _start_tf(self):
        first = next(fly_over(1))
        self._pose, self._lens = first.pose, first.calibration
        self._tf = self.create_publisher(message_class(TF_MESSAGE), "tf", 100)
        self._info = self.create_publisher(CameraInfo, "camera_info", 10)
        self.create_subscription(Detection3DArray, "moving_bg/objects", lambda _: None, 10, raw=True)
        self.create_subscription(PointCloud2, "moving_bg/obstacles", lambda _: None, 10, raw=True)
        self.create_timer(1 / TF_HZ, self._publish_pose)

    def _publish_pose(self):
        message = tf_message(Header(frame_id=WORLD_FRAME), "camera", self._pose)
        message.transforms[0].header.stamp = stamp = _now()
        self._tf.publish(message)
        return stamp

    def _on_detections(self, data):
        now, message = time.time_ns(), deserialize_message(data, Detection2DArray)
        self.run.unpacking_ms.append((time.time_ns() - now) / 1e6)
        stamp = Time.from_msg(message.header.stamp).nanoseconds
        self.run.detections_ms[stamp] = (now - stamp) / 1e6
        self.run.objects.append(len(message.detections))

    def _on_status(self, message):
        now, stamp = time.time_ns(), Time.from_msg(message.header.stamp).nanoseconds
        self.status = values_of(message)
        self.run.poses_used += self.status["pose_used"] == "true"
        self.run.depths_used += self.status["depth_used"] == "true"
        self.run.status_ms[stamp] = (now - stamp) / 1e6
        self.run.processing_ms[stamp] = float(self.status["processing_ms"])
