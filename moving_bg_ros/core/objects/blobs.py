"""From runs of pixels to blobs: regions with a box, and with what is known of their motion."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Mask
from ..compiled import kernel
from ..compiled.patch import MARGIN
from ..flow.cells import CELL, SHIFT_X, SHIFT_Y, Flow
from ..judge.cell_cues import OWN_GAIN
from ..judge.stage import SURE_LOGIT
from .boxes import BOX
from .footing import outrun_logit
from .runs import Runs

STILL_GAIN = 1.0  # the mean of OWN_GAIN
# Training weighs a small mover's pixels more, which makes the judge too sure of small blobs. This takes that back.
SMALL_PIXELS, SMALL_LOGITS = 250, 0.6
STILL_LOGITS = 0.9  # more; or belief spreads, by their likeness, over things that only shimmer, such as lane dashes
MAY_LEAP = -0.9  # What leaps has no flow either, so that leaves it the support to be tracked.

BLOB = np.dtype(
    [
        *BOX,
        ("area", float),
        ("own_x", float),  # how far it has moved over the ground since the previous frame; NaN if not measured
        ("own_y", float),
        ("support", float),  # up to 1 if it surely moves; below 0 if it seems not to
        ("logit", float),  # the judge's, in its core
        ("still", float),  # 1 if no part of it matches better than the ground's shift does
        ("speck", float),  # 1 if a travelling dot backs it, whatever the judge believes
        ("first_run", np.int64),
        ("end_run", np.int64),
    ]
)
Blobs = np.ndarray


class Demands(NamedTuple):
    logit: float  # that a large blob's core needs, to count towards a report
    is_flat: bool  # whether the scene has so little parallax that what seems still is


def find_blobs(runs: Runs, min_area: float) -> Blobs:
    """`runs` are sorted by region. Each one's region becomes the index of its blob, or -1 if that is too small."""
    blobs = np.empty(len(runs), BLOB)
    return blobs[: _gather(runs, min_area, blobs)]


@kernel
def _gather(runs: Runs, min_area: float, blobs: Blobs) -> int:
    count = first = 0
    for end in range(1, len(runs) + 1):
        if end == len(runs) or runs[end].region != runs[first].region:
            blob = blobs[count]
            blob.first_run, blob.end_run, blob.own_x, blob.own_y, blob.support = first, end, np.nan, np.nan, 1
            blob.logit, blob.still, blob.speck = np.inf, 0, 0
            blob.left, blob.top, blob.right, blob.bottom, blob.area = np.inf, runs[first].y, 0, runs[end - 1].y + 1, 0
            for run in runs[first:end]:
                blob.left, blob.right = min(blob.left, run.left), max(blob.right, run.right)
                blob.area += run.right - run.left
            kept = blob.area >= min_area and min(blob.right - blob.left, blob.bottom - blob.top) > 1
            for index in range(first, end):
                runs[index].region = count if kept else -1
            count, first = count + kept, end
    return count


@kernel
def measure_blobs(blobs: Blobs, runs: Runs, belief: Mask, flow: Flow, gains: Floats, demands: Demands) -> None:
    """Each pixel weighs as much as its own logit, so a doubtful fringe does not count against a sure body."""
    origins, ground = flow.origins, flow.ground
    for blob in blobs:
        believed = squared = weight = own_x = own_y = 0.0
        for run in runs[blob.first_run : blob.end_run]:
            y, r = np.uint64(run.y), np.uint64(MARGIN + run.y // CELL)
            for column in range(run.left, run.right):
                x, c = np.uint64(column), np.uint64(MARGIN + column // CELL)
                logit = max((belief[y, x] * (2 / 255) - 1) * SURE_LOGIT, 0)
                believed, squared = believed + logit, squared + logit * logit
                matched = max(gains[OWN_GAIN, r, c], 0)  # Cells on the outline mix two motions, and match poorly.
                weight += matched
                own_x += matched * (ground[0, r, c] - origins[SHIFT_X, r, c])
                own_y += matched * (ground[1, r, c] - origins[SHIFT_Y, r, c])
        blob.own_x, blob.own_y = own_x / (weight + 0.01 * blob.area), own_y / (weight + 0.01 * blob.area)
        blob.logit, blob.still = squared / (believed + 1), demands.is_flat and weight < STILL_GAIN * blob.area
        smallness = math.log(max(SMALL_PIXELS / blob.area, 1.0))
        spare = blob.logit + outrun_logit(blob, runs, flow.parallax) - demands.logit - SMALL_LOGITS * smallness
        if blob.still and spare > MAY_LEAP:
            spare = max(spare - STILL_LOGITS * smallness, MAY_LEAP)
        blob.support = min(spare, 1.0)
