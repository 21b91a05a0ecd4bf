"""Depth images, for the cameras that have them."""
