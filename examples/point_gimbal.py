#!/usr/bin/env python3
"""Turns a gimbal so that one track stays in the middle of the picture. It needs a calibration, but no pose.

Run it beside the detector: python3 examples/point_gimbal.py --ros-args -p track:=7
Without a `track`, it follows the oldest one for as long as that lasts. The parameter can be changed at any time.

It publishes rates in rad/s on gimbal/rates, as REP 103 has them: angular.z pans left, and angular.y tilts down.
"""

import contextlib
import time

import numpy as np
import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2, PointField

GAIN = 2.0  # rad/s for each radian of error; lower it if the gimbal swings
FASTEST_RAD_S = 0.5  # A faster turn blurs the picture.
SILENCE_S = 0.3  # A blind detector publishes nothing, and the gimbal must not turn on.
KINDS = {PointField.UINT32: "<u4", PointField.FLOAT32: "<f4", PointField.FLOAT64: "<f8"}


class Pointer(Node):
    def __init__(self):
        super().__init__("point_gimbal")
        self.declare_parameter("track", 0)
        self.followed, self.heard_s = None, time.monotonic()
        self.rates = self.create_publisher(TwistStamped, "gimbal/rates", 1)
        self.create_subscription(PointCloud2, "moving_bg/tracks", self.on_tracks, 1)
        self.create_timer(0.1, self.stop_if_blind)

    def on_tracks(self, cloud):
        self.heard_s = time.monotonic()
        tracks = np.frombuffer(cloud.data, [(field.name, KINDS[field.datatype]) for field in cloud.fields])
        if len(tracks) and self.followed not in tracks["id"]:
            self.followed = tracks["id"][tracks["age_s"].argmax()]
        wanted = self.get_parameter("track").value or self.followed
        for track in tracks[(tracks["id"] == wanted) & np.isfinite(tracks["bearing_z"])]:
            right, down, ahead = (track[f"bearing_{axis}"] for axis in "xyz")
            self.turn(-GAIN * np.arctan2(right, ahead), GAIN * np.arctan2(down, np.hypot(right, ahead)))
            return
        self.turn(0.0, 0.0)

    def stop_if_blind(self):
        if time.monotonic() - self.heard_s > SILENCE_S:
            self.turn(0.0, 0.0)

    def turn(self, left_rad_s, down_rad_s):
        message = TwistStamped()
        message.header.stamp = self.get_clock().now().to_msg()
        rates = np.clip([left_rad_s, down_rad_s], -FASTEST_RAD_S, FASTEST_RAD_S)
        message.twist.angular.z, message.twist.angular.y = rates.tolist()
        self.rates.publish(message)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Pointer())
