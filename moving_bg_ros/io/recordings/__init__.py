"""Bags, videos and folders of images, as frames with stamps."""
