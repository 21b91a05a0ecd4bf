"""Two motions that each hold much of the picture, as when a bus passes close by: which is the background's?"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Matrix
from ..compiled import kernel
from . import homography
from .homography import INLIER_PX, quantile_within

RIVAL_SHARE = 0.2  # of the pairs; fewer are no rival
BOTH_SHARE = 0.85  # Two motions that explain fewer pairs between them are only two of a 3D scene's many.
APART_PX = 0.5  # Nearly all of a rival's pairs lie this far beyond the fit's: depth would shade from one to the other.
UNLIKE = 0.6  # of the faster one's shift; two planes that differ by less are plain parallax
STRIP = 0.1  # of the frame's side; what spreads less one way is a bonnet or a pole
LOOSE_PX = 0.12  # about the error of tracking
MAGNIFIED = 4  # times, which makes that an inlier's limit


class _Following(NamedTuple):
    """The pairs that follow one motion."""

    weight: float  # the mean one
    votes: float
    shift_px: float
    spread: tuple[float, float]  # in x and y, as shares of the frame's sides

    @property
    def reach(self) -> float:
        return math.sqrt(self.spread[0] * self.spread[1])


def _following(pairs: np.ndarray, chosen: np.ndarray) -> _Following:
    (_, _, shift_px, weight), (across, down, _, _) = (
        each.ravel().tolist() for each in cv2.meanStdDev(pairs, mask=chosen.view(np.uint8)[:, None])
    )
    return _Following(weight, weight * np.count_nonzero(chosen), shift_px, (across, down))


@kernel
def _far_from_the_fit(errors: np.ndarray) -> tuple[float, int, int]:
    """The error from which a pair is far, how many are inliers, and how many are far."""
    (inliers, usual_px), far = quantile_within(errors, INLIER_PX, 0.9), 0
    for error in errors:
        far += error > usual_px + APART_PX
    return usual_px + APART_PX, inliers, far


def contest(
    fitted: Matrix, corners: np.ndarray, matches: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> tuple[Matrix, bool]:
    """`fitted`, or a rival that surrounds it. Also whether the choice is unclear."""
    errors, fewest = homography.errors_px(fitted, corners, matches), RIVAL_SHARE * len(corners)
    far_px, inlier_count, far_count = _far_from_the_fit(errors)
    if far_count < fewest or inlier_count < fewest / 2:
        return fitted, False
    inliers, far = errors < INLIER_PX, errors > far_px
    rival = homography.fit_ransac(corners[far], matches[far], weights[far], np.eye(3))
    rivals = ~inliers & (homography.errors_px(rival, corners, matches) < INLIER_PX)
    count = np.count_nonzero(rivals)
    if count < fewest or np.count_nonzero(rivals & far) < 0.9 * count or not homography.is_plausible(rival, *shape):
        return fitted, False

    pairs = np.column_stack([corners / shape[::-1], np.hypot(*(matches - corners).T), weights])[:, None]
    ours, theirs = _following(pairs, inliers), _following(pairs, rivals)
    if theirs.reach * theirs.votes > ours.reach * ours.votes:
        fitted, ours, theirs = rival, theirs, ours
    known_mover = theirs.weight < 0.5 and theirs.reach < ours.reach
    if known_mover or min(theirs.spread) < STRIP or count + inlier_count < BOTH_SHARE * len(corners):
        return fitted, False
    return fitted, bool(errors[rivals].mean() > UNLIKE * max(ours.shift_px, theirs.shift_px))


def blends_two(
    fitted: Matrix, corners: np.ndarray, matches: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> bool:
    """Whether `fitted` lies between two motions that are too slow for `contest` to part. Magnified, they are not."""
    if np.count_nonzero(homography.errors_px(fitted, corners, matches) > LOOSE_PX) < RIVAL_SHARE * len(corners):
        return False
    magnified = corners + MAGNIFIED * (matches - corners)
    return contest(homography.fit_ransac(corners, magnified, weights, np.eye(3)), corners, magnified, weights, shape)[1]
