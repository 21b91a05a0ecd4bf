"""Adds specks to the judge's blobs, so that both are tracked and drawn alike."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ...arrays import Mask
from ..compiled import inline, kernel
from .blobs import BLOB, Blobs
from .boxes import Boxed
from .runs import RUN, Runs
from .specks import Speck, Specks

SMALLEST_SIDE, LARGEST_SIDE = 2, 3
NEAR_PX = 2  # A blob this near to a speck is the same thing,
LARGEST_TWIN = 36  # and with more pixels than this, the judge knows better.
SPECK_LOGIT = 3.0


def with_specks(blobs: Blobs, runs: Runs, specks: Specks, least_changed: float, min_area: float) -> tuple[Blobs, Runs]:
    all_blobs, all_runs = (
        np.empty(len(blobs) + len(specks), BLOB),
        np.empty(len(runs) + LARGEST_SIDE * len(specks), RUN),
    )
    blob_count, run_count = _add(blobs, runs, specks, (least_changed, min_area), all_blobs, all_runs)
    return all_blobs[:blob_count], all_runs[:run_count]


def believed_too(source: Callable[[], Mask], blobs: Blobs) -> Mask:
    """Levels of belief, raised to the full on the specks."""
    levels = source()
    for left, top, right, bottom in blobs[blobs["speck"] > 0][["left", "top", "right", "bottom"]].tolist():
        levels[int(top) : int(bottom), int(left) : int(right)] = 255
    return levels


@kernel
def _add(
    blobs: Blobs, runs: Runs, specks: Specks, least: tuple[float, float], all_blobs: Blobs, all_runs: Runs
) -> tuple[int, int]:
    (least_changed, min_area), count, end = least, len(blobs), len(runs)
    for index in range(count):
        all_blobs[index] = blobs[index]
    for index in range(end):
        all_runs[index] = runs[index]
    for speck in specks:
        side = min(max(round(math.sqrt(speck.area)), SMALLEST_SIDE), LARGEST_SIDE)
        if speck.changed < least_changed or side * side < min_area or _back_twins(speck, all_blobs[:count]):
            continue
        blob, left, top = all_blobs[count], int(speck.x + 1 - side / 2), int(speck.y + 1 - side / 2)
        blob.left, blob.top, blob.right, blob.bottom, blob.area = left, top, left + side, top + side, side * side
        blob.first_run, blob.end_run, blob.logit = end, end + side, SPECK_LOGIT
        _back(blob, speck)
        for row in range(side):
            run = all_runs[end + row]
            run.y, run.left, run.right, run.region = top + row, left, left + side, count
        count, end = count + 1, end + side
    return count, end


@inline
def _back_twins(speck: Speck, blobs: Blobs) -> bool:
    """Returns whether it has any."""
    x, y, found = speck.x + 0.5, speck.y + 0.5, False
    for blob in blobs:
        if max(blob.left - x, x - blob.right, blob.top - y, y - blob.bottom) < NEAR_PX:
            if blob.area <= LARGEST_TWIN and not found:
                _back(blob, speck)
            found = True
    return found


@inline
def _back(blob: Boxed, speck: Speck) -> None:
    blob.own_x, blob.own_y, blob.support, blob.still, blob.speck = speck.own_x, speck.own_y, 1, 0, 1
