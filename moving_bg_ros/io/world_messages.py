"""What the messages in metres hold. Like those in pixels, they serve the node and the bag writer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.results import Detection, Result
from .drawing import colour_of
from .messages import CLASS_ID, MessageBuilder, is_far_out
from .transforms import plain_name

# Under the node's name. The first two are only for frames that can see, and have a usable pose.
WORLD_TYPES = {
    "objects": "vision_msgs/msg/Detection3DArray",
    "obstacles": "sensor_msgs/msg/PointCloud2",
    "objects/markers": "visualization_msgs/msg/MarkerArray",
}
POINT = np.dtype([(name, "<f4") for name in "xyz"])
ARROW_S = 1.0  # An arrow ends where the object will be in this time.
_UNKNOWN_ANGLE_VARIANCE = math.pi**2 / 3  # of a uniform angle
_MARKER = "visualization_msgs/msg/Marker"
_MARKER_LIFE_S = 1  # so that markers go when the node does


class WorldMessageBuilder:
    """Each takes the image's header, and gives its own the same stamp, in the world's frame."""

    def __init__(self, messages: MessageBuilder, world_frame: str) -> None:
        self._messages, self._new, self.frame = messages, messages.new, plain_name(world_frame)

    def objects(self, header: Any, result: Result) -> Any:
        header = self._header(header)
        found = [self._object(header, each) for each in result.detections if each.is_placed]
        return self._new(WORLD_TYPES["objects"], header=header, detections=found)

    def obstacles(self, header: Any, result: Result) -> Any:
        """Nav2 reads only float32, so far from the world's origin the points are in the image's own frame."""
        points, pose = result.obstacles, result.ground.world_from_camera if result.ground else None
        assert points is not None and pose is not None
        if is_far_out(result):
            points = (points - pose[:3, 3]) @ pose[:3, :3]
        else:
            header = self._header(header)
        return self._messages.cloud(header, points.astype("<f4").ravel().view(POINT), is_dense=True)

    def markers(self, header: Any, result: Result) -> Any:
        """For any frame: the first marker wipes the last frame's."""
        header = self._header(header)
        markers = [self._marker(header, "", 0, "CUBE", action="DELETEALL")]
        for found in (each for each in result.detections if each.is_placed and result.ground):
            (x, y, z), height = found.position, found.size[2]
            markers.append(self._marker(header, "bodies", found.id, "CUBE", _middle(found), found.size, alpha=0.6))
            text = str(found.id)
            if math.isfinite(found.speed):
                text += f":{found.speed:.1f}m/s"  # RViz draws spaces very wide.
                ends = [(0, 0, 0), np.multiply(found.world_velocity, ARROW_S)]
                top = x, y, z + height
                markers.append(self._marker(header, "velocities", found.id, "ARROW", top, (0.1, 0.25, 0), ends))
            above = x, y, z + height + 0.5
            markers.append(self._marker(header, "labels", found.id, "TEXT_VIEW_FACING", above, (0, 0, 0.5), text=text))
        return self._new(WORLD_TYPES["objects/markers"], markers=markers)

    def _header(self, header: Any) -> Any:
        return self._new("std_msgs/msg/Header", stamp=header.stamp, frame_id=self.frame)

    def _object(self, header: Any, found: Detection) -> Any:
        centre, size = self._messages.pose(_middle(found)), self._messages.xyz("Vector3", found.size)
        return self._new(
            "vision_msgs/msg/Detection3D",
            header=header,
            results=[placed_hypothesis(self._messages, found.score, found.position, found.covariance)],
            bbox=self._new("vision_msgs/msg/BoundingBox3D", center=centre, size=size),
            id=str(found.id),
        )

    def _marker(
        self, header: Any, group: str, number: int, shape: str, position: Sequence[float] = (0, 0, 0),
        scale: Sequence[float] = (1, 1, 1), points: Sequence[Any] = (), text: str = "", alpha: float = 1.0,
        action: str = "ADD",
    ) -> Any:  # fmt: skip
        marker, nothing = self._messages.class_of(_MARKER), self._messages.as_data(np.empty(0, np.uint8))
        blue, green, red = (channel / 255 for channel in colour_of(number))
        return marker(
            header=header,
            ns=group,
            id=number,
            type=getattr(marker, shape),
            action=getattr(marker, action),
            pose=self._messages.pose(position),
            scale=self._messages.xyz("Vector3", scale),
            color=self._new("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=alpha),
            lifetime=self._new("builtin_interfaces/msg/Duration", sec=_MARKER_LIFE_S, nanosec=0),
            points=[self._messages.xyz("Point", each) for each in points],
            text=text,
            # rosbags' classes have no defaults.
            frame_locked=False,
            colors=[],
            texture_resource="",
            texture=self._new("sensor_msgs/msg/CompressedImage", header=header, format="", data=nothing),
            uv_coordinates=[],
            mesh_resource="",
            mesh_file=self._new("visualization_msgs/msg/MeshFile", filename="", data=nothing),
            mesh_use_embedded_materials=False,
        )


def placed_hypothesis(messages: MessageBuilder, score: float, position: Sequence[float], covariance: Any) -> Any:
    """Of the class `moving`."""
    whole = np.eye(6) * _UNKNOWN_ANGLE_VARIANCE
    whole[:3, :3] = covariance
    pose = messages.new("geometry_msgs/msg/PoseWithCovariance", pose=messages.pose(position), covariance=whole.ravel())
    hypothesis = messages.new("vision_msgs/msg/ObjectHypothesis", class_id=CLASS_ID, score=float(score))
    return messages.new("vision_msgs/msg/ObjectHypothesisWithPose", hypothesis=hypothesis, pose=pose)


def _middle(found: Detection) -> tuple[float, float, float]:
    x, y, z = found.position
    return x, y, z + found.size[2] / 2
