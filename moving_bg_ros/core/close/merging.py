"""Windows overlap, and so show an object more than once, or whole in one and in parts in others."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Flags, Shorts, Table
from ..compiled import kernel
from ..compiled.fixed_point import ONE
from .boxes import PART, iou, share_in
from .layers import ANCHORS, STRIDE
from .look import LEAST_LOGIT, Candidate

SAME_IOU = 0.4
WIDER = 1.3  # A window has a vote on an object if its scale is this many times that of the object's own,
SMALLEST_PX = 5.0  # and the object is still this large in it.
UNION_SHARE = 0.2  # Each better box inside a box counts as covering this much more of it, for the gaps between them.
WHOLE_LEAD = 0.4  # logits for each doubling of a box's area, since a wider window has seen more


def with_consensus(candidates: list[Candidate], windows: Table, logits: Shorts) -> list[Candidate]:
    """A close look takes a shadow's head for a thing. A wider one, which shows the walker too, has a vote as well."""
    rows = np.array([(*each.box, each.window.scale, each.mover, each.moving) for each in candidates])
    _average_over_wider(rows, windows, logits)
    voted = zip(candidates, rows[:, 5:].tolist(), strict=True)
    return [each._replace(mover=mover, moving=moving) for each, (mover, moving) in voted if mover > LEAST_LOGIT]


@kernel
def _average_over_wider(rows: Table, windows: Table, logits: Shorts) -> None:
    """Each row is a box, its window's scale, and its two logits."""
    for row in rows:
        x, y, width, height = (row[0] + row[2]) / 2, (row[1] + row[3]) / 2, row[2] - row[0], row[3] - row[1]
        votes, mover, moving = 1.0, row[5], row[6]
        for window, anchors in zip(windows, logits):  # noqa: B905 - numba knows no `strict`.
            step = window[2] * STRIDE
            c, r = (x - window[0]) / step - 0.5, (y - window[1]) / step - 0.5
            resolves = window[2] > WIDER * row[4] and max(width, height) > SMALLEST_PX * window[2]
            if resolves and min(r, c) > 0 and max(r, c) < ANCHORS - 1:
                across, down = max(width / step / 4, 0.75), max(height / step / 4, 0.75)
                top, left = max(math.ceil(r - down), 0), max(math.ceil(c - across), 0)
                middle = anchors[top : int(r + down) + 1, left : int(c + across) + 1]
                votes += 1
                mover += middle[..., 0].max() / ONE
                moving += middle[..., 1].max() / ONE
        row[5], row[6] = mover / votes, moving / votes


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
                covered += share_in(box, boxes[better]) + (iou(box, boxes[better]) > SAME_IOU) + holds * UNION_SHARE
        for other in settled:
            covered += share_in(box, other) * (iou(box, other) < SAME_IOU)
        kept[index] = covered < PART
    return kept
