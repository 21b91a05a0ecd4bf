"""A frame's pose, from tf and from an autopilot's topics. The node and the bag reader both get it here."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Image
from ..core.results import Result
from ..core.settings import SettingError, Spec
from ..detector import Detector
from .depths import FoundDepth
from .earth import Earth
from .fixes import Fixes
from .transforms import LateError, TransformBuffer, TransformError, nanoseconds, plain_name

TF_MESSAGE, FIX_MESSAGE = "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/NavSatFix"
POSE_MESSAGES = ("geometry_msgs/msg/PoseStamped", "nav_msgs/msg/Odometry")
TF_OPTIONS = {
    spec.name: spec
    for spec in (
        Spec("world_frame", "", "A tf frame with z up, such as `odom`. Naming one gives objects in metres."),
        Spec("ground_frame", "", "The ground is level, through this frame's origin; by default `world_frame`."),
    )
}
OLDEST_NS = 500 * 10**6  # Until the next pose comes, the detector carries one of up to this age forward.
_BODY = "base_link"  # whose pose a PoseStamped is; a prefix such as uav1/ may come before it


class FoundPose(NamedTuple):
    world_from_camera: np.ndarray | None = None
    ground_z: float = 0.0
    missing: str = ""  # why there is none, though one was looked for
    earth: Earth | None = None  # where the world frame is, if that is known
    earth_missing: str = ""  # why it is not, though there should be a fix
    stamp: float | None = None  # when it was measured, if that was before the frame
    frame: str = ""  # the world's name in tf
    lag_s: float = 0.0  # how far tf is behind the frame, or between its samples; infinite if no pose is to be expected


NO_POSE, NO_DEPTH = FoundPose(), FoundDepth()


def check_tf_frames(world_frame: object, ground_frame: object) -> None:
    if ground_frame and not world_frame:
        raise SettingError("ground_frame needs a world_frame, such as odom")


def tf_namespaces(*names: str) -> list[str]:
    """Those round these topics or nodes, the innermost first. A robot with a namespace may have its own tf."""
    paths = [name.strip("/").split("/") for name in names]
    found = dict.fromkeys("".join(f"/{part}" for part in path[:depth]) for path in paths for depth in range(len(path)))
    return sorted(found, key=lambda each: -each.count("/"))


class TfPoses:
    """The topics' names are empty unless the user has named them. Without a `world_frame`, it is the poses' own."""

    def __init__(self, world_frame: str, ground_frame: str = "", pose_topic: str = "", fix_topic: str = "") -> None:
        self._world, self._ground = plain_name(world_frame), ground_frame
        self._pose_topic, self._fix_topic = pose_topic, fix_topic
        self._tf, self._poses, self._fixes = TransformBuffer(), TransformBuffer(), Fixes(fix_topic)
        self._posed: tuple[str, str] | None = None  # the frame that the poses are in, and the one that they are of

    def add(self, message: Any, static: bool, rank: int = 0) -> str:
        """Take in a TFMessage. Returns why one of its transforms was refused, if one was."""
        refused = ""
        for each in message.transforms:
            t, q = each.transform.translation, each.transform.rotation
            link = each.header.frame_id, each.child_frame_id, nanoseconds(each.header.stamp)
            try:
                self._tf.add(*link, (t.x, t.y, t.z), (q.x, q.y, q.z, q.w), static, rank)
            except TransformError as error:
                refused = str(error)
        return refused

    def add_pose(self, message: Any) -> str:
        """Likewise for a PoseStamped or an Odometry."""
        pose, header = getattr(message.pose, "pose", message.pose), message.header
        parent = plain_name(header.frame_id) or self._world or "map"
        child, t, q = plain_name(getattr(message, "child_frame_id", "")) or _BODY, pose.position, pose.orientation
        try:
            self._poses.add(parent, child, nanoseconds(header.stamp), (t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
        except TransformError as error:
            return str(error)
        self._posed, self._world = (parent, child), self._world or parent
        return ""

    def add_fix(self, message: Any) -> str:
        self._fixes.add(message)
        return ""

    def find(self, camera_frame: str, stamp_ns: int) -> FoundPose:
        try:
            if not camera_frame:
                raise TransformError("the image's header has no frame_id")
            camera, camera_ns, lag_s = self._newest(camera_frame, stamp_ns)
            ground, _, ground_lag_s = self._newest(self._ground or self._world, stamp_ns)
        except TransformError as error:
            found = FoundPose(missing=str(error), lag_s=math.inf)
        else:
            stamp = None if camera_ns == stamp_ns else camera_ns // 10**9 + camera_ns % 10**9 * 1e-9
            found = FoundPose(camera, float(ground[2, 3]), stamp=stamp, lag_s=max(lag_s, ground_lag_s))
            self._advance_fixes(camera_frame, camera_ns)
        return found._replace(earth=self._fixes.earth, earth_missing=self._fixes.missing, frame=self._world)

    def _newest(self, frame: str, stamp_ns: int) -> tuple[np.ndarray, int, float]:
        """Its pose at that stamp or, if tf has not got that far, the last one; with its own stamp, and tf's lag."""
        at_ns, lag_ns = stamp_ns, 0
        while True:
            try:
                return self._in_world(frame, at_ns), at_ns, lag_ns / 1e9
            except LateError as late:
                at_ns, lag_ns = late.newest_ns, max(lag_ns, stamp_ns - late.newest_ns, late.step_ns)
                if stamp_ns - at_ns > OLDEST_NS or not at_ns:  # 0 would mean the latest.
                    raise

    def _in_world(self, frame: str, stamp_ns: int) -> np.ndarray:
        """By tf alone if that joins the two, and else by way of the body."""
        if self._tf.joins(self._world, frame) or not (self._posed or self._pose_topic):
            return self._tf.lookup(self._world, frame, stamp_ns)
        if self._posed is None:
            raise TransformError(f"no pose has come on {self._pose_topic}")
        parent, child = self._posed
        if not self._tf.joins(self._world, parent):
            raise TransformError(f"the poses are in {parent!r}, and tf does not join that to {self._world!r}")
        body = next((each for each in self._tf.ancestors(frame) if each.endswith(f"/{child}")), child)
        if not self._tf.joins(body, frame):
            raise TransformError(f"the poses are of {body!r}, and tf does not join that to {plain_name(frame)!r}")
        world_from_body = self._tf.lookup(self._world, parent, stamp_ns) @ self._poses.lookup(parent, child, stamp_ns)
        return np.asarray(world_from_body @ self._tf.lookup(body, frame, stamp_ns))

    def _advance_fixes(self, camera_frame: str, stamp_ns: int) -> None:
        def place_of(antenna: str, at_ns: int) -> np.ndarray:
            return self._in_world(antenna if self._tf.joins(antenna, camera_frame) else camera_frame, at_ns)[:3, 3]

        # An autopilot's world is east-north-up. By REP 105 a map with a fix is too, but odometry starts at any heading.
        by_autopilot = not self._tf.joins(self._world, camera_frame)
        self._fixes.advance(stamp_ns, place_of, by_autopilot or bool(self._fix_topic and "odom" not in self._world))


def process_with(
    detector: Detector, image: Image, stamp: float | None, pose: FoundPose, depth: FoundDepth = NO_DEPTH
) -> Result:
    """The detector's result, which also says why a pose or depth was missing."""
    result = detector.process(image, stamp, pose.world_from_camera, pose.ground_z, depth.values, pose_stamp=pose.stamp)
    if depth.missing:
        result = replace(result, depth_reason=depth.missing)
    return replace(result, ground=None, pose_reason=pose.missing) if pose.missing else result
