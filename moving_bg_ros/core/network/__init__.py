"""Small convolutional networks, in 16-bit fixed point. The judge and the close look each have one."""
