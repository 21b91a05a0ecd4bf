"""`camera_node`: publishes a video file, or the synthetic fly-over, as a camera would."""

from __future__ import annotations

import itertools
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Quaternion, TransformStamped
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from ..calibration import Calibration
from ..core.clock import ASSUMED_STEP_S
from ..evaluation.fly_over import WORLD_FRAME, fly_over
from ..io.recordings import opencv_video
from ..io.tf_poses import TF_MESSAGE
from ..io.transforms import quaternion_of
from .outputs import MESSAGES, message_class
from .process import StartError, run

_OLDEST_PYAV = 17


class CameraNode(Node):
    """Plays at the video's own pace, in a loop, while `image_raw` has a subscriber.

    The fly-over comes with `camera_info`, and with its pose in the frame WORLD_FRAME on /tf.
    With `triggered`, it plays once, a frame for each call of `~/trigger`, and stamps keep the video's intervals.
    """

    def __init__(self) -> None:
        super().__init__("camera")
        self._video = self.declare_parameter("video", "").value
        self._start, self._played_s = self.get_clock().now(), 0.0
        try:
            frames = self._frames()
            self._upcoming: Iterator[tuple[Any, float]] = itertools.chain([next(frames)], frames)
        except (ValueError, StopIteration) as error:
            self.destroy_node()
            raise StartError(f"cannot play {self._video}: {str(error) or 'it has no frames'}") from error
        self._publisher = self.create_publisher(ImageMessage, "image_raw", 10)
        if not self._video:
            self._info = self.create_publisher(CameraInfo, "camera_info", 10)
            self._tf = self.create_publisher(message_class(TF_MESSAGE), "/tf", 10)
        if self.declare_parameter("triggered", False).value:
            self.create_service(Trigger, "~/trigger", self._on_trigger)
        else:
            self._due_s = time.monotonic()
            self.create_timer(0.002, self._on_timer, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _frames(self) -> Iterator[tuple[Any, float]]:
        """Each frame, with the seconds since the one before."""
        if self._video:
            frames: Iterator[Any] = _read_video(self._video)
        else:
            frames = fly_over()
        last = None
        for frame in frames:
            timed = last is not None and frame.stamp is not None and frame.stamp > last
            yield frame, frame.stamp - last if timed else ASSUMED_STEP_S
            last = frame.stamp

    def _on_trigger(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Fails at the end, with a message if that came too early."""
        try:
            frame, step_s = next(self._upcoming)
        except (StopIteration, ValueError) as error:
            return Trigger.Response(success=False, message=str(error))
        self._played_s += step_s
        self._publish(frame, self._start + Duration(seconds=self._played_s))
        return Trigger.Response(success=True)

    def _on_timer(self) -> None:
        if time.monotonic() < self._due_s or not self._publisher.get_subscription_count():
            return
        try:
            frame, step_s = next(self._upcoming)
        except (StopIteration, ValueError) as error:
            self.get_logger().info(f"{str(error) or 'the video is over'}; starting again")
            self._upcoming = self._frames()
            return
        self._due_s = max(self._due_s + step_s, time.monotonic())
        self._publish(frame, self.get_clock().now())

    def _publish(self, frame: Any, stamp: Any) -> None:
        header = Header(stamp=stamp.to_msg(), frame_id="camera")
        if not self._video:
            self._info.publish(camera_info(header, frame.calibration))
            self._tf.publish(tf_message(Header(stamp=header.stamp, frame_id=WORLD_FRAME), header.frame_id, frame.pose))
        self._publisher.publish(MESSAGES.image(header, frame.image))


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


def _read_video(path: str) -> Iterator[Any]:
    """Through PyAV where pip has installed it, since that notices damage. A robot has only OpenCV, or an old PyAV."""
    with suppress(ImportError):
        import av

        if int(av.__version__.split(".")[0]) >= _OLDEST_PYAV:
            from ..io.recordings.video import read_video

            return read_video(os.path.expanduser(path))
    return opencv_video.read_video(path)


def main() -> int:
    return run(CameraNode)


if __name__ == "__main__":
    sys.exit(main())
