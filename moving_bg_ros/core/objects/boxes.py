"""Boxes as fields of records, which kernels read by name."""

from __future__ import annotations

from typing import Any

from ..compiled import inline

BOX = [("left", float), ("top", float), ("right", float), ("bottom", float)]  # right and bottom are exclusive
Boxed = Any  # one row of a structured array that has these fields


@inline
def area(box: Boxed) -> float:
    return (box.right - box.left) * (box.bottom - box.top)


@inline
def overlap(one: Boxed, other: Boxed, dx: float, dy: float) -> float:
    """The area that they share, with `other` moved by (dx, dy)."""
    width = min(one.right, other.right + dx) - max(one.left, other.left + dx)
    return max(width, 0.0) * max(min(one.bottom, other.bottom + dy) - max(one.top, other.top + dy), 0.0)


@inline
def offset(one: Boxed, other: Boxed) -> tuple[float, float]:
    """From the middle of `one` to that of `other`."""
    return (other.left + other.right - one.left - one.right) / 2, (other.top + other.bottom - one.top - one.bottom) / 2


@inline
def move(box: Boxed, dx: float, dy: float) -> None:
    box.left, box.top, box.right, box.bottom = box.left + dx, box.top + dy, box.right + dx, box.bottom + dy


@inline
def copy_box(box: Boxed, source: Boxed) -> None:
    box.left, box.top, box.right, box.bottom = source.left, source.top, source.right, source.bottom


@inline
def cover(box: Boxed, part: Boxed) -> None:
    """Move `box` no further than it must, to lie over `part`."""
    dx = min(part.left - box.left, 0.0) + max(part.right - box.right, 0.0)
    move(box, dx, min(part.top - box.top, 0.0) + max(part.bottom - box.bottom, 0.0))


@inline
def push_inside(box: Boxed, bounds: Boxed) -> None:
    """Move `box` into `bounds`, and cut off what still sticks out."""
    dx = max(bounds.left - box.left, 0.0) + min(bounds.right - box.right, 0.0)
    move(box, dx, max(bounds.top - box.top, 0.0) + min(bounds.bottom - box.bottom, 0.0))
    box.left, box.top = max(box.left, bounds.left), max(box.top, bounds.top)
    box.right, box.bottom = min(box.right, bounds.right), min(box.bottom, bounds.bottom)
