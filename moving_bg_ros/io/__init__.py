"""Images, videos, bags and result files, without ROS."""
