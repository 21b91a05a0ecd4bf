"""Listens to tf and to an autopilot's `pose` and `fix`, and lets a frame wait a moment for its pose."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from ..core.clock import ASSUMED_STEP_S
from ..io.tf_poses import FIX_MESSAGE, POSE_MESSAGES, TF_MESSAGE, FoundPose, TfPoses, tf_namespaces
from ..io.transforms import nanoseconds
from .outputs import message_class
from .patience import Patience
from .subscription import MatchingSubscription, remapping_of
from .throttled_log import ThrottledLog

_DEPTH = 100  # as tf2's own listener
_LONGEST_LAG = 1.5  # frames; no frame waits for tf that is slower or later than this


def gives_metres(node: Node, world_frame: str) -> bool:
    return bool(world_frame or remapping_of(node, "pose"))


class TfInput:
    def __init__(self, node: Node, world_frame: str, ground_frame: str) -> None:
        self._node, self._log = node, ThrottledLog(node.get_logger())
        self._poses = TfPoses(world_frame, ground_frame, remapping_of(node, "pose"), remapping_of(node, "fix"))
        self._patience, self._last_ns = Patience(), 0
        self._tf = [*self._listen("tf", static=False), *self._listen("tf_static", static=True)]
        self.subscriptions = {
            name: MatchingSubscription(
                node, list(map(message_class, kinds)), node.resolve_topic_name(name), self._taking(add), depth=_DEPTH
            )
            for name, kinds, add in (
                ("pose", POSE_MESSAGES, self._poses.add_pose),
                ("fix", [FIX_MESSAGE], self._poses.add_fix),
            )
        }

    def find(self, header: Any, deadline_s: float) -> FoundPose:
        """The pose of the image with this header. It may wait until `time.monotonic` is at the deadline."""
        stamp_ns, found = nanoseconds(header.stamp), FoundPose()
        step_s, self._last_ns = (stamp_ns - self._last_ns) / 1e9, stamp_ns

        def lag_s() -> float:
            nonlocal found
            found = self._poses.find(header.frame_id, stamp_ns)
            return found.lag_s

        longest_lag_s = _LONGEST_LAG * (step_s if 0 < step_s < 1 else ASSUMED_STEP_S)
        with self._patience.changed:
            self._patience.wait(lag_s, longest_lag_s, deadline_s)
        return found

    def close(self) -> None:
        for subscription in self._tf:
            self._node.destroy_subscription(subscription)

    def _listen(self, name: str, static: bool) -> list[Any]:
        """In every namespace round the node and its camera, unless the user has chosen one topic."""
        node = self._node
        namespaces = tf_namespaces(node.resolve_topic_name("image"), node.get_fully_qualified_name())
        qos = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL) if static else _DEPTH
        return [
            node.create_subscription(
                message_class(TF_MESSAGE),
                f"{namespace}/{name}",
                self._taking(functools.partial(self._poses.add, static=static, rank=rank)),
                qos,
            )
            for rank, namespace in enumerate(namespaces)
            if not namespace or not remapping_of(node, f"/{name}")
        ]

    def _taking(self, add: Callable[[Any], str]) -> Callable[[Any], None]:
        def on_message(message: Any) -> None:
            with self._patience.changed:
                refused = add(message)
                self._patience.changed.notify()
            if refused:
                self._log.warning(f"ignored a transform: {refused}")

        return on_message
