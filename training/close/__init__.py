"""Training of the network that looks closely."""
