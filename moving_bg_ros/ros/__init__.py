"""The ROS 2 nodes: the only part of the package that imports rclpy.

A frame goes from `camera_input` through the `backlog` to the `frame_loop`, and from there to `outputs` and `viewer`.
"""
