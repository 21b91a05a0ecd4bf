"""Precision, recall and their kin, over pixels and over boxes. Boxes are N x 4: left, top, width, height."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.overlaps import Boxes, as_boxes, pair_boxes

STANDARD_OVERLAP = 0.5
OVERLAPS = tuple(step / 20 for step in range(1, 20))  # where the PCC curve is sampled


@dataclass(frozen=True)
class Counts:
    """True positives, false positives and false negatives. They add up; a figure with nothing to count is NaN."""

    tp: int = 0
    fp: int = 0
    fn: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.tp + other.tp, self.fp + other.fp, self.fn + other.fn)

    @property
    def precision(self) -> float:
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def f(self) -> float:
        return _ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def iou(self) -> float:
        return _ratio(self.tp, self.tp + self.fp + self.fn)

    @property
    def pcc(self) -> float:
        """DOBM's share of correct classifications. Objects have no true negatives, so it takes the form of IoU."""
        return self.iou


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else math.nan


def pixel_counts(found: np.ndarray, moving: np.ndarray, judged: np.ndarray | None = None) -> Counts:
    """Compare two masks, non-zero where something moves, at the pixels that are `judged`."""
    found, moving = found != 0, moving != 0
    if judged is not None:
        found, moving = np.logical_and(found, judged), np.logical_and(moving, judged)
    hits = int(np.count_nonzero(found & moving))
    return Counts(hits, int(np.count_nonzero(found)) - hits, int(np.count_nonzero(moving)) - hits)


def boxes_of(mask: np.ndarray) -> Boxes:
    """The box round each connected part of a mask."""
    return as_boxes(cv2.connectedComponentsWithStats((mask != 0).astype(np.uint8))[2][1:, :4])


def match_boxes(found: ArrayLike, truth: ArrayLike) -> NDArray[np.float64]:
    """Each found box's IoU with its partner, or 0."""
    return pair_boxes(found, truth)[1]


def is_hit(iou: np.ndarray, least_iou: float | np.ndarray) -> NDArray[np.bool_]:
    """A box at the very threshold is one, whatever the rounding."""
    return np.asarray(iou >= least_iou * (1 - 1e-9))


def box_counts_by_overlap(
    found: ArrayLike, truth: ArrayLike, overlaps: Sequence[float] = OVERLAPS, ignored: ArrayLike = False
) -> list[Counts]:
    """Counts at each least IoU. A found box that is `ignored` (a flag for each) is not false when it misses."""
    matched, wanted = match_boxes(found, truth), len(as_boxes(truth))
    hits = is_hit(matched, np.asarray(overlaps)[:, None])
    false = ~hits & ~np.asarray(ignored, bool)
    return [Counts(int(tp), int(fp), wanted - int(tp)) for tp, fp in zip(hits.sum(1), false.sum(1), strict=True)]


def box_counts(
    found: ArrayLike, truth: ArrayLike, overlap: float = STANDARD_OVERLAP, ignored: ArrayLike = False
) -> Counts:
    return box_counts_by_overlap(found, truth, [overlap], ignored)[0]
