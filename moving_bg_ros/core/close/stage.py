"""The close look's stage: choose windows, look at each, and merge what they show."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Image, Matrix, Table
from ..compiled import Workers
from ..frame.feed import Feed
from ..judge.measurements import Measurements
from ..judge.stage import Verdict
from ..stopwatch import Stopwatch
from .boxes import best_overlaps
from .cues import Scene
from .framing import Looks
from .history import History
from .look import Candidate, Looker
from .merging import merged
from .peaks import FinePass
from .regions import regions_of

MOST_LOOKS = 100  # in a key frame, for tracks and the judge's regions
SPARE = 0.15  # of those are kept for second looks
NEW_URGENCY = 2.5  # of a region that no track covers
COVERED_IOU = 0.4
SNOW_MEMORY_S = 0.5


class Request(NamedTuple):
    """What is to be looked at. Boxes are edges, in input pixels."""

    tracked: Table
    urgency: np.ndarray  # for each of those, how much it needs a look; 0 for none
    least_area: float  # of a region's box; unless it is 0, there is no fine pass either


class Seen(NamedTuple):
    """What the looks at a key frame have found."""

    scene: Scene
    candidates: list[Candidate]
    examined: Flags  # for each tracked box, whether a window showed it


class CloseLook:
    def __init__(self, feed: Feed, first: Image, looker: Looker, workers: Workers) -> None:
        self._factor, self._ignored, self._looker = feed.scaling.factor, feed.ignored, looker
        self._history = History(first, feed.scaling, in_colour=feed.frame.pixels.shape[2] == 3)
        self._fine_pass, self._snow = FinePass(feed.ignored, workers), 0.0

    @property
    def snows(self) -> bool:
        return self._snow > 0.5

    def examine(
        self, image: Image, measured: Measurements, verdict: Verdict, request: Request, frame_from_previous: Matrix,
        watch: Stopwatch,
    ) -> Seen:  # fmt: skip
        motion, contrast, fine_pass = measured.motion, measured.frame.contrast, self._fine_pass
        earlier, is_full = self._history.advance(image, motion, verdict.movers), not request.least_area
        fine_pass.follow(frame_from_previous, motion.step_s)
        if is_full:
            fine_pass.search(self._history.latest, earlier, contrast)
        whole_frame = contrast, motion.noise, measured.egomotion.parallax_px, fine_pass.clutter
        scene = Scene(self._history.latest, earlier, verdict, self._factor, *whole_frame)
        watch.lap("fine")

        due, regions = _most_urgent(request, regions_of(verdict.confidence, self._ignored, self._factor))
        settled = request.tracked[~due]
        looks = Looks(scene, self._looker, settled)
        looks.at(_largest_first(np.concatenate([request.tracked[due], regions])), MOST_LOOKS)
        if is_full:
            peaks = fine_pass.proposals(looks.known)
            looks.at(peaks, 2 * len(peaks))
            self._snow += (looks.snow_chance - self._snow) * (1 - math.exp(-motion.step_s / SNOW_MEMORY_S))
        candidates = [each for each in merged(looks.candidates(), settled) if self._ignored.allows(*each.middle)]
        seen = Seen(scene, candidates, due & looks.show(request.tracked))
        watch.lap("close")
        return seen


def _most_urgent(request: Request, regions: Table) -> tuple[Flags, Table]:
    """The tracks and the regions that the looks are spent on. A region that is a track's shares its fate."""
    regions, tracks = regions[np.prod(regions[:, 2:] - regions[:, :2], 1) > request.least_area], len(request.tracked)
    owners = best_overlaps(regions, request.tracked, COVERED_IOU)
    urgency = np.concatenate([request.urgency, NEW_URGENCY * (owners < 0)])
    chosen = urgency > 0
    chosen[np.argsort(-urgency, kind="stable")[int((1 - SPARE) * MOST_LOOKS) :]] = False
    return chosen[:tracks], regions[np.where(owners < 0, chosen[tracks:], chosen[owners])]


def _largest_first(boxes: Table) -> Table:
    return boxes[np.argsort((boxes[:, :2] - boxes[:, 2:]).sum(axis=1), kind="stable")]
