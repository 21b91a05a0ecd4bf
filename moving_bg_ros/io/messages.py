"""What the node's output messages hold. The node builds them from rclpy's classes, the bag writer from rosbags'."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Image
from ..core.calibration import Calibration
from ..core.results import Detection, Result, State
from .tf_poses import NO_POSE, FoundPose

NODE_NAME = "moving_bg"
CLASS_ID = "moving"
VISION_MSGS = Path(__file__).parent / "vision_msgs"  # .msg files, for where ROS does not supply that package

# Under the node's name. A frame in which the detector cannot see gets a status only.
RESULT_TYPES = {
    "mask": "sensor_msgs/msg/Image",
    "detections": "vision_msgs/msg/Detection2DArray",
    "tracks": "sensor_msgs/msg/PointCloud2",
    "status": "diagnostic_msgs/msg/DiagnosticArray",
}
LEVELS = {State.OK: "OK", State.WARMING_UP: "WARN", State.DEGRADED: "WARN", State.LOST: "ERROR"}

# No field is called x, y or z: a costmap would take a bearing for an obstacle one metre away.
_TRACK_FLOATS: tuple[str, ...] = ("u", "v", "velocity_u", "velocity_v", "score", "bearing_x", "bearing_y", "bearing_z")
_TRACK_FLOATS += ("age_s", *(f"{name}_{axis}" for name in ("position", "world_velocity", "size") for axis in "xyz"))
_TRACK_FLOATS += tuple(
    f"{name}_{axes}" for name in ("covariance", "velocity_covariance") for axes in ("xx", "xy", "yy")
)
_DEGREES = ("latitude", "longitude")
FAR_OUT_M = 30_000  # from the world's origin, as in UTM; float32 is then coarser than a few millimetres


@functools.cache
def track_row(far_out: bool = False, has_fix: bool = False) -> np.dtype:
    """Columns are float64 only where they must be, since programs may take each to be of four bytes."""
    wide = ("position_x", "position_y", "position_z") * far_out + _DEGREES * has_fix
    return np.dtype([("id", "<u4"), *((name, "<f8" if name in wide else "<f4") for name in _TRACK_FLOATS + _DEGREES)])


TRACK_ROW = track_row()


def is_far_out(result: Result) -> bool:
    return result.ground is not None and bool(np.abs(result.ground.world_from_camera[:3, 3]).max() > FAR_OUT_M)


def seconds(sec: int, nanosec: int) -> float:
    """A header's stamp, as the detector takes it."""
    return sec + nanosec * 1e-9


def calibration_of(info: Any, image_topic: str = "") -> Calibration | None:
    """From a CameraInfo, for the images on `image_topic`, which by ROS's custom says if they are rectified.

    None for an uncalibrated camera; ValueError for numbers that no camera has.
    """
    k, d, p = (info.k, info.d, info.p) if hasattr(info, "k") else (info.K, info.D, info.P)  # ROS 1 has capitals.
    if "image_rect" in image_topic and p[0]:
        k, d = np.reshape(p, (3, 4))[:, :3].ravel(), ()
    k, roi = [float(value) for value in k], info.roi  # The numbers are the whole sensor's; images show this region.
    k[2], k[5] = k[2] - roi.x_offset, k[5] - roi.y_offset
    size = roi.width or info.width, roi.height or info.height
    lens = Calibration.from_camera_info(*size, k, d, info.distortion_model)
    return lens and replace(lens, cropped=size != (info.width, info.height))


@dataclass(frozen=True)
class FrameStats:
    """What a frame's status says beyond the detector's result."""

    processing_s: float
    latency_s: float = math.nan  # from the frame's stamp to its results
    dropped: int = 0  # frames so far that gave no result, for any reason
    malformed: int = 0  # those of them that could not be read
    depth_given: bool = False
    fix_reason: str = ""  # why there are no latitudes and longitudes, though there should be a fix


