"""Tells `/diagnostics` how the node is, and the log why no frames come."""

from __future__ import annotations

import time

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from ..io.images.video_codecs import VIDEO_ADVICE
from ..io.recordings.bags.topics import COMPRESSED_VIDEO, FFMPEG_PACKET
from .frame_loop import FrameLoop
from .health import LOST_WITHOUT
from .losses import Losses
from .middleware import discovery_advice, large_image_advice
from .outputs import MESSAGES, new_publisher
from .subscription import MatchingSubscription, type_name
from .throttled_log import ThrottledLog

_IMAGE_TYPES = {type_name(Image), type_name(CompressedImage)}
_VIDEO_TYPES = {COMPRESSED_VIDEO, FFMPEG_PACKET}


class Diagnostics:
    def __init__(self, node: Node, replay: bool) -> None:
        self._node, self._replay = node, replay
        self._publisher = new_publisher(node, DiagnosticArray, "/diagnostics", 10)
        self._log = ThrottledLog(node.get_logger())
        self._middleware = get_rmw_implementation_identifier()
        self._dropped = 0
        self.losses = Losses(node.get_logger(), self._middleware)

    def report(self, loop: FrameLoop | None) -> None:
        if loop is None:
            self._dropped = 0
            self._publish("WARN", "not active", {}, "")
            return
        now, health, images, dropped = time.monotonic(), loop.health, loop.camera.images, loop.dropped
        level, message = health.level_and_message(now, loop.interval_s, dropped - self._dropped)
        self._dropped = dropped
        self.losses.update(now, loop.losses)
        values = {
            "state": health.state,
            "input_hz": f"{1 / loop.interval_s:.1f}",
            "received": health.received,
            "processed": health.results,
            "dropped": dropped,
            "malformed": health.malformed,
            "processing_ms": f"{1000 * health.stats.processing_s:.3f}",
            "latency_ms": f"{1000 * health.stats.latency_s:.3f}",
            "reliability": images.qos.reliability.name.lower(),
            "calibrated": str(loop.camera.calibration is not None).lower(),
            **{f"{name}_reason": health.recent_reason(name, now) for name in LOST_WITHOUT},
        }
        self._publish(level, message, values, images.topic)
        if (silence_s := health.silence_s(now, loop.interval_s)) and (not self._replay or _has_qos_mismatch(images)):
            self._log.warning(f"no frames on {images.topic} for {silence_s:.0f} s: {self._explain(images)}")

    def _publish(self, level: str, message: str, values: dict[str, object], hardware_id: str) -> None:
        header = Header(stamp=self._node.get_clock().now().to_msg())
        name = f"{self._node.get_fully_qualified_name().lstrip('/')}: detector"
        self._publisher.publish(MESSAGES.diagnostics(header, name, level, message, values, hardware_id))

    def _explain(self, images: MatchingSubscription) -> str:
        offered = self._image_topics()
        return f"{self._likely_cause(images, offered)}. Image topics: {', '.join(offered) or 'none'}"

    def _image_topics(self) -> list[str]:
        """Those that another node publishes."""
        node = self._node
        us = (node.get_name(), node.get_namespace())
        return sorted(
            topic
            for topic, types in node.get_topic_names_and_types()
            if _IMAGE_TYPES.intersection(types)
            and any((each.node_name, each.node_namespace) != us for each in node.get_publishers_info_by_topic(topic))
        )

    def _likely_cause(self, images: MatchingSubscription, offered: list[str]) -> str:
        if _has_qos_mismatch(images):
            return "its publisher is best-effort, which a reliable subscription cannot hear; set reliability:=auto"
        if images.publishers:
            return (
                "it has a publisher, so the camera has stalled, the bag is paused, or large frames are lost on the way "
                f"({large_image_advice(self._middleware)})"
            )
        kinds = {each.topic_type for each in self._node.get_publishers_info_by_topic(images.topic)}
        if others := kinds - {type_name(images.kind)}:
            kind = min(others)
            remedy = VIDEO_ADVICE if kind in _VIDEO_TYPES else "check image_transport"
            return f"it carries {kind}, not {type_name(images.kind)}; {remedy}"
        if f"{images.topic}/compressed" in offered:
            return "only its compressed form is published; set image_transport:=compressed"
        if images.kind is CompressedImage and images.topic.rpartition("/")[0] in offered:
            return "only its raw form is published; set image_transport:=raw"
        if video := self._video_topics(images.topic.removesuffix("/compressed")):
            return f"it is published only as a video stream, on {video[0]}; {VIDEO_ADVICE}"
        if offered:
            return "nothing publishes it; choose another with image:=TOPIC"
        return f"no camera is running, or {discovery_advice(self._middleware)}"

    def _video_topics(self, beneath: str) -> list[str]:
        topics = self._node.get_topic_names_and_types()
        return [name for name, types in topics if name.startswith(f"{beneath}/") and _VIDEO_TYPES.intersection(types)]


def _has_qos_mismatch(images: MatchingSubscription) -> bool:
    offers = {each.qos_profile.reliability for each in images.publishers}
    return offers == {ReliabilityPolicy.BEST_EFFORT} and images.qos.reliability == ReliabilityPolicy.RELIABLE
