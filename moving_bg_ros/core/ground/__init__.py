"""Boxes on level ground: where they stand, and what a robot must keep off."""
