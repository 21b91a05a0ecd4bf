"""Where each part of the picture came from, and how much of that the camera explains."""
