"""Seeded 3D worlds, filmed through real optics, with exact labels. It needs no GPU and no OpenGL.

Worlds are in metres, with z up. A thing's own frame has x ahead and y to the left.
"""
