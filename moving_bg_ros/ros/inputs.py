"""The camera's topics, subscribed with whatever QoS suits their publishers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from ..calibration import Calibration
from ..io.messages import calibration_of
from .backlog import DEPTH
from .complaints import Complaints

_COMPRESSED = "/compressed"
_HAS_MESSAGE_INFO = hasattr(Subscription, "CallbackType")  # Humble has not.


def type_name(message_class: type) -> str:
    return f"{message_class.__module__.partition('.')[0]}/msg/{message_class.__name__}"


class MatchingSubscription:
    """A best-effort subscription loses most large frames of a reliable camera, and a reliable one gets nothing from
    a best-effort camera. This one is reliable unless a publisher is not. Call `follow` to keep it so.
    """

    def __init__(
        self, node: Node, kind: type, topic: str, callback: Callable[[Any], None], reliability: str, latched: bool
    ) -> None:
        self.kind, self.topic = kind, topic
        self.publishers: list[Any] = []
        self.lost = 0  # messages that were sent but never came, where the middleware numbers them
        self._node, self._callback, self._reliability, self._latched = node, callback, reliability, latched
        self._subscription: Subscription | None = None
        self._senders: set[bytes] = set()
        self._last_number = 0
        self.qos = self._suitable_qos()
        self.follow()

    def follow(self) -> None:
        everyone = self._node.get_publishers_info_by_topic(self.topic)
        self.publishers = [each for each in everyone if each.topic_type == type_name(self.kind)]
        senders = {bytes(each.endpoint_gid) for each in self.publishers}
        if senders != self._senders:
            self._senders, self._last_number = senders, 0
        if (qos := self._suitable_qos()) != self.qos or self._subscription is None:
            self.close()
            self.qos = qos
            self._subscription = self._node.create_subscription(
                self.kind,
                self.topic,
                self._count_and_deliver if _HAS_MESSAGE_INFO else self._callback,
                qos,
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),  # A mismatch is mended here.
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
            depth=DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if kept else DurabilityPolicy.VOLATILE,
        )

    def _count_and_deliver(self, message: Any, info: dict[str, Any]) -> None:
        number = info.get("publication_sequence_number") or 0
        if len(self._senders) == 1 and 0 < self._last_number < number:
            self.lost += number - self._last_number - 1
        self._last_number = max(self._last_number, number)
        self._callback(message)


class CameraInput:
    """`image`, raw or compressed, and the `camera_info` beside it."""

    def __init__(self, node: Node, transport: str, reliability: str, on_image: Callable[[Any], None]) -> None:
        self.calibration: Calibration | None = None
        self._complaints = Complaints(node.get_logger())
        topic = node.resolve_topic_name("image")
        base = topic.removesuffix(_COMPRESSED) or topic
        kind, topic = (
            (CompressedImage, base + _COMPRESSED) if transport == "compressed" or base != topic else (Image, base)
        )
        info_topic = node.resolve_topic_name("camera_info")
        if info_topic == node.resolve_topic_name("camera_info", only_expand=True):
            info_topic = node.resolve_topic_name(base.rpartition("/")[0] + "/camera_info")
        self._info = MatchingSubscription(node, CameraInfo, info_topic, self._on_info, "auto", latched=True)
        self.images = MatchingSubscription(node, kind, topic, on_image, reliability, latched=False)

    def follow(self) -> None:
        self.images.follow()
        self._info.follow()

    def close(self) -> None:
        self.images.close()
        self._info.close()

    def _on_info(self, info: CameraInfo) -> None:
        try:
            self.calibration = calibration_of(info, self.images.topic)
        except ValueError as error:
            self.calibration = None
            self._complaints.warning(f"going on without the calibration on {self._info.topic}: {error}")
