"""Answers another detector's boxes, each array from the result for the same image."""

from __future__ import annotations

import math
import threading
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher
from vision_msgs.msg import Detection2DArray

from ..core.given_boxes import checked_boxes, in_frame_pixels, picture_shape
from ..core.results import Result
from ..io.transforms import nanoseconds
from ..io.world_messages import placed_hypothesis
from .outputs import MESSAGES, publish_if_wanted
from .subscription import MatchingSubscription
from .throttled_log import ThrottledLog

OLDEST_NS = 10**9
NEAR_NS = 50 * 10**6  # The result for a frame this near stands in for one that was dropped.
_MOST_RESULTS, _MOST_WAITING = 512, 32


class BoxesInput:
    """Whichever of the two comes first is kept until the other does."""

    def __init__(self, node: Node, publisher: Publisher, size: str, fit: str) -> None:
        self._shape, self._fit = picture_shape(size), fit
        self._publisher, self._log = publisher, ThrottledLog(node.get_logger())
        self._results: deque[tuple[int, Result]] = deque(maxlen=_MOST_RESULTS)
        self._waiting: deque[Any] = deque()
        self._lock = threading.Lock()
        self.subscription = MatchingSubscription(
            node, [Detection2DArray], node.resolve_topic_name("boxes"), self._on_boxes
        )

    def remember(self, header: Any, result: Result) -> None:
        if not self._publisher.get_subscription_count():
            self.forget()
            return
        stamp_ns = nanoseconds(header.stamp)
        shape_only = np.broadcast_to(np.uint8(0), result.mask.shape)  # A second of large masks is much.
        with self._lock:
            self._results.append((stamp_ns, replace(result, mask=shape_only)))
            while abs(stamp_ns - self._results[0][0]) > OLDEST_NS + NEAR_NS:
                self._results.popleft()
        self._answer()

    def forget(self) -> None:
        with self._lock:
            self._results.clear()
            self._waiting.clear()

    def _on_boxes(self, message: Any) -> None:
        if self._publisher.get_subscription_count():
            with self._lock:
                self._waiting.append(message)
            self._answer()

    def _answer(self) -> None:
        while due := self._take_due():
            message, result = due
            if result is None:
                self._log.warning(
                    f"no result of the last second has the stamp of the boxes on {self.subscription.topic}: "
                    "they must carry their image's stamp, and come within a second of it"
                )
            elif result.state.can_see:
                publish_if_wanted(self._publisher, _with_motion, message, self._boxes_of(message, result), result)

    def _boxes_of(self, message: Any, result: Result) -> np.ndarray:
        """In the frame's pixels."""
        height, width = shape = self._shape or result.mask.shape
        boxes = checked_boxes([_upright(each.bbox) for each in message.detections], shape)
        if (boxes[:, :2] + boxes[:, 2:] / 2 > (width, height)).any():
            self._log.warning(
                f"a box on {self.subscription.topic} lies outside a picture of {width}x{height} pixels: "
                "set boxes_size and boxes_fit to the picture that its detector sees"
            )
        return in_frame_pixels(boxes, shape, self._fit, result.mask.shape)

    def _take_due(self) -> tuple[Any, Result | None] | None:
        """An array whose result has come or never will, and that result."""
        with self._lock:
            for index, message in enumerate(self._waiting):
                stamp_ns = nanoseconds(message.header.stamp)
                if len(self._waiting) > _MOST_WAITING or (self._results and stamp_ns <= self._results[-1][0]):
                    del self._waiting[index]
                    near = [each for each in reversed(self._results) if abs(each[0] - stamp_ns) <= NEAR_NS]
                    return message, min(near, key=lambda each: abs(each[0] - stamp_ns))[1] if near else None
        return None


def _with_motion(message: Any, boxes: np.ndarray, result: Result) -> Any:
    answers = result.motion_of(boxes), result.detections_of(boxes), *result.places_of(boxes)
    for theirs, chance, ours, position, covariance in zip(message.detections, *answers, strict=True):
        theirs.results = [*theirs.results, placed_hypothesis(MESSAGES, chance, position, covariance)]
        theirs.id = str(ours.id) if ours else ""
    return message


def _upright(box: Any) -> tuple[float, float, float, float]:
    """Left, top, width and height round a box that may be turned."""
    theta = box.center.theta if math.isfinite(box.center.theta) else 0.0
    cos, sin = abs(math.cos(theta)), abs(math.sin(theta))
    width, height = box.size_x * cos + box.size_y * sin, box.size_x * sin + box.size_y * cos
    return box.center.position.x - width / 2, box.center.position.y - height / 2, width, height
