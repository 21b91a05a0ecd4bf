"""From sensor_msgs images, raw or compressed, to the detector's frames. Nothing here needs ROS."""

from .decoder import ImageDecoder

__all__ = ["ImageDecoder"]
