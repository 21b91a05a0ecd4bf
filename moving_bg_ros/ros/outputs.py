"""The topics for programs. A message that nobody subscribes to is never built."""

from __future__ import annotations

import array
import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks
from std_msgs.msg import Header

from ..core.results import Result
from ..io.messages import RESULT_TYPES, FrameStats, MessageBuilder
from ..io.tf_poses import FoundPose
from ..io.world_messages import WORLD_TYPES, WorldMessageBuilder

_DEPTH = 10


@functools.cache
def message_class(type_name: str) -> Any:
    package, _, name = type_name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def as_data(flat: np.ndarray) -> array.array[int]:
    """rclpy takes an `array.array` as it is, and checks anything else byte by byte."""
    data = array.array("B")
    data.frombytes(flat.data)
    return data


MESSAGES = MessageBuilder(message_class, as_data)


def new_publisher(node: Node, kind: type, topic: str, depth: int) -> Publisher:
    """Without rclpy's default event handlers: the executor goes through them all for each message that comes in."""
    return node.create_publisher(
        kind, topic, depth, event_callbacks=PublisherEventCallbacks(use_default_callbacks=False)
    )


def publish_if_wanted(publisher: Publisher, build: Callable[..., Any], *arguments: Any) -> None:
    if publisher.get_subscription_count():
        publisher.publish(build(*arguments))


class Outputs:
    def __init__(self, node: Node, world: WorldMessageBuilder | None) -> None:
        self._name = node.get_fully_qualified_name()
        self._world = world
        kinds = RESULT_TYPES | ({name: WORLD_TYPES[name] for name in ("objects", "obstacles")} if world else {})
        self._publishers = {
            name: new_publisher(node, message_class(kind), f"~/{name}", _DEPTH) for name, kind in kinds.items()
        }
        self.boxes = new_publisher(node, message_class(RESULT_TYPES["detections"]), "~/boxes", _DEPTH)

    def publish_objects(self, header: Header, result: Result, pose: FoundPose) -> None:
        """Smallest first, so that the detections never wait for the mask."""
        publish_if_wanted(self._publishers["detections"], MESSAGES.detections, header, result)
        publish_if_wanted(self._publishers["tracks"], MESSAGES.tracks, header, result, pose)
        if self._world and result.ground:
            self._world.frame = pose.frame
            if self._publishers["obstacles"].get_subscription_count() and result.obstacles is not None:
                self._publishers["obstacles"].publish(self._world.obstacles(header, result))
            publish_if_wanted(self._publishers["objects"], self._world.objects, header, result)
        publish_if_wanted(self._publishers["mask"], MESSAGES.image, header, result.mask)

    def publish_status(self, header: Header, result: Result, stats: FrameStats) -> None:
        publish_if_wanted(self._publishers["status"], MESSAGES.status, header, result, stats, self._name)
