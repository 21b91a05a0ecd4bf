"""How per-pixel loops become machine code, and how they share the cores."""

from .decorators import inline, kernel
from .workers import Workers

__all__ = ["Workers", "inline", "kernel"]
