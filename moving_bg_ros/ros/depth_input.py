"""Listens to `depth`, and lets a frame wait a moment for its own."""

from __future__ import annotations

from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from ..io.depths import Depths, FoundDepth
from ..io.images.depth import COMPRESSED_DEPTH
from ..io.transforms import nanoseconds
from .patience import Patience
from .subscription import MatchingSubscription, remapping_of

DEPTH_LAG_S = 0.1  # A driver takes up to this much longer over depth than over its image.
_MOST_BYTES = 32 * 10**6  # a second of 16-bit depth at 848x480 and 30 Hz


class DepthInput:
    def __init__(self, node: Node) -> None:
        topic = node.resolve_topic_name("depth")
        self._is_named, self._has_come = bool(remapping_of(node, "depth")), False
        self._depths, self._patience = Depths(topic, _MOST_BYTES), Patience()
        kinds = [CompressedImage, Image] if topic.endswith(COMPRESSED_DEPTH) else [Image, CompressedImage]
        self.subscription = MatchingSubscription(node, kinds, topic, self._on_depth)

    def wait_for(self, header: Any, deadline_s: float) -> Any:
        """The message that is nearest to the image with this header, if there is any."""
        if not self._is_wanted:
            return None
        stamp_ns = nanoseconds(header.stamp)
        with self._patience.changed:
            self._patience.wait(lambda: self._depths.lag_s(stamp_ns), DEPTH_LAG_S, deadline_s)
            return self._depths.nearest(stamp_ns)

    def depth_in(self, message: Any, header: Any, height: int, width: int) -> FoundDepth:
        if not self._is_wanted:
            return FoundDepth()
        return self._depths.depth_in(message, nanoseconds(header.stamp), header.frame_id, height, width)

    @property
    def _is_wanted(self) -> bool:
        return self._is_named or self._has_come

    def _on_depth(self, message: Any) -> None:
        with self._patience.changed:
            self._depths.add(message)
            self._has_come = True
            self._patience.changed.notify()
