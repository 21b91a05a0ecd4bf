"""Windows overlap, and so show an object more than once, or whole in one and in parts in others."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Flags, Table
from ..compiled import inline, kernel
from .look import Candidate, iou

SAME_IOU = 0.4
COVERED = 0.7  # of a box, by others: it is a part of one, or the union of several
WHOLE_LEAD = 2.0  # logits by which a part may be surer than the whole, and still give way to it


def merged(candidates: list[Candidate], settled: Table) -> list[Candidate]:
    """One for each object, but none for a part of a `settled` box."""
    ranked = sorted(candidates, key=lambda each: math.log(each.box_error) + 2 * math.log1p(math.exp(-each.mover)))
    rows = np.array([(*each.box, each.mover, *each.window) for each in ranked]).reshape(-1, 8)
    return [each for each, is_kept in zip(ranked, _kept(rows, settled).tolist(), strict=True) if is_kept]


@inline
def _share_in(box: Table, other: Table) -> float:
    width, height = min(box[2], other[2]) - max(box[0], other[0]), min(box[3], other[3]) - max(box[1], other[1])
    return max(width, 0.0) * max(height, 0.0) / ((box[2] - box[0]) * (box[3] - box[1]))


@kernel
def _kept(rows: Table, settled: Table) -> Flags:
    """The best come first. Each row is a box, its logit, and its window."""
    distinct = np.ones(len(rows), np.bool_)
    for index, row in enumerate(rows):
        covered = 0.0
        for better in range(index):
            if distinct[better]:
                covered += _share_in(row, rows[better]) + (iou(row, rows[better]) > SAME_IOU)
        for box in settled:
            covered += _share_in(row, box) * (iou(row, box) < SAME_IOU)
        distinct[index] = covered < COVERED
    kept = distinct.copy()
    for index, part in enumerate(rows):
        for other, whole in enumerate(rows):
            if distinct[other] and other != index and whole[4] > max(min(part[4], 2 * WHOLE_LEAD) - WHOLE_LEAD, 0):
                kept[index] &= _share_in(part, whole) < COVERED or _share_in(whole, part) > _share_in(part, whole)
    return kept
