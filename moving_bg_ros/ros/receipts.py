"""How the node tells a bag's player what it has taken in, so that the player never runs ahead of it."""

from __future__ import annotations

import functools
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rclpy.node import Node, NodeNameNonExistentError
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from .subscription import type_name

if TYPE_CHECKING:
    from .frame_loop import FrameLoop

TOPIC = "_receipts"  # under the node's name; ROS's tools hide a name that starts so
QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def player_name(node_name: str) -> str:
    return f"{node_name}_player"


@dataclass
class Receipt:
    """Each holds the totals, so only the newest matters."""

    checks: int = 0  # how often the node has looked for publishers; this stands still while the node does
    found: list[str] = field(default_factory=list)  # the player's topics that it knew of when it last looked
    reads: dict[str, str] = field(default_factory=dict)  # its subscriptions' types
    depths: dict[str, int] = field(default_factory=dict)  # and the lengths of their queues
    taken: dict[str, int] = field(default_factory=dict)  # messages, by topic
    camera: str = ""  # the image topic; empty while the node is not active
    is_idle: bool = True  # Every frame that was taken is done.

    @classmethod
    def parse(cls, message: String) -> Receipt:
        return cls(**json.loads(message.data))


class Receipts:
    """Sends one for each message that the node takes, for each frame that it finishes, and after each `follow`."""

    def __init__(self, node: Node) -> None:
        self._node, self._publisher = node, node.create_publisher(String, f"~/{TOPIC}", QOS)
        self._receipt = Receipt()
        self._loop: FrameLoop | None = None
        self._counted_ones: list[Any] = []
        self._sending = threading.Lock()  # Frames finish on another thread, and an older receipt must not come last.

    def follow(self, loop: FrameLoop | None) -> None:
        """The player's topics are listed first, so that the subscriptions are sure to suit all that are listed."""
        found = self._players_topics()
        if loop:
            loop.follow()
            loop.tell_player = self._send if found else None
        subscriptions = list(self._node.subscriptions)
        for each in subscriptions:
            if each not in self._counted_ones:
                each.callback = self._counted(each.topic_name, each.callback)
        self._counted_ones = subscriptions
        with self._sending:
            receipt, self._loop = self._receipt, loop
            receipt.checks, receipt.found = receipt.checks + 1, found
            receipt.reads = {each.topic_name: type_name(each.msg_type) for each in subscriptions}
            receipt.depths = {each.topic_name: each.qos_profile.depth for each in subscriptions}
            receipt.camera = loop.camera.images.topic if loop else ""
        self._send()

    def _send(self, taken_from: str = "") -> None:
        with self._sending:
            if taken_from:
                self._receipt.taken[taken_from] = self._receipt.taken.get(taken_from, 0) + 1
            self._receipt.is_idle = self._loop is None or self._loop.is_idle
            if self._receipt.is_idle or not taken_from:  # Otherwise one follows when the frame is done.
                self._publisher.publish(String(data=json.dumps(vars(self._receipt))))

    def _players_topics(self) -> list[str]:
        player = player_name(self._node.get_name()), self._node.get_namespace()
        try:
            return [name for name, _ in self._node.get_publisher_names_and_types_by_node(*player)]
        except NodeNameNonExistentError:
            return []

    def _counted(self, topic: str, callback: Callable[..., None]) -> Callable[..., None]:
        if topic == "/clock":  # It is best-effort, and no result depends on it.
            return callback

        @functools.wraps(callback)  # rclpy chooses the arguments by the signature.
        def counted(*arguments: Any) -> None:
            try:
                callback(*arguments)
            finally:
                self._send(topic)

        return counted
