"""Finds the homography between a frame and the one before, and says how far to trust it."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Floats, Mask, Matrix
from ..compiled import inline, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import SIDE, mean
from ..compiled.planes import load
from ..frame.frame import Frame
from ..settings import Settings
from . import exposure, homography, klt
from .corners import find_corners
from .islands import is_crowded, is_spread, on_islands
from .projection import project
from .rivals import blends_two, contest

FEWEST_PAIRS = 30  # DOBM's rule
AGREEING_PX = 2.0  # loose, since it only counts the inliers that are reported
MOVER_VOTE = 0.12  # not 0, so that a background taken for a mover can win its place back
FEWEST_ON_MAINLAND = 12  # pairs, for a fit without the islands
# An island is static if it follows that fit to within this, plus this share of its shift.
ISLAND_PX, ISLAND_SHARE = 0.3, 0.15
AGREEING_SHARE = 0.5  # of the tiles; where corners are few, this many must match, or it is a cut
AGREEING_NOISE = 4.0  # squared grey levels by which a blank tile may differ and still match
BLEND_CHECK_EVERY = 4  # frames, since it costs a second fit, and what it finds is slow
CHANCE_SHARE = 0.15  # of the corners; unrelated pictures match under a third of this


class Agreement(NamedTuple):
    """How well the pairs follow the homography."""

    inliers: int
    inlier_error_px: float  # their median; NaN if there are none
    typical_error_px: float  # the median of all pairs that are on no mover
    parallax_px: float  # and their upper quartile, which is far more in a 3D scene


class CameraMotion(NamedTuple):
    previous_from_frame: Matrix
    frame_from_previous: Matrix
    corners: np.ndarray  # N x 2, in the frame
    matches: np.ndarray  # N x 2, in the previous frame
    weights: np.ndarray  # 1, or less on a known mover
    agreement: Agreement
    exposure: exposure.Exposure
    found_share: float  # of the corners that were tracked
    doubt: str  # empty if the fit is sound


class Registration:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._fits, self._doubts_left = itertools.count(), 0
        self._guess = np.eye(3)

    def expect(self, previous_from_frame: Matrix) -> None:
        """Start the next search there, instead of at the last fit."""
        self._guess = previous_from_frame

    def pairs(self, frame: Frame, reference: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Corners of `frame` (N x 2), where each lies in `reference`, and whether it was found there."""
        corners = find_corners(frame, self._settings.corners)
        return corners, *klt.track(corners, frame, reference, self._guess)

    def estimate(self, frame: Frame, reference: Frame, movers: Mask, unusable: Mask) -> CameraMotion | None:
        """None if the two do not show the same scene. Leaves `reference` at the frame's exposure."""
        jump = exposure.rough_exposure(frame, reference)
        reference.expose(*jump)
        corners, matches, weights, found_share = _usable(*self.pairs(frame, reference), movers, unusable)
        if len(corners) < FEWEST_PAIRS and self._settings.register_to == "background":
            return None
        if self._settings.motion_check and not is_crowded(corners):
            corners, matches, weights = self._without_adrift(corners, matches, weights, frame.shape)
        fitted, doubt = self._fit(corners, matches, weights, frame.shape)
        recognised = found_share > CHANCE_SHARE and len(corners) > FEWEST_PAIRS / 2
        if not (recognised or _agree(frame, reference, fitted)):
            return None
        rest = exposure.fitted_exposure(frame, reference, corners, matches)
        reference.expose(*rest)
        self._guess = fitted
        errors = homography.errors_px(fitted, corners, matches)
        if len(corners) < FEWEST_PAIRS:  # So few say nothing of the scene's depth: those that disagree are movers.
            corners, matches, weights, errors = (
                each[errors < homography.INLIER_PX] for each in (corners, matches, weights, errors)
            )
        agreement, gain = Agreement(*_agreement(errors, weights)), exposure.combined(jump, rest)
        if agreement.inliers < FEWEST_PAIRS:
            doubt = doubt or "few corners agree on the camera's motion"
        inverse = cv2.invert(fitted)[1]
        return CameraMotion(fitted, inverse, corners, matches, weights, agreement, gain, found_share, doubt)

    def _without_adrift(
        self, corners: np.ndarray, matches: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Drops the pairs on islands that do not move as the rest does."""
        kept = ~on_islands(corners, shape)
        if kept.all() or np.count_nonzero(kept) < FEWEST_ON_MAINLAND or not is_spread(corners[kept], shape):
            return corners, matches, weights
        fitted = homography.fit_ransac(corners[kept], matches[kept], weights[kept], self._guess)
        allowed_px = ISLAND_PX + ISLAND_SHARE * np.linalg.norm(matches - corners, axis=1)
        kept |= homography.errors_px(fitted, corners, matches) < allowed_px
        return corners[kept], matches[kept], weights[kept]

    def _fit(
        self, corners: np.ndarray, matches: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
    ) -> tuple[Matrix, str]:
        if len(corners) < FEWEST_PAIRS:
            return _plain_shift(corners, matches, shape), f"only {len(corners)} corners to track"
        if self._settings.motion_check and not is_spread(corners, shape):
            return np.eye(3), "all that can be tracked is in one place, and may be a mover"
        if self._settings.fit == "ransac":
            fitted = homography.fit_ransac(corners, matches, weights, self._guess)
        else:
            fitted = homography.fit_least_squares(corners, matches)
        if not homography.is_plausible(fitted, *shape):
            return _plain_shift(corners, matches, shape), "the corners fit no motion that a camera could make"
        if not self._settings.motion_check:
            return fitted, ""
        fitted, unclear = contest(fitted, corners, matches, weights, shape)
        if self._doubts_left or next(self._fits) % BLEND_CHECK_EVERY == 0:
            blended = blends_two(fitted, corners, matches, weights, shape)
            self._doubts_left = BLEND_CHECK_EVERY if blended else max(self._doubts_left - 1, 0)
        unclear |= self._doubts_left > 0
        return fitted, "two motions share the picture, and either may be the background's" if unclear else ""


@kernel
def _usable(
    corners: np.ndarray, matches: np.ndarray, found: np.ndarray, movers: Mask, unusable: Mask
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The pairs that count, their weights, and their share of the corners that could have been found."""
    kept, weights, count, tried = np.empty((2, len(corners), 2)), np.empty(len(corners)), 0, 0
    for index in range(len(corners)):
        if not unusable[int(corners[index, 1]), int(corners[index, 0])]:
            tried += 1
            if found[index]:
                for axis in range(2):
                    kept[0, count, axis], kept[1, count, axis] = corners[index, axis], matches[index, axis]
                weights[count] = MOVER_VOTE if _touches(movers, matches[index, 0], matches[index, 1]) else 1.0
                count += 1
    return kept[0, :count], kept[1, :count], weights[:count], count / max(tried, 1)


@inline
def _touches(movers: Mask, x: float, y: float) -> bool:
    """Whether the patch round (x, y) holds any of a mover."""
    for row in range(max(int(y) - 3, 0), min(int(y) + 5, movers.shape[0]), 3):
        for column in range(max(int(x) - 3, 0), min(int(x) + 5, movers.shape[1]), 3):
            if movers[row, column]:
                return True
    return False


@kernel
def _agreement(errors: np.ndarray, weights: np.ndarray) -> tuple[int, float, float, float]:
    static, count = np.empty(len(errors)), 0
    for index in range(len(errors)):
        static[count], count = errors[index], count + (weights[index] == 1)
    inliers, median = homography.quantile_within(errors, AGREEING_PX, 0.5)
    return inliers, median if inliers else math.nan, quantile(static[:count], 0.5), quantile(static[:count], 0.75)


def _plain_shift(corners: np.ndarray, matches: np.ndarray, shape: tuple[int, int]) -> Matrix:
    shift = np.eye(3)
    if len(corners) >= 3:
        usual = np.median(matches - corners, axis=0)
        if len(corners) < FEWEST_PAIRS:  # Noise makes stray pairs all over a blank view.
            corners = corners[np.linalg.norm(matches - corners - usual, axis=1) < AGREEING_PX]
        if is_spread(corners, shape):
            shift[:2, 2] = usual
    return shift


def _agree(frame: Frame, reference: Frame, previous_from_frame: Matrix) -> bool:
    index = min(2, len(frame.pyramid) - 1)  # small enough to forgive a rough fit
    levels = frame.pyramid[index], reference.pyramid[index]
    return _agreeing_share(*levels, *frame.shapes[index], 2.0**index, previous_from_frame) > AGREEING_SHARE


@kernel
def _agreeing_share(
    level: Floats, reference: Floats, height: int, width: int, scale: float, homography: Matrix
) -> float:
    agreeing = count = 0
    for top in range(0, height, SIDE):
        for left in range(0, width, SIDE):
            pixels = load(level, 0, left, top)
            x, y = project(homography, (left + klt.CENTRE) * scale, (top + klt.CENTRE) * scale)
            cost = klt.mismatch(pixels, reference, x / scale - klt.CENTRE, y / scale - klt.CENTRE)
            agreeing += cost < AGREEING_NOISE + klt.WORST_MATCH * (mean(pixels * pixels) - mean(pixels) ** 2)
            count += 1
    return agreeing / count
