"""Two motions that each hold much of the picture, as when a bus passes close by: which is the background's?"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Matrix
from ..compiled.numerics import quantile
from . import homography
from .homography import INLIER_PX

RIVAL_SHARE = 0.2  # of the pairs; fewer are no rival
BOTH_SHARE = 0.85  # Two motions that explain fewer pairs between them are only two of a 3D scene's many.
APART_PX = 0.5  # Nearly all of a rival's pairs lie this far beyond the fit's: depth would shade from one to the other.
UNLIKE = 0.6  # of the faster one's shift; two planes that differ by less are plain parallax
STRIP = 0.1  # of the frame's side; what spreads less one way is a bonnet or a pole


class _Following(NamedTuple):
    """The pairs that follow one motion."""

    weight: float  # the mean one
    votes: float
    shift_px: float
    spread: np.ndarray  # in x and y, as shares of the frame's sides

    @classmethod
    def of(cls, corners: np.ndarray, matches: np.ndarray, weights: np.ndarray, shape: tuple[int, int]) -> _Following:
        shift_px = np.linalg.norm(matches - corners, axis=1).mean()
        return cls(weights.mean(), weights.sum(), shift_px, corners.std(axis=0) / shape[::-1])

    @property
    def reach(self) -> float:
        return math.sqrt(self.spread.prod())


def contest(
    fitted: Matrix, corners: np.ndarray, matches: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> tuple[Matrix, bool]:
    """`fitted`, or a rival that surrounds it. Also whether the choice is unclear."""
    errors, fewest = homography.errors_px(fitted, corners, matches), RIVAL_SHARE * len(corners)
    inliers = errors < INLIER_PX
    far = errors > quantile(errors[inliers], 0.9) + APART_PX
    if np.count_nonzero(far) < fewest or np.count_nonzero(inliers) < fewest / 2:
        return fitted, False
    rival = homography.fit_ransac(corners[far], matches[far], weights[far], np.eye(3))
    rivals = ~inliers & (homography.errors_px(rival, corners, matches) < INLIER_PX)
    count = np.count_nonzero(rivals)
    if count < fewest or np.count_nonzero(rivals & far) < 0.9 * count or not homography.is_plausible(rival, *shape):
        return fitted, False

    ours, theirs = (_Following.of(corners[each], matches[each], weights[each], shape) for each in (inliers, rivals))
    if theirs.reach * theirs.votes > ours.reach * ours.votes:
        fitted, ours, theirs = rival, theirs, ours
    unlike = errors[rivals].mean() > UNLIKE * max(ours.shift_px, theirs.shift_px)
    known_mover = theirs.weight < 0.5 and theirs.reach < ours.reach
    return fitted, bool(unlike and (inliers | rivals).mean() > BOTH_SHARE and theirs.spread.min() > STRIP and not known_mover)
