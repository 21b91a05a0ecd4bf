"""The stages that a frame passes through, free of ROS and of files."""
