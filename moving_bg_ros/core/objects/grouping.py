"""Groups the judge's pixels into objects.

Neighbouring cells that expect the same box form a piece. Pieces then join if they expect one box between them, or if
they meet along a broad seam with no break in it.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from ...arrays import Integers, Mask
from ..compiled import inline, kernel
from ..compiled.fixed_point import ONE
from ..compiled.numerics import sort_order
from ..flow.cells import CELL
from ..judge.layers import BOX as EXPECTED_BOX
from ..judge.network import Outputs
from .boxes import BOX, Boxed, area, copy_box, overlap
from .runs import RUN, Runs, root_of, sort_by_region

SAME_IOU = 0.5  # between a cell's box and its piece's
# A piece joins another if their seam is this long, relative to the smaller one's side,
SEAM_TO_JOIN = 0.3
INSIDE_TO_JOIN = 0.75  # or if this share of its box lies in the larger one's. A part of each adds up.
SURE_SEAM = 32  # levels of belief above a half, from which a pixel counts in full: gaps between neighbours are doubtful

# A cell, or a piece. Boxes are in cells.
_PART = np.dtype(
    [*BOX, ("pixels", float), ("off_centre", np.uint16), ("row", int), ("column", int), ("piece", int)], align=True
)
_Parts = np.ndarray
_NOBODY = -1
# By the network's output: cells to a side of the box, plus a half, since the boxes of specks would hardly overlap.
_REACHES = np.sinh(np.arange(7 * ONE, dtype=np.float32) / ONE) + 0.5


def group_pixels(mask: Mask, belief: Mask, verdicts: Outputs) -> Runs:
    """The mask's runs, cut where objects meet, and sorted by object."""
    cells = np.empty(verdicts.shape[0] * verdicts.shape[1], _PART)
    runs = np.empty(min(cv2.countNonZero(mask), len(cells) * CELL * CELL // 2), RUN)
    return runs[: _group(mask, belief, verdicts, cells, runs)]


@kernel
def _group(mask: Mask, belief: Mask, verdicts: Outputs, room: _Parts, runs: Runs) -> int:
    numbers = np.empty((verdicts.shape[0] + 1, verdicts.shape[1] + 1), np.int64)
    numbers[:] = _NOBODY
    cells = room[: _collect(mask, verdicts, room, numbers)]
    pieces, keys, order = cells.copy(), np.empty(len(cells), np.int64), np.empty(len(cells), np.int64)
    for index, cell in enumerate(cells):
        keys[index] = cell.off_centre
    sort_order(keys, order)
    count = _grow_pieces(cells, order, numbers, pieces)
    for index in range(count):
        keys[index] = pieces[index].pixels
    sort_order(keys[:count], order[:count])
    _join_pieces(cells, pieces[:count], order[:count], belief, numbers)
    count = _cut_runs(mask, cells, numbers, runs)
    sort_by_region(runs[:count])
    return count


@inline
def _collect(mask: Mask, verdicts: Outputs, cells: _Parts, numbers: Integers) -> int:
    """Lists the cells that have a set pixel, and notes each one's number."""
    count, sums = 0, np.empty(verdicts.shape[1] * CELL, np.uint8)
    for row in range(len(verdicts)):
        for index in range(len(sums)):
            sums[index] = 0
        for line in mask[row * CELL : (row + 1) * CELL]:
            for index in range(len(line)):
                sums[index] += line[index] & 1
        for column in range(verdicts.shape[1]):
            pixels = sums[column * CELL] + sums[column * CELL + 1] + sums[column * CELL + 2] + sums[column * CELL + 3]
            if pixels:
                left, top = _reach(verdicts, row, column, 0), _reach(verdicts, row, column, 1)
                right, bottom = _reach(verdicts, row, column, 2), _reach(verdicts, row, column, 3)
                cell, x, y = cells[count], column + 0.5, row + 0.5
                cell.left, cell.top, cell.right, cell.bottom = x - left, y - top, x + right, y + bottom
                centred = pixels * min(left, right) * min(top, bottom) / area(cell)  # up to 4
                cell.off_centre = 16000 * (4 - centred)
                cell.pixels, cell.row, cell.column, cell.piece = pixels, row, column, _NOBODY
                numbers[row, column], count = count, count + 1
    return count


@inline
def _reach(verdicts: Outputs, row: int, column: int, side: int) -> float:
    return _REACHES[np.uint64(min(max(verdicts[row, column, EXPECTED_BOX + side], 0), len(_REACHES) - 1))]


@inline
def _absorb(whole: Boxed, part: Boxed) -> None:
    """Its box becomes the mean of both."""
    whole.pixels += part.pixels
    share = part.pixels / whole.pixels
    whole.left += share * (part.left - whole.left)
    whole.top += share * (part.top - whole.top)
    whole.right += share * (part.right - whole.right)
    whole.bottom += share * (part.bottom - whole.bottom)


@inline
def _iou(one: Boxed, other: Boxed) -> float:
    shared = overlap(one, other, 0.0, 0.0)
    return shared / (area(one) + area(other) - shared)


@inline
def _grow_pieces(cells: _Parts, order: Integers, numbers: Integers, pieces: _Parts) -> int:
    """Floods outward from the cells in `order`."""
    count, queue = 0, np.empty(len(cells), np.int64)
    for seed in order:
        if cells[seed].piece != _NOBODY:
            continue
        piece, queue[0], cells[seed].piece, done, queued = pieces[count], seed, count, 0, 1
        copy_box(piece, cells[seed])
        piece.pixels = 0
        while done < queued:
            cell, done = cells[queue[done]], done + 1
            _absorb(piece, cell)
            for down, right in (0, 1), (1, 0), (0, -1), (-1, 0):
                number = numbers[cell.row + down, cell.column + right]  # -1 wraps to the spare row or column.
                if number != _NOBODY and cells[number].piece == _NOBODY and _iou(cells[number], piece) > SAME_IOU:
                    cells[number].piece, queue[queued], queued = count, number, queued + 1
        count += 1
    return count


@inline
def _contact(belief: Mask, cell: Boxed, down: int, right: int) -> float:
    """How many sure pixels meet across a cell's lower or right edge."""
    total = 0.0
    for step in range(CELL):
        y, x = cell.row * CELL + (CELL - 1 if down else step), cell.column * CELL + (CELL - 1 if right else step)
        if y + down < len(belief) and x + right < belief.shape[1]:
            total += min(max((min(belief[y, x], belief[y + down, x + right]) - 127.5) / SURE_SEAM, 0.0), 1.0)
    return total


@inline
def _join_pieces(cells: _Parts, pieces: _Parts, order: Integers, belief: Mask, numbers: Integers) -> None:
    """Each piece, in `order`, joins the one that it fits best. `numbers` then holds each cell's object."""
    count = len(pieces)
    seams, owners = np.zeros((count, count), np.float32), np.empty(count, np.int64)
    for cell in cells:
        for down, right in (0, 1), (1, 0):
            number = numbers[cell.row + down, cell.column + right]
            if number != _NOBODY and cells[number].piece != cell.piece:
                seam = _contact(belief, cell, down, right) * _iou(cell, cells[number])
                seams[cell.piece, cells[number].piece] += seam
                seams[cells[number].piece, cell.piece] += seam
    for index in range(count):
        owners[index] = index
    for index in order:
        part, best = pieces[index], 1.0
        for other, whole in enumerate(pieces):
            near = seams[index, other] > 0 or (whole.left < part.right and part.left < whole.right)
            if near and owners[other] == other and other != index:
                fit = seams[index, other] / math.sqrt(min(part.pixels, whole.pixels)) / SEAM_TO_JOIN
                fit += overlap(part, whole, 0.0, 0.0) / area(part) / INSIDE_TO_JOIN * (whole.pixels > part.pixels)
                if fit > best:
                    best, owners[index] = fit, other
        if owners[index] != index:
            _absorb(pieces[owners[index]], part)
            for other in range(count):
                seams[owners[index], other] += seams[index, other]
                seams[other, owners[index]] += seams[other, index]
    for cell in cells:
        numbers[cell.row, cell.column] = root_of(owners, cell.piece)


@inline
def _cut_runs(mask: Mask, cells: _Parts, objects: Integers, runs: Runs) -> int:
    count = first = 0
    for end in range(1, len(cells) + 1):
        row = cells[first].row
        if end < len(cells) and cells[end].row == row:
            continue
        for y in range(row * CELL, min((row + 1) * CELL, len(mask))):
            line, right, region = mask[y], -1, _NOBODY
            for index in range(first, end):
                column = cells[index].column
                number = objects[row, column]
                for x in range(column * CELL, min((column + 1) * CELL, len(line))):
                    if line[np.uint64(x)]:
                        if x != right or number != region:
                            runs[count].y, runs[count].left, runs[count].region = y, x, number
                            count += 1
                        runs[np.uint64(count - 1)].right = right = x + 1
                        region = number
        first = end
    return count
