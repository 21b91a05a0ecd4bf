"""How two boxes overlap, in kernels."""

from __future__ import annotations

import numpy as np

from ..arrays import Integers, Table
from ..compiled import inline, kernel

Box = tuple[float, float, float, float]  # left, top, right and bottom
PART = 0.7  # A box with this share in another is a part of that.


@inline
def iou(one: Box | Table, other: Table) -> float:
    """With a pixel more each way, or the boxes of small objects would hardly overlap."""
    shared = _shared(one, other, 1.0)
    return shared / max(_shared(one, one, 1.0) + _shared(other, other, 1.0) - shared, 1.0)


@kernel
def best_overlaps(boxes: Table, others: Table, least_iou: float) -> Integers:
    """For each box, the row of the other that it overlaps most, or -1."""
    rows = np.full(len(boxes), -1)
    for index, box in enumerate(boxes):
        best = least_iou
        for row, other in enumerate(others):
            if iou(box, other) > best:
                best, rows[index] = iou(box, other), row
    return rows


@inline
def share_in(box: Box | Table, other: Table) -> float:
    return _shared(box, other, 0.0) / _shared(box, box, 0.0)


@inline
def _shared(one: Box | Table, other: Box | Table, more: float) -> float:
    width, height = min(one[2], other[2]) - max(one[0], other[0]), min(one[3], other[3]) - max(one[1], other[1])
    return max(width + more, 0.0) * max(height + more, 0.0)