class MessageBuilder:
    """`class_of("sensor_msgs/msg/Image")` gives a message class; `as_data` makes a `uint8[]` field of a flat array."""

    def __init__(self, class_of: Callable[[str], Any], as_data: Callable[[np.ndarray], Any] = np.asarray) -> None:
        self.class_of = class_of
        self.as_data = as_data
        self._detections: list[Any] = []
        self._fields: dict[np.dtype, list[Any]] = {}

    def image(self, header: Any, image: Image) -> Any:
        """A mask or any other picture, as mono8 or bgr8."""
        height, width, channels = np.atleast_3d(image).shape
        return self.new(
            RESULT_TYPES["mask"],
            header=header,
            height=height,
            width=width,
            encoding="mono8" if channels == 1 else "bgr8",
            is_bigendian=0,
            step=width * channels,
            data=self.as_data(image.ravel()),
        )

    def detections(self, header: Any, result: Result) -> Any:
        """Send it before the next call, which reuses its parts: making them anew takes ten times as long."""
        count = len(result.detections)
        self._detections += [self._blank_detection(header) for _ in range(count - len(self._detections))]
        for message, found in zip(self._detections, result.detections, strict=False):
            box = message.bbox
            box.center.position.x, box.center.position.y = map(float, found.centre)
            box.size_x, box.size_y = map(float, found.xywh[2:])
            message.header, message.id, message.results[0].hypothesis.score = header, str(found.id), float(found.score)
        return self.new(RESULT_TYPES["detections"], header=header, detections=self._detections[:count])

    def tracks(self, header: Any, result: Result, pose: FoundPose = NO_POSE) -> Any:
        return self.cloud(header, track_rows(result, pose), is_dense=False)

    def cloud(self, header: Any, rows: np.ndarray, is_dense: bool) -> Any:
        """A PointCloud2 of records."""
        if rows.dtype not in self._fields:
            field = self.class_of("sensor_msgs/msg/PointField")
            kinds = {"uint32": field.UINT32, "float32": field.FLOAT32, "float64": field.FLOAT64}
            self._fields[rows.dtype] = [
                field(name=name, offset=offset, datatype=kinds[kind.name], count=1)
                for name, (kind, offset, *_) in (rows.dtype.fields or {}).items()
            ]
        return self.new(
            RESULT_TYPES["tracks"],
            header=header,
            height=1,
            width=len(rows),
            fields=self._fields[rows.dtype],
            is_bigendian=False,
            point_step=rows.itemsize,
            row_step=rows.nbytes,
            data=self.as_data(rows.view(np.uint8)),
            is_dense=is_dense,
        )

    def status(self, header: Any, result: Result, stats: FrameStats, name: str = NODE_NAME) -> Any:
        values = {
            "reason": result.reason,
            "objects": len(result.detections),
            "inliers": result.inliers,
            "fit_error_px": f"{result.fit_error_px:.3f}",
            "repeated": str(result.repeated).lower(),
            "processing_ms": f"{1000 * stats.processing_s:.3f}",
            "latency_ms": f"{1000 * stats.latency_s:.3f}",
            "dropped": stats.dropped,
            "malformed": stats.malformed,
            "pose_used": str(result.ground is not None).lower(),
            "pose_reason": result.pose_reason,
            "depth_used": str(stats.depth_given and result.state.can_see and not result.depth_reason).lower(),
            "depth_reason": result.depth_reason,
            "fix_reason": stats.fix_reason,
        }
        lacks_input = result.pose_reason or result.depth_reason
        level = "WARN" if lacks_input and result.state is State.OK else LEVELS[result.state]
        return self.diagnostics(header, name, level, str(result.state), values, header.frame_id)

    def diagnostics(
        self, header: Any, name: str, level: str, message: str, values: Mapping[str, object], hardware_id: str
    ) -> Any:
        """An array of one status. `level` is the name of one of DiagnosticStatus's constants."""
        status = self.class_of("diagnostic_msgs/msg/DiagnosticStatus")
        pairs = [self.new("diagnostic_msgs/msg/KeyValue", key=key, value=str(value)) for key, value in values.items()]
        only = status(level=getattr(status, level), name=name, message=message, hardware_id=hardware_id, values=pairs)
        return self.new(RESULT_TYPES["status"], header=header, status=[only])

    def xyz(self, kind: str, values: Iterable[float]) -> Any:
        """A Point or a Vector3."""
        x, y, z = map(float, values)
        return self.new(f"geometry_msgs/msg/{kind}", x=x, y=y, z=z)

    def pose(self, position: Iterable[float]) -> Any:
        unturned = self.new("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
        return self.new("geometry_msgs/msg/Pose", position=self.xyz("Point", position), orientation=unturned)

    def _blank_detection(self, header: Any) -> Any:
        pose = self.pose((0, 0, 0))
        no_pose = self.new("geometry_msgs/msg/PoseWithCovariance", pose=pose, covariance=np.zeros(36))
        hypothesis = self.new("vision_msgs/msg/ObjectHypothesis", class_id=CLASS_ID, score=0.0)
        position = self.new("vision_msgs/msg/Point2D", x=0.0, y=0.0)
        centre = self.new("vision_msgs/msg/Pose2D", position=position, theta=0.0)
        return self.new(
            "vision_msgs/msg/Detection2D",
            header=header,
            results=[self.new("vision_msgs/msg/ObjectHypothesisWithPose", hypothesis=hypothesis, pose=no_pose)],
            bbox=self.new("vision_msgs/msg/BoundingBox2D", center=centre, size_x=0.0, size_y=0.0),
            id="",
        )

    def new(self, type_name: str, /, **fields: Any) -> Any:
        return self.class_of(type_name)(**fields)


def track_rows(result: Result, pose: FoundPose = NO_POSE) -> np.ndarray:
    """A row for each detection, in their order. Without a calibration the bearings are NaN."""
    centres = np.array([each.centre for each in result.detections]).reshape(-1, 2)
    bearings = result.calibration.bearings(centres) if result.calibration else np.full((len(centres), 3), np.nan)
    places = [each.position for each in result.detections]
    degrees = pose.earth.degrees(places) if pose.earth and places else np.full((len(places), 2), np.nan)
    rows = [(*_values(each, ray), *at) for each, ray, at in zip(result.detections, bearings, degrees, strict=True)]
    return np.array(rows, track_row(is_far_out(result), bool(pose.earth or pose.earth_missing)))


def _values(found: Detection, bearing: np.ndarray) -> tuple[float, ...]:
    in_pixels = found.id, *found.centre, *found.velocity, found.score, *bearing, found.age_s
    spreads = (
        each[i][j] for each in (found.covariance, found.velocity_covariance) for i, j in ((0, 0), (0, 1), (1, 1))
    )
    return *in_pixels, *found.position, *found.world_velocity, *found.size, *spreads
