"""A frame's pose, from tf's messages. The node and the bag reader both get it here."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Image
from ..core.results import Result
from ..core.settings import SettingError, Spec
from ..detector import Detector
from .earth import Earth
from .transforms import TransformBuffer, TransformError, plain_name

TF_MESSAGE = "tf2_msgs/msg/TFMessage"
TF_OPTIONS = {
    spec.name: spec
    for spec in (
        Spec("world_frame", "", "A tf frame with z up, such as `odom`. Naming one gives objects in metres."),
        Spec("ground_frame", "", "The ground is level, through this frame's origin; by default `world_frame`."),
    )
}


class FoundPose(NamedTuple):
    world_from_camera: np.ndarray | None = None
    ground_z: float = 0.0
    missing: str = ""  # why there is none, though one was looked for
    earth: Earth | None = None  # where the world frame is, if that is known


NO_POSE = FoundPose()


def check_tf_frames(world_frame: object, ground_frame: object) -> None:
    if ground_frame and not world_frame:
        raise SettingError("ground_frame needs a world_frame, such as odom")


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec * 10**9 + stamp.nanosec)


class TfPoses:
    def __init__(self, world_frame: str, ground_frame: str = "") -> None:
        self._world, self._ground = plain_name(world_frame), ground_frame or world_frame
        self._buffer = TransformBuffer()

    def add(self, message: Any, static: bool) -> str:
        """Take in a TFMessage. Returns why one of its transforms was refused, if one was."""
        refused = ""
        for each in message.transforms:
            t, q = each.transform.translation, each.transform.rotation
            link = each.header.frame_id, each.child_frame_id, nanoseconds(each.header.stamp)
            try:
                self._buffer.add(*link, (t.x, t.y, t.z), (q.x, q.y, q.z, q.w), static)
            except TransformError as error:
                refused = str(error)
        return refused

    def find(self, camera_frame: str, stamp_ns: int) -> FoundPose:
        if not camera_frame:
            return FoundPose(missing="the image's header has no frame_id")
        try:
            camera, ground = (self._buffer.lookup(self._world, each, stamp_ns) for each in (camera_frame, self._ground))
        except TransformError as error:
            return FoundPose(missing=str(error))
        return FoundPose(camera, float(ground[2, 3]))


def process_with(detector: Detector, image: Image, stamp: float | None, pose: FoundPose) -> Result:
    """The detector's result, which also says why a pose was missing."""
    result = detector.process(image, stamp, pose.world_from_camera, pose.ground_z)
    return replace(result, ground=None, pose_reason=pose.missing) if pose.missing else result
