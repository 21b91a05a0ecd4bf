"""Windows overlap, and so show an object more than once, or whole in one and in parts in others."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Flags, Table
from ..compiled import kernel
from .boxes import PART, iou, share_in
from .look import Candidate

SAME_IOU = 0.4
HOLDS = 0.2
WHOLE_LEAD = 1.0  # logits for each doubling of a box's area, since a wider window has seen more


def merged(candidates: list[Candidate], settled: Table) -> list[Candidate]:
    """One for each object, but none for a part of a `settled` box."""
    ranked = sorted(candidates, key=_rank, reverse=True)
    boxes = np.array([each.box for each in ranked]).reshape(-1, 4)
    return [each for each, is_kept in zip(ranked, _distinct(boxes, settled).tolist(), strict=True) if is_kept]


def _rank(candidate: Candidate) -> float:
    left, top, right, bottom = candidate.box
    return candidate.mover + WHOLE_LEAD * math.log2((right - left) * (bottom - top)) * (candidate.mover > 0)


@kernel
def _distinct(boxes: Table, settled: Table) -> Flags:
    """The best come first. A box is dropped if it is one of those before it, a part of one, or the union of some."""
    kept = np.ones(len(boxes), np.bool_)
    for index, box in enumerate(boxes):
        covered = 0.0
        for better in range(index):
            if kept[better]:
                holds = share_in(boxes[better], box) > PART
                covered += share_in(box, boxes[better]) + (iou(box, boxes[better]) > SAME_IOU) + holds * HOLDS
        for other in settled:
            covered += share_in(box, other) * (iou(box, other) < SAME_IOU)
        kept[index] = covered < PART
    return kept
