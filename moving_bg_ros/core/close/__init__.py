"""The close look: small windows of the full-size frames, and the network that finds the objects in them."""
