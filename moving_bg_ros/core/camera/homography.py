"""Fits a homography to pairs of points, and judges whether a camera could have caused it."""

from __future__ import annotations

import numpy as np

from ..arrays import Matrix
from ..compiled import inline, kernel
from ..compiled.numerics import quantile, solve_least_squares
from .projection import project

TRIALS = 48  # draws; enough to find a plane that half of the pairs lie on
FEWEST_TRIALS = 6  # so that the last frame's plane always has rivals
SURE_SUPPORT = 0.6  # of the pairs; no other plane could then have more
INLIER_PX = 0.55  # a pair this far off has half a vote: a few times the error of tracking
REFITS = 3  # rounds; the fit has settled by then
LARGEST_ZOOM = 1.5  # from one frame to the next, at any corner of the frame

_DRAWS = np.random.default_rng(0).random((TRIALS, 4))


def fit_least_squares(points: np.ndarray, matches: np.ndarray) -> Matrix:
    """Equation 2 of the codebook paper: an affine map, with no pair rejected."""
    affine = np.linalg.lstsq(np.c_[points, np.ones(len(points))], matches, rcond=None)[0].T
    return np.array([*affine, (0, 0, 1)])


@kernel
def is_plausible(homography: Matrix, height: int, width: int) -> bool:
    """False for a map that folds, mirrors or wildly stretches the frame."""
    for x, y in ((0, 0), (width, 0), (0, height), (width, height)):
        depth = homography[2, 0] * x + homography[2, 1] * y + homography[2, 2]
        u, v = project(homography, x, y)
        right, down = project(homography, x + 1, y), project(homography, x, y + 1)
        a, b, c, d = right[0] - u, down[0] - u, right[1] - v, down[1] - v
        largest = (np.hypot(a + d, b - c) + np.hypot(a - d, b + c)) / 2
        if not (depth > 0 and largest < LARGEST_ZOOM and (a * d - b * c) / largest > 1 / LARGEST_ZOOM):
            return False
    return True


@kernel
def errors_px(homography: Matrix, points: np.ndarray, matches: np.ndarray) -> np.ndarray:
    errors = np.empty(len(points))
    for index in range(len(points)):
        x, y = project(homography, points[index, 0], points[index, 1])
        errors[index] = np.sqrt((x - matches[index, 0]) ** 2 + (y - matches[index, 1]) ** 2)
    return errors


@inline
def quantile_within(errors: np.ndarray, limit_px: float, share: float) -> tuple[int, float]:
    """How many of `errors` are under the limit, and a quantile of those."""
    chosen, count = np.empty(len(errors)), 0
    for error in errors:
        chosen[count], count = error, count + (error < limit_px)
    return count, quantile(chosen[:count], share)


@kernel
def fit_ransac(points: np.ndarray, matches: np.ndarray, weights: np.ndarray, guess: Matrix) -> Matrix:
    """RANSAC in which pairs vote with `weights` and `guess` stands as a candidate, then robust refits."""
    count, pairs = len(points), np.empty((5, len(points)))
    for index in range(count):
        pairs[0, index], pairs[1, index] = points[index, 0], points[index, 1]
        pairs[2, index], pairs[3, index], pairs[4, index] = matches[index, 0], matches[index, 1], weights[index]
    candidate, best, equations = guess.copy(), guess.copy(), np.empty((8, 9))
    drawn, votes, most_support = np.empty((5, 4)), np.empty(count), -1.0
    for trial in range(TRIALS + 1):
        if trial:
            for draw in range(4):
                for row in range(5):
                    drawn[row, draw] = pairs[row, int(_DRAWS[trial - 1, draw] * count)]
            _fit(drawn, drawn[4], equations, candidate)
        # Four noisy pairs only come near their plane, and a refit finds it.
        support = _refine(candidate, pairs, 1, 0.8 * most_support, votes, equations)
        if support > most_support:
            most_support, best, candidate = support, candidate, best
        if most_support > SURE_SUPPORT * count and trial >= FEWEST_TRIALS:
            break
    _refine(best, pairs, REFITS, 0.0, votes, equations)
    return best


@inline
def _refine(
    homography: Matrix, pairs: np.ndarray, refits: int, least_support: float, votes: np.ndarray, equations: np.ndarray
) -> float:
    """Refit to the pairs that agree, if they are enough. Returns their support."""
    while True:
        support = _vote(homography, pairs, votes)
        if support <= least_support or not refits:
            return support
        _fit(pairs, votes, equations, homography)
        refits -= 1


@inline
def _vote(homography: Matrix, pairs: np.ndarray, votes: np.ndarray) -> float:
    support = 0.0
    for index in range(len(votes)):
        x, y = project(homography, pairs[0, index], pairs[1, index])
        agreement = INLIER_PX**2 / (INLIER_PX**2 + (x - pairs[2, index]) ** 2 + (y - pairs[3, index]) ** 2)
        votes[index] = pairs[4, index] * agreement**2
        support += pairs[4, index] * agreement
    return support


@inline
def _fit(pairs: np.ndarray, votes: np.ndarray, equations: np.ndarray, homography: Matrix) -> None:
    """Weighted linear least squares for the homography's difference from the identity."""
    terms = np.zeros((9, 2 * len(votes)))
    for index in range(len(votes)):
        x, y, u, v, weight = pairs[0, index], pairs[1, index], pairs[2, index], pairs[3, index], np.sqrt(votes[index])
        for axis, match, shift in ((0, u, u - x), (1, v, v - y)):
            column = 2 * index + axis
            terms[3 * axis, column], terms[3 * axis + 1, column], terms[3 * axis + 2, column] = (
                weight * x,
                weight * y,
                weight,
            )
            terms[6, column], terms[7, column], terms[8, column] = (
                -weight * x * match,
                -weight * y * match,
                weight * shift,
            )
    solve_least_squares(terms, equations)
    for entry in range(8):
        homography[entry // 3, entry % 3] = equations[entry, 8] + (entry % 4 == 0)
    homography[2, 2] = 1
