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
    rows, columns = best_pairs(-iou, 0.0)
    partners, overlaps = np.full(len(iou), -1), np.zeros(len(iou))
    partners[rows], overlaps[rows] = columns, iou[rows, columns]
    return partners.tolist(), overlaps


def best_pairs(costs: NDArray[np.float64], limit: float) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows and columns, one to one, cheapest first. Each pair costs less than `limit`."""
    rows, columns = np.nonzero(costs < limit)
    order = np.argsort(costs[rows, columns], kind="stable")
    column_of: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in column_of and column not in taken:
            column_of[row] = column
            taken.add(column)
    return np.array(list(column_of), np.intp), np.array(list(column_of.values()), np.intp)
