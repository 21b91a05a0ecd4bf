"""What the scene looks like without its movers."""
