"""How the camera moved: corners, KLT, the homography and egomotion."""
