"""Whether a blob nears faster than the level ground that it stands on, as an oncoming car does, and no parked one."""

from __future__ import annotations

import math

from ...arrays import Floats
from ..compiled import inline
from ..compiled.patch import MARGIN
from ..flow.cells import ALONG, CELL, LEVEL_ALONG, TRAVEL_X, TRAVEL_Y
from .boxes import Boxed
from .runs import Runs

LEAST_GROUND_PX = 0.1  # a frame; a ground that shifts less is too near the horizon to tell
STATIC_RATIO = 1.4  # A static blob seems up to this many times as near as its ground, since it may lack its feet.
SURE_RATIO = 1.8
SURE_LOGITS = 1.7  # enough to report what the judge is only half sure of


@inline
def outrun_logit(blob: Boxed, runs: Runs, parallax: Floats) -> float:
    """What that adds to the blob's logit; nothing without a pose."""
    ground_px, ground_reach = _nearest_ground(blob, parallax)
    if ground_px <= LEAST_GROUND_PX:
        return 0.0
    along_px = reach = 0.0
    for run in runs[blob.first_run : blob.end_run]:
        for x in range(run.left, run.right, 2):
            r, c = MARGIN + run.y // CELL, MARGIN + x // CELL
            along_px, reach = along_px + parallax[ALONG, r, c], reach + _reach(parallax, r, c)
    ratio = along_px / reach / (ground_px / ground_reach)
    return SURE_LOGITS * min(max((ratio - STATIC_RATIO) / (SURE_RATIO - STATIC_RATIO), 0.0), 1.0)


@inline
def _nearest_ground(blob: Boxed, parallax: Floats) -> tuple[float, float]:
    """The level ground's shift and `_reach` at the box's lowest corner, however the camera is turned."""
    shift_px, reach = 0.0, 1.0
    for x in blob.left, blob.right - 1:
        for y in blob.top, blob.bottom - 1:
            r, c = MARGIN + int(y) // CELL, MARGIN + int(x) // CELL
            if parallax[LEVEL_ALONG, r, c] * reach > shift_px * _reach(parallax, r, c):
                shift_px, reach = parallax[LEVEL_ALONG, r, c], _reach(parallax, r, c)
    return shift_px, reach


@inline
def _reach(parallax: Floats, r: int, c: int) -> float:
    """A cell's shift for each unit of nearness."""
    return math.sqrt(parallax[TRAVEL_X, r, c] ** 2 + parallax[TRAVEL_Y, r, c] ** 2)
