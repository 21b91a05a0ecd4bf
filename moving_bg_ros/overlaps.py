"""How boxes overlap, and which go together. Boxes are N x 4: left, top, width, height."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Boxes = NDArray[np.float64]


def as_boxes(boxes: ArrayLike) -> Boxes:
    return np.asarray(boxes, np.float64).reshape(-1, 4)


def box_iou(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union of every pair: a row for each box of `first`."""
    rows, columns = as_boxes(first)[:, None], as_boxes(second)[None]
    low = np.maximum(rows[..., :2], columns[..., :2])
    high = np.minimum(rows[..., :2] + rows[..., 2:], columns[..., :2] + columns[..., 2:])
    shared = np.clip(high - low, 0, None).prod(axis=2)
    union = rows[..., 2:].prod(axis=2) + columns[..., 2:].prod(axis=2) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def pair_boxes(first: ArrayLike, second: ArrayLike) -> tuple[list[int], NDArray[np.float64]]:
    """One to one, best overlap first. For each box of `first`: its partner's row and their IoU, or -1 and 0."""
    iou = box_iou(first, second)
    partners, overlaps, taken = [-1] * len(iou), np.zeros(len(iou)), set()
    rows, columns = np.nonzero(iou)
    for pair in np.argsort(-iou[rows, columns], kind="stable"):
        row, column = rows[pair], columns[pair]
        if not overlaps[row] and column not in taken:
            partners[row], overlaps[row] = int(column), iou[row, column]
            taken.add(column)
    return partners, overlaps
