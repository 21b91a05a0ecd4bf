"""The ROS 2 nodes: the only part of the package that imports rclpy.

A frame goes from `camera_input` through the `backlog` to the `frame_loop`, and from there to `outputs` and `viewer`.
"""

from .heap import share_one_heap

share_one_heap()  # Here, since importing rclpy starts two threads.
