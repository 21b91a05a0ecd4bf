"""The topics for people. They are drawn on a thread of their own, which skips frames rather than fall behind."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
from geometry_msgs.msg import Point
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import ImageMarker, MarkerArray

from ..core.arrays import Image
from ..core.results import Result
from ..io.drawing import Overlay, colour_of
from ..io.world_messages import WorldMessageBuilder
from .outputs import MESSAGES, as_data, new_publisher, publish_if_wanted

_BACKGROUND_PERIOD_S = 0.2  # Only the detector's thread can fetch the background, so it does so sparingly.
_JPEG_QUALITY = 80


class Viewer:
    def __init__(self, node: Node, world: WorldMessageBuilder | None) -> None:
        self._raw = new_publisher(node, ImageMessage, "~/overlay", 1)
        self._jpeg = new_publisher(node, CompressedImage, node.resolve_topic_name("~/overlay") + "/compressed", 1)
        self._background = new_publisher(node, ImageMessage, "~/background", 1)
        self._marker = new_publisher(node, ImageMarker, "~/marker", 1)
        self._world = world
        self._markers_3d = new_publisher(node, MarkerArray, "~/objects/markers", 1) if world else None
        self._all = [each for each in (self._raw, self._jpeg, self._background, self._marker, self._markers_3d) if each]
        self._logger = node.get_logger()
        self._overlay = Overlay()
        self._background_at_s = -math.inf
        self._painter = ThreadPoolExecutor(1, "viewer")
        self._job: Future[None] = Future()
        self._job.set_result(None)

    def show(self, header: Header, frame: Image, result: Result, background: Callable[[], Image | None]) -> None:
        """Returns at once."""
        if not any(each.get_subscription_count() for each in self._all):
            self._overlay = Overlay()
            return
        self._overlay.follow(result)
        self._job.cancel()  # if it has not begun
        trails_now = copy.copy(self._overlay)
        self._job = self._painter.submit(self._publish, header, frame, result, trails_now, self._if_due(background))
        self._job.add_done_callback(self._log_failure)

    def finish(self) -> None:
        """Wait for what is being drawn."""
        self._painter.submit(lambda: None).result()

    def _if_due(self, background: Callable[[], Image | None]) -> Image | None:
        now = time.monotonic()
        if now - self._background_at_s < _BACKGROUND_PERIOD_S or not self._background.get_subscription_count():
            return None
        self._background_at_s = now
        return background()

    def _publish(
        self, header: Header, frame: Image, result: Result, overlay: Overlay, background: Image | None
    ) -> None:
        publish_if_wanted(self._marker, _box_lines, header, result)
        if self._world:
            publish_if_wanted(self._markers_3d, self._world.markers, header, result)
        if self._raw.get_subscription_count() or self._jpeg.get_subscription_count():
            picture = overlay.paint(frame, result)
            publish_if_wanted(self._raw, MESSAGES.image, header, picture)
            publish_if_wanted(self._jpeg, _jpeg, header, picture)
        if background is not None:
            self._background.publish(MESSAGES.image(header, background))

    def _log_failure(self, job: Future[None]) -> None:
        if not job.cancelled() and job.exception() is not None:
            self._logger.error(f"cannot draw a frame: {job.exception()!r}", throttle_duration_sec=10)


def _jpeg(header: Header, picture: Image) -> CompressedImage:
    _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=as_data(encoded.ravel()))


def _box_lines(header: Header, result: Result) -> ImageMarker:
    """Sent for a blind frame too, without lines, so that the last boxes leave the screen."""
    marker = ImageMarker(header=header, ns="moving", type=ImageMarker.LINE_LIST, action=ImageMarker.ADD, scale=2.0)
    marker.outline_color = ColorRGBA(g=1.0, a=1.0)
    for found in result.detections:
        left, top, width, height = map(float, found.xywh)
        corners = [Point(x=left + i * width, y=top + j * height) for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]
        marker.points.extend(corners[index] for index in (0, 1, 1, 2, 2, 3, 3, 0))
        blue, green, red = (channel / 255 for channel in colour_of(found.id))
        marker.outline_colors.extend([ColorRGBA(r=red, g=green, b=blue, a=1.0)] * 8)
    return marker
