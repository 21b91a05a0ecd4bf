"""A mask's connected regions, each with its box."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Mask, Table
from ..compiled import kernel
from .runs import Runs, connected_runs


class Blobs(NamedTuple):
    boxes: Table  # left, top, right and bottom; the last two are exclusive
    runs: Runs  # Each one's region is its row in `boxes`, or -1 if its blob was too small.


def find_blobs(mask: Mask, min_area: float) -> Blobs:
    runs = connected_runs(mask)
    boxes = np.empty((len(runs), 4))
    return Blobs(boxes[: _gather(runs, min_area, boxes)], runs)


@kernel
def _gather(runs: Runs, min_area: float, boxes: Table) -> int:
    count = first = 0
    for end in range(1, len(runs) + 1):
        if end == len(runs) or runs[end].region != runs[first].region:
            left, top, right, bottom, area = runs[first].left, runs[first].y, 0, runs[end - 1].y + 1, 0
            for run in runs[first:end]:
                left, right, area = min(left, run.left), max(right, run.right), area + run.right - run.left
            boxes[count, 0], boxes[count, 1], boxes[count, 2], boxes[count, 3] = left, top, right, bottom
            kept = area >= min_area and min(right - left, bottom - top) > 1
            for index in range(first, end):
                runs[index].region = count if kept else -1
            count, first = count + kept, end
    return count
