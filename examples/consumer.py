#!/usr/bin/env python3
"""Pairs each mask with its detections and tracks, and logs a line for each object.

Run it beside the detector: python3 examples/consumer.py
"""

import contextlib

import numpy as np
import rclpy
from cv_bridge import CvBridge
from message_filters import Subscriber, TimeSynchronizer
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2, PointField
from vision_msgs.msg import Detection2DArray


class Consumer(Node):
    def __init__(self):
        super().__init__("consumer")
        self.bridge = CvBridge()
        topics = {"moving_bg/mask": Image, "moving_bg/detections": Detection2DArray, "moving_bg/tracks": PointCloud2}
        # All three carry their frame's stamp, so an exact match pairs them.
        self.frames = TimeSynchronizer([Subscriber(self, kind, topic) for topic, kind in topics.items()], 10)
        self.frames.registerCallback(self.on_frame)

    def on_frame(self, mask_message, detections, tracks):
        mask = self.bridge.imgmsg_to_cv2(mask_message, "mono8")
        kinds = {PointField.UINT32: "<u4", PointField.FLOAT32: "<f4", PointField.FLOAT64: "<f8"}
        columns = [(field.name, kinds[field.datatype]) for field in tracks.fields]
        for detection, track in zip(detections.detections, np.frombuffer(tracks.data, columns), strict=True):
            box = detection.bbox
            left, top = int(box.center.position.x - box.size_x / 2), int(box.center.position.y - box.size_y / 2)
            pixels = np.count_nonzero(mask[top : top + int(box.size_y), left : left + int(box.size_x)])
            speed = np.hypot(track["velocity_u"], track["velocity_v"])
            self.get_logger().info(f"object {detection.id}: {pixels} pixels, moving {speed:.0f} pixels a second")


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Consumer())
