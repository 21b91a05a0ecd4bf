"""`camera_node`: publishes a video file, or the synthetic fly-over, as a camera would."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

from geometry_msgs.msg import Quaternion, TransformStamped
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from ..core.calibration import Calibration
from ..core.clock import ASSUMED_STEP_S
from ..evaluation.fly_over import WORLD_FRAME, DemoFrame, fly_over
from ..io.recordings import opencv_video
from ..io.recordings.recording import RecordedFrame
from ..io.recordings.sources import without_secrets
from ..io.tf_poses import TF_MESSAGE
from ..io.transforms import quaternion_of
from .outputs import MESSAGES, message_class
from .process import StartError, run

AnyFrame = DemoFrame | RecordedFrame


class Camera:
    """Publishes `image_raw`. The fly-over comes with `camera_info`, and with its pose in the frame WORLD_FRAME."""

    def __init__(self, node: Node, with_poses: bool, tf_topic: str = "/tf") -> None:
        self.images = node.create_publisher(ImageMessage, "image_raw", 10)
        if with_poses:
            self._info = node.create_publisher(CameraInfo, "camera_info", 10)
            self._tf = node.create_publisher(message_class(TF_MESSAGE), tf_topic, 10)

    def publish(self, frame: AnyFrame, stamp: Time) -> None:
        header = Header(stamp=stamp.to_msg(), frame_id="camera")
        if isinstance(frame, DemoFrame):
            self._info.publish(camera_info(header, frame.calibration))
            self._tf.publish(tf_message(Header(stamp=header.stamp, frame_id=WORLD_FRAME), header.frame_id, frame.pose))
        self.images.publish(MESSAGES.image(header, frame.image))


class CameraNode(Node):
    """Plays at the video's own pace, in a loop, while `image_raw` has a subscriber."""

    def __init__(self) -> None:
        super().__init__("camera")
        self._video = self.declare_parameter("video", "").value
        try:
            next(self._from_start())
        except (ValueError, StopIteration) as error:
            self.destroy_node()
            cause = str(error) or "it has no frames"
            raise StartError(f"cannot play {without_secrets(self._video)}: {cause}") from error
        self._camera = Camera(self, with_poses=not self._video)
        self._upcoming, self._due_s = self._from_start(), time.monotonic()
        self.create_timer(0.002, self._on_timer, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _from_start(self) -> Iterator[tuple[AnyFrame, float]]:
        return with_steps(opencv_video.read_video(self._video) if self._video else fly_over())

    def _on_timer(self) -> None:
        if time.monotonic() < self._due_s or not self._camera.images.get_subscription_count():
            return
        try:
            frame, step_s = next(self._upcoming)
        except StopIteration:
            self.get_logger().info("the video is over; starting again")
            self._upcoming = self._from_start()
            return
        self._due_s = max(self._due_s + step_s, time.monotonic())
        self._camera.publish(frame, self.get_clock().now())


def with_steps(frames: Iterable[AnyFrame]) -> Iterator[tuple[AnyFrame, float]]:
    """Each frame, with the seconds since the one before."""
    last = math.inf
    for frame in frames:
        stamp = frame.stamp or 0.0
        yield frame, stamp - last if stamp > last else ASSUMED_STEP_S
        last = stamp


def camera_info(header: Header, calibration: Calibration) -> CameraInfo:
    """Of a lens without distortion."""
    k = [float(each) for each in (calibration.fx, 0, calibration.cx, 0, calibration.fy, calibration.cy, 0, 0, 1)]
    return CameraInfo(
        header=header, width=calibration.width, height=calibration.height, k=k, distortion_model="plumb_bob"
    )


def tf_message(header: Header, child: str, parent_from_child: Any) -> Any:
    link = TransformStamped(header=header, child_frame_id=child)
    link.transform.translation = MESSAGES.xyz("Vector3", parent_from_child[:3, 3])
    link.transform.rotation = Quaternion(**dict(zip("xyzw", quaternion_of(parent_from_child), strict=True)))
    return message_class(TF_MESSAGE)(transforms=[link])


def main() -> int:
    return run(CameraNode)


if __name__ == "__main__":
    sys.exit(main())
