"""Listens to tf, and lets a frame wait a moment for its pose."""

from __future__ import annotations

import threading
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ..io.tf_poses import TF_MESSAGE, FoundPose, TfPoses, nanoseconds
from .outputs import message_class
from .throttled_log import ThrottledLog

_DEPTH = 100  # as tf2's own listener


class TfInput:
    def __init__(self, node: Node, world_frame: str, ground_frame: str) -> None:
        self._node, self._poses = node, TfPoses(world_frame, ground_frame)
        self._log = ThrottledLog(node.get_logger())
        self._changed = threading.Condition()
        kind = message_class(TF_MESSAGE)
        latched = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._subscriptions = [
            node.create_subscription(kind, "/tf", lambda message: self._on_message(message, False), _DEPTH),
            node.create_subscription(kind, "/tf_static", lambda message: self._on_message(message, True), latched),
        ]

    def find(self, header: Any, deadline_s: float) -> FoundPose:
        """The pose of the image with this header. Waits for it until `time.monotonic` is at the deadline."""
        with self._changed:
            while True:
                found = self._poses.find(header.frame_id, nanoseconds(header.stamp))
                if not found.missing or (left_s := deadline_s - time.monotonic()) <= 0:
                    return found
                self._changed.wait(left_s)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _on_message(self, message: Any, static: bool) -> None:
        with self._changed:
            refused = self._poses.add(message, static)
            self._changed.notify()
        if refused:
            self._log.warning(f"ignored a transform: {refused}")
