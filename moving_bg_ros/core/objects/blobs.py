"""From a mask to blobs: connected regions with a box, and with what is known of their motion."""

from __future__ import annotations

import cv2
import numpy as np

from ...arrays import Floats, Mask
from ..compiled import inline, kernel
from ..compiled.patch import MARGIN
from ..flow.cells import CELL, ENCLOSED, GAIN, GROUND_X, GROUND_Y, MOVING, PROOF, SHIFT_X, SHIFT_Y
from .belief import BELIEF, MOVES
from .boxes import BOX, Record
from .runs import Runs, connected_runs

# A blob moves if its pixels' proven votes for that reach:
LEAST_MEAN_VOTE = 0.12
SURE_BY_VOTE = 0.33  # and surely so at this much more
LEAST_VOTES = 2.2  # in sum
DEEP_MORE_VOTES = 3.0  # in a 3D scene, where the gap beside a pole gets a few
LEAST_COVERED = 0.6  # A plain body has few votes: it will do that this share of it lies in moving cells.
LEAST_BELIEF = 0.19
CLEAR_MATCH = 100.0  # the GAIN at which a cell has its full say in the blob's shift

BLOB = np.dtype(
    [
        *BOX,
        ("area", float),
        ("own_x", float),  # how far it has moved over the ground since the previous frame; NaN if not measured
        ("own_y", float),
        ("support", float),  # up to 1 if it surely moves; below 0 if it seems not to
        ("first_run", np.int64),
        ("end_run", np.int64),
    ]
)
Blobs = np.ndarray


def find_blobs(mask: Mask, min_area: float) -> tuple[Blobs, Runs]:
    """Each run's region is the index of its blob, or -1 if that was too small."""
    runs = connected_runs(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, None))
    blobs = np.empty(len(runs), BLOB)
    return blobs[: _gather(runs, min_area, blobs)], runs


@inline
def outline(blob: Record, runs: Runs) -> None:
    blob.left, blob.top, blob.right, blob.bottom, blob.area = np.inf, np.inf, 0, 0, 0
    for index in range(blob.first_run, blob.end_run):
        run = runs[index]
        if run.left < run.right:
            blob.left, blob.right = min(blob.left, run.left), max(blob.right, run.right)
            blob.top, blob.bottom = min(blob.top, run.y), run.y + 1
            blob.area += run.right - run.left


@kernel
def _gather(runs: Runs, min_area: float, blobs: Blobs) -> int:
    count = first = 0
    for end in range(1, len(runs) + 1):
        if end == len(runs) or runs[end].region != runs[first].region:
            blob = blobs[count]
            blob.first_run, blob.end_run, blob.own_x, blob.own_y, blob.support = first, end, np.nan, np.nan, 1
            outline(blob, runs)
            kept = blob.area >= min_area and min(blob.right - blob.left, blob.bottom - blob.top) > 1
            for index in range(first, end):
                runs[index].region = count if kept else -1
            count, first = count + kept, end
    return count


@kernel
def measure_motion(blobs: Blobs, runs: Runs, belief: Floats, cells: Floats, strictness: float, depth: float) -> None:
    least_votes = LEAST_VOTES + DEEP_MORE_VOTES * depth
    for blob in blobs:
        proven = covered = weight = own_x = own_y = believed = 0.0
        for run in runs[blob.first_run : blob.end_run]:
            y, r = np.uint64(MARGIN + run.y), np.uint64(MARGIN + run.y // CELL)
            for column in range(run.left, run.right):
                x, c = np.uint64(MARGIN + column), np.uint64(MARGIN + column // CELL)
                proven += belief[MOVES, y, x] * cells[PROOF, r, c] / strictness
                covered += max(cells[MOVING, r, c] * cells[PROOF, r, c], cells[ENCLOSED, r, c])
                believed += belief[BELIEF, y, x]
                # Cells on the outline mix two motions, and match poorly.
                matched = belief[MOVES, y, x] * min(max(cells[GAIN, r, c], 0), CLEAR_MATCH)
                weight += matched
                own_x += matched * (cells[GROUND_X, r, c] - cells[SHIFT_X, r, c])
                own_y += matched * (cells[GROUND_Y, r, c] - cells[SHIFT_Y, r, c])
        blob.own_x, blob.own_y = own_x / (weight + 0.01 * blob.area), own_y / (weight + 0.01 * blob.area)
        by_votes = (proven / blob.area - LEAST_MEAN_VOTE) / SURE_BY_VOTE
        share = max(by_votes, (covered / blob.area - LEAST_COVERED) / (1 - LEAST_COVERED))
        blob.support = min(share, proven / least_votes - 1, believed / blob.area / LEAST_BELIEF - 1, 1.0)
