"""Connected regions of a mask, as horizontal runs of pixels, so that later work touches only what is set."""

from __future__ import annotations

import numpy as np

from ..arrays import Integers, Mask
from ..compiled import inline, kernel
from ..compiled.numerics import sort_order

RUN = np.dtype([("y", np.int32), ("left", np.int32), ("right", np.int32), ("region", np.int32)])  # right is exclusive
Runs = np.ndarray


def connected_runs(mask: Mask) -> Runs:
    """The runs of the mask's regions, with their holes filled, sorted by region."""
    starts = np.ones(mask.shape, np.bool_)
    np.not_equal(mask[:, 1:], mask[:, :-1], out=starts[:, 1:])
    offsets = np.flatnonzero(starts)
    runs = np.empty(len(offsets), RUN)
    return runs[: _label(mask, offsets, runs)]


@inline
def sort_by_region(runs: Runs) -> None:
    unsorted, regions, order = runs.copy(), np.empty(len(runs), np.int64), np.empty(len(runs), np.int64)
    for index, run in enumerate(runs):
        regions[index] = run.region
    sort_order(regions, order)
    for index in range(len(runs)):
        runs[index] = unsorted[order[index]]


@inline
def root_of(parents: Integers, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@inline
def _join(parents: Integers, one: int, other: int) -> None:
    one, other = root_of(parents, one), root_of(parents, other)
    parents[min(one, other)] = max(one, other)


@kernel
def _label(mask: Mask, offsets: Integers, runs: Runs) -> int:
    """Returns how many lie in regions. Clear runs that do not reach the frame's edge are holes, and so they do."""
    height, width = mask.shape
    outside = len(runs)
    parents = np.empty(outside + 1, np.int64)
    for index in range(outside + 1):
        parents[index] = index
    y = above = 0
    for index, run in enumerate(runs):
        y += offsets[index] >= (y + 1) * width
        end = offsets[index + 1] if index + 1 < len(runs) else mask.size
        run.y, run.left, run.right = y, offsets[index] - y * width, end - y * width
        is_set = mask[y, run.left]
        while offsets[above] < end - width:  # the runs of the row above that begin before this one ends
            if mask[y - 1, runs[above].left] == is_set:
                _join(parents, above, index)
            elif is_set:  # Set runs that only meet at a corner are connected too.
                if 0 < run.left == runs[above].left:
                    _join(parents, above - 1, index)
                if width > run.right == runs[above].right:
                    _join(parents, above + 1, index)
            if runs[above].right > run.right:
                break
            above += 1
        if not is_set and (run.left == 0 or run.right == width or y == 0 or y == height - 1):
            _join(parents, index, outside)
    for index, run in enumerate(runs):
        if not mask[run.y, run.left] and root_of(parents, index) != outside:
            _join(parents, index, index - 1)
    count = 0
    for index, run in enumerate(runs):
        run.region = root_of(parents, index)
        runs[count], count = run, count + (run.region != outside)
    sort_by_region(runs[:count])
    return count


@kernel
def paint(runs: Runs, factor: float, mask: Mask) -> None:
    """Set the regions, in a mask `factor` times as large. Odd last pixels go with the edge."""
    height, width = mask.shape
    for run in runs:
        if run.region >= 0:
            left, right = int(run.left * factor + 0.5), int(run.right * factor + 0.5)
            top, bottom = int(run.y * factor + 0.5), int((run.y + 1) * factor + 0.5)
            for y in range(np.uint64(top), np.uint64(bottom if (run.y + 2) * factor <= height + 1e-6 else height)):
                for x in range(
                    np.uint64(left), np.uint64(right if (run.right + 1) * factor <= width + 1e-6 else width)
                ):
                    mask[y, x] = 255
