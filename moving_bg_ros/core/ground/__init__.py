"""Boxes in the world: where they stand, and what a robot must keep off."""
