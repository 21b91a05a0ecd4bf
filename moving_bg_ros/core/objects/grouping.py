"""Groups the judge's pixels into objects: those that expect the same box belong together."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Floats, Integers, Mask
from ..compiled import inline, kernel
from ..flow.cells import CELL
from ..judge.layers import BOX as EXPECTED_BOX
from .boxes import BOX, Record, area, copy_box, overlap
from .runs import RUN, Runs, root_of

SAME_IOU = 0.3  # Cells whose boxes overlap this much form a group.
# A group is part of another if the share of its box inside that one's, plus the mean IoU of the cells that face each
# other along their seam, exceeds this.
JOIN_ABOVE = 0.6
SEAMW = 1.0

_VOTE = np.dtype([*BOX, ("weight", float), ("row", np.int64), ("column", np.int64), ("group", np.int64)])


def group_pixels(mask: Mask, cells: Floats) -> Runs:
    """The mask's runs, cut where objects meet, and sorted by object."""
    votes = np.empty(cells.shape[0] * cells.shape[1], _VOTE)
    votes = votes[: _collect(mask, cells, votes)]
    votes = votes.take(np.argsort(-votes["weight"], kind="stable"))
    groups, by_cell = np.zeros(len(votes), _VOTE), np.full((cells.shape[0] + 1, cells.shape[1] + 1), -1)
    _merge(votes, groups[: _cluster(votes, groups, by_cell)], by_cell)
    runs = np.empty(len(votes) * CELL * CELL // 2, RUN)
    runs = runs[: _cut_runs(mask, by_cell, runs)]
    return runs.take(np.argsort(runs["region"], kind="stable"))


@kernel
def _collect(mask: Mask, cells: Floats, votes: np.ndarray) -> int:
    """A vote for each cell with a set pixel. It weighs most if the cell is full, and in the middle of its box."""
    count, sums = 0, np.empty(cells.shape[1] * CELL, np.uint8)
    for row in range(len(cells)):
        for index in range(len(sums)):
            sums[index] = 0
        for line in mask[row * CELL : (row + 1) * CELL]:
            for index in range(len(line)):
                sums[index] += line[index] & 1
        for column in range(cells.shape[1]):
            pixels = sums[column * CELL] + sums[column * CELL + 1] + sums[column * CELL + 2] + sums[column * CELL + 3]
            if pixels:
                vote, x, y = votes[count], column + 0.5, row + 0.5
                left, top = math.sinh(cells[row, column, EXPECTED_BOX]), math.sinh(cells[row, column, EXPECTED_BOX + 1])
                right = max(math.sinh(cells[row, column, EXPECTED_BOX + 2]), 1 / CELL - left)
                bottom = max(math.sinh(cells[row, column, EXPECTED_BOX + 3]), 1 / CELL - top)
                # Half a cell more all round, since the boxes of specks would hardly overlap.
                vote.left, vote.top, vote.right, vote.bottom = (
                    x - left - 0.5,
                    y - top - 0.5,
                    x + right + 0.5,
                    y + bottom + 0.5,
                )
                centred = max(min(left, right) + 0.5, 0.1) * max(min(top, bottom) + 0.5, 0.1) / area(vote)
                vote.weight, vote.row, vote.column = pixels * centred, row, column
                count += 1
    return count


@inline
def _absorb(group: Record, other: Record) -> None:
    """Make the group's box the weighted mean of both."""
    group.weight += other.weight
    share = other.weight / group.weight
    group.left, group.right = (
        group.left + share * (other.left - group.left),
        group.right + share * (other.right - group.right),
    )
    group.top, group.bottom = (
        group.top + share * (other.top - group.top),
        group.bottom + share * (other.bottom - group.bottom),
    )


@inline
def _iou(one: Record, other: Record) -> float:
    shared = overlap(one, other, 0.0, 0.0)
    return shared / (area(one) + area(other) - shared)


@kernel
def _cluster(votes: np.ndarray, groups: np.ndarray, voters: Integers) -> int:
    """`votes` are sorted, the weightiest first. `voters` gets each cell's vote, and the groups are counted."""
    count = 0
    for number, vote in enumerate(votes):
        best, vote.group, voters[vote.row, vote.column] = SAME_IOU, count, number
        for index in range(count):
            if _iou(vote, groups[index]) > best:
                best, vote.group = _iou(vote, groups[index]), index
        if vote.group == count:
            copy_box(groups[count], vote)
            count += 1
        _absorb(groups[vote.group], vote)
    return count


@kernel
def _merge(votes: np.ndarray, groups: np.ndarray, voters: Integers) -> None:
    """Each group, the least sure first, joins the weightier one that it fits best. Cells then hold their object."""
    count = len(groups)
    seams, owners = np.zeros((count, count, 2), np.float32), np.empty(count, np.int64)  # agreement, and length
    for vote in votes:
        for neighbour in voters[vote.row + 1, vote.column], voters[vote.row, vote.column + 1]:
            if neighbour >= 0:
                other = votes[neighbour]
                for one, another in (vote.group, other.group), (other.group, vote.group):
                    seams[one, another, 0] += _iou(vote, other)
                    seams[one, another, 1] += 1
    for index in range(count):
        owners[index] = index
    for index in range(count - 1, -1, -1):
        part, best = groups[index], JOIN_ABOVE
        for other, whole in enumerate(groups):
            if owners[other] == other and whole.weight > part.weight:
                fit = SEAMW * seams[index, other, 0] / (seams[index, other, 1] + 1) + overlap(
                    part, whole, 0.0, 0.0
                ) / area(part)
                if fit > best:
                    best, owners[index] = fit, other
        if owners[index] != index:
            _absorb(groups[owners[index]], part)
            for other in range(count):
                for term in range(2):
                    seams[owners[index], other, term] += seams[index, other, term]
                    seams[other, owners[index], term] += seams[other, index, term]
    for vote in votes:
        voters[vote.row, vote.column] = root_of(owners, vote.group)


@kernel
def _cut_runs(mask: Mask, groups: Integers, runs: Runs) -> int:
    count = 0
    for y in range(len(mask)):
        for column, group in enumerate(groups[y // CELL]):
            for x in range(column * CELL, min((column + 1) * CELL, mask.shape[1]) if group >= 0 else 0):
                if mask[y, x]:
                    last = runs[max(count - 1, 0)]
                    if not (count and last.y == y and last.right == x and last.region == group):
                        runs[count].y, runs[count].left, runs[count].region = y, x, group
                        count += 1
                    runs[count - 1].right = x + 1
    return count
