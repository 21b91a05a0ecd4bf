"""A subscription whose QoS follows its publishers'."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from .backlog import DEPTH

_HAS_MESSAGE_INFO = hasattr(Subscription, "CallbackType")  # Humble has not.


def type_name(message_class: type) -> str:
    return f"{message_class.__module__.partition('.')[0]}/msg/{message_class.__name__}"


def remapping_of(node: Node, name: str) -> str:
    """The topic that the user has chosen for this name; empty if none."""
    topic = node.resolve_topic_name(name)
    return str(topic) if topic != node.resolve_topic_name(name, only_expand=True) else ""


class MatchingSubscription:
    """A best-effort subscription loses most large frames of a reliable camera, and a reliable one gets nothing from
    a best-effort camera. This one is reliable unless a publisher is not, and of the first of `kinds` that is
    published. Call `follow` to keep it so.
    """

    def __init__(
        self, node: Node, kinds: Sequence[type], topic: str, callback: Callable[[Any], None],
        reliability: str = "auto", latched: bool = False, depth: int = DEPTH,
    ) -> None:  # fmt: skip
        self.kind, self.topic, self._kinds, self._depth = kinds[0], topic, kinds, depth
        self.mismatch = ""  # in words, if the topic is published only in another type
        self.publishers: list[Any] = []
        self.lost = 0  # messages that were sent but never came, where the middleware numbers them
        self.missed_at_start = 0  # likewise, those that a new publisher sent before it had found this subscription
        self._was_first = False  # This was there before the publisher, and has not heard it yet.
        self._node, self._callback, self._reliability, self._latched = node, callback, reliability, latched
        self._subscription: Subscription | None = None
        self._senders: set[bytes] = set()
        self._last_number = 0
        self.qos = self._suitable_qos()
        self.follow()

    def follow(self) -> None:
        everyone = self._node.get_publishers_info_by_topic(self.topic)
        offered = [each.topic_type for each in everyone]
        kind = next((each for each in self._kinds if type_name(each) in offered), self.kind)
        self.publishers = [each for each in everyone if each.topic_type == type_name(kind)]
        senders = {bytes(each.endpoint_gid) for each in self.publishers}
        if senders != self._senders:
            self._senders, self._last_number = senders, 0
        self._was_first |= not senders
        self.mismatch = ""
        if offered and not self.publishers:
            self.mismatch = f"{self.topic} carries {offered[0]}, not {' or '.join(map(type_name, self._kinds))}"
            self.close()  # Or the topic would have two types, and ROS's tools would refuse it.
        elif (qos := self._suitable_qos()) != self.qos or kind is not self.kind or self._subscription is None:
            self.close()
            self.kind, self.qos = kind, qos
            self._subscription = self._node.create_subscription(
                self.kind,
                self.topic,
                self._count_and_deliver if _HAS_MESSAGE_INFO else self._callback,
                qos,
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),  # A mismatch is handled here.
            )

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _suitable_qos(self) -> QoSProfile:
        offers = [each.qos_profile for each in self.publishers]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        if self._reliability != "auto":
            reliable = self._reliability == "reliable"
        kept = self._latched and {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        return QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if kept else DurabilityPolicy.VOLATILE,
        )

    def _count_and_deliver(self, message: Any, info: dict[str, Any]) -> None:
        number = info.get("publication_sequence_number") or 0
        if self._was_first:
            self.missed_at_start, self._was_first = self.missed_at_start + max(number - 1, 0), False
        if len(self._senders) == 1 and 0 < self._last_number < number:
            self.lost += number - self._last_number - 1
        self._last_number = max(self._last_number, number)
        self._callback(message)
