"""Finds the homography between a frame and the one before, and says how far to trust it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Mask, Matrix
from ...settings import Settings
from ..compiled import inline, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import SIDE, mean
from ..compiled.planes import load
from ..frame.frame import Frame
from . import exposure, homography, klt
from .corners import find_corners
from .projection import project

FEWEST_PAIRS = 30  # DOBM's rule
AGREEING_PX = 2.0  # loose, since it only counts the inliers that are reported
MOVER_VOTE = 0.12  # not 0, so that a background taken for a mover can win its place back
SPREAD = 0.15  # of the frame's sides; corners closer together than this may all be on one mover
AGREEING_SHARE = 0.5  # of the tiles; where corners are few, this many must match, or it is a cut
AGREEING_NOISE = 4.0  # squared grey levels by which a blank tile may differ and still match
CHANCE_SHARE = 0.15  # of the corners; unrelated pictures match under a third of this


@dataclass(frozen=True)
class CameraMotion:
    previous_from_frame: Matrix
    corners: np.ndarray  # N x 2, in the frame
    matches: np.ndarray  # N x 2, in the previous frame
    weights: np.ndarray  # 1, or less on a known mover
    errors_px: np.ndarray  # from the homography
    exposure: exposure.Exposure
    found_share: float  # of the corners that were tracked
    doubt: str  # empty if the fit is sound

    def agreement(self) -> tuple[int, float]:
        """How many pairs agree with the homography, and their median distance from it."""
        agreeing = self.errors_px[self.errors_px < AGREEING_PX]
        return len(agreeing), quantile(agreeing, 0.5) if len(agreeing) else math.nan


class Registration:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._guess = np.eye(3)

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
        fitted, doubt = self._fit(corners, matches, weights, frame.shape)
        errors = homography.errors_px(fitted, corners, matches)
        if np.count_nonzero(errors < AGREEING_PX) < FEWEST_PAIRS:
            doubt = doubt or "few corners agree on the camera's motion"
        recognised = found_share > CHANCE_SHARE and len(corners) > FEWEST_PAIRS / 2
        if not (recognised or _agree(frame, reference, fitted)):
            return None
        rest = exposure.fitted_exposure(frame, reference, corners, matches)
        reference.expose(*rest)
        self._guess = fitted
        if len(corners) < FEWEST_PAIRS:  # So few say nothing of the scene's depth: those that disagree are movers.
            corners, matches, weights, errors = (
                each[errors < homography.INLIER_PX] for each in (corners, matches, weights, errors)
            )
        return CameraMotion(
            fitted, corners, matches, weights, errors, exposure.combined(jump, rest), found_share, doubt
        )

    def _fit(
        self, corners: np.ndarray, matches: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
    ) -> tuple[Matrix, str]:
        if len(corners) < FEWEST_PAIRS:
            return _plain_shift(corners, matches, shape), f"only {len(corners)} corners to track"
        if self._settings.fit == "ransac":
            fitted = homography.fit_ransac(corners, matches, weights, self._guess)
        else:
            fitted = homography.fit_least_squares(corners, matches)
        if homography.is_plausible(fitted, *shape):
            return fitted, ""
        return _plain_shift(corners, matches, shape), "the corners fit no motion that a camera could make"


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


def _plain_shift(corners: np.ndarray, matches: np.ndarray, shape: tuple[int, int]) -> Matrix:
    shift = np.eye(3)
    if len(corners) >= 3 and (corners.std(axis=0) > SPREAD * np.array(shape[::-1])).any():
        shift[:2, 2] = np.median(matches - corners, axis=0)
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
