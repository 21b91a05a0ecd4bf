"""Two motions that each hold much of the picture, as when a bus passes close by: which is the background's?"""

from __future__ import annotations

import numpy as np

from ...arrays import Matrix
from . import homography
from .homography import INLIER_PX

RIVAL_SHARE = 0.2  # of the pairs; fewer are no rival
BOTH_SHARE = 0.85  # Two motions that explain fewer pairs between them are only two of a 3D scene's many.
APART_PX = 0.5  # Nearly all of a rival's pairs lie this far beyond the fit's: depth would shade from one to the other.
UNLIKE = 0.6  # of the faster one's shift; two planes that differ by less are plain parallax
STRIP = 0.1  # of the frame's side; what spreads less one way is a bonnet or a pole


def contest(
    fitted: Matrix, corners: np.ndarray, matches: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> tuple[Matrix, bool]:
    """`fitted`, or a rival that surrounds it. Also whether the choice is unclear."""
    errors = homography.errors_px(fitted, corners, matches)
    ours, others = errors < INLIER_PX, errors >= INLIER_PX
    if not RIVAL_SHARE < others.mean() < 1 - RIVAL_SHARE / 2:
        return fitted, False
    rival = homography.fit_ransac(corners[others], matches[others], weights[others], np.eye(3))
    theirs = others & (homography.errors_px(rival, corners, matches) < INLIER_PX)
    if theirs.mean() < RIVAL_SHARE or not homography.is_plausible(rival, *shape):
        return fitted, False
    shifts_px = np.linalg.norm(matches - corners, axis=1)
    unlike = errors[theirs].mean() > UNLIKE * max(shifts_px[ours].mean(), shifts_px[theirs].mean())
    two_only = unlike and (ours | theirs).mean() > BOTH_SHARE
    apart = np.quantile(errors[theirs], 0.1) > np.quantile(errors[ours], 0.9) + APART_PX

    our_spread, their_spread = (corners[each].std(axis=0) / shape[::-1] for each in (ours, theirs))
    our_hold, their_hold = np.sqrt(our_spread.prod()), np.sqrt(their_spread.prod())
    if apart and their_hold * weights[theirs].sum() > our_hold * weights[ours].sum():
        fitted, ours, theirs, their_spread, our_hold, their_hold = rival, theirs, ours, our_spread, their_hold, our_hold
    known_mover = weights[theirs].mean() < 0.5 and their_hold < our_hold
    return fitted, bool(two_only and apart and their_spread.min() > STRIP and not known_mover)
