"""Subscribes to a camera's images and calibration."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ..core.calibration import Calibration
from ..io.messages import calibration_of
from .subscription import MatchingSubscription, remapping_of
from .throttled_log import ThrottledLog

_COMPRESSED = "/compressed"


class CameraInput:
    """`image`, raw or compressed, and the `camera_info` beside it."""

    def __init__(self, node: Node, transport: str, reliability: str, on_image: Callable[[Any], None]) -> None:
        self.calibration: Calibration | None = None
        self._log = ThrottledLog(node.get_logger())
        topic = node.resolve_topic_name("image")
        base = topic.removesuffix(_COMPRESSED) or topic
        kind, topic = (
            (CompressedImage, base + _COMPRESSED) if transport == "compressed" or base != topic else (Image, base)
        )
        beside = node.resolve_topic_name(base.rpartition("/")[0] + "/camera_info")
        info_topic = remapping_of(node, "camera_info") or beside
        self.info = MatchingSubscription(node, [CameraInfo], info_topic, self._on_info, latched=True)
        self.images = MatchingSubscription(node, [kind], topic, on_image, reliability)

    def _on_info(self, info: CameraInfo) -> None:
        try:
            self.calibration = calibration_of(info, self.images.topic)
        except ValueError as error:
            self.calibration = None
            self._log.warning(f"going on without the calibration on {self.info.topic}: {error}")
