"""ROS 1 and ROS 2 bags. Reading and writing them needs no ROS; listing a ROS 2 bag's topics needs nothing from pip."""
