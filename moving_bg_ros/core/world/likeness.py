"""What an object looks like, on a plane in the world; and whether a later frame shows it there."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Flags, Floats, Image, Mask, Matrix, Table
from ..calibration import Calibration
from ..depth.ranges import FEWEST, THICK_M, THICK_SHARE
from ..frame.resampling import resampled
from ..ground.view import GroundView

PATCH_PX, SEARCH_PX = 40, 5  # its longer side; and how far round its place it is looked for, at that scale
IN_VIEW = 0.2  # of its pixels; fewer do not tell whether it is there
_KNOTS_PX = 5  # The lens is asked about every fifth pixel.


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame at the working size."""

    pixels: Image
    mask: Mask
    view: GroundView

    @functools.cached_property
    def lens(self) -> Calibration:
        return self.view.calibration.scaled_to(*self.mask.shape[::-1])

    @functools.cached_property
    def brightness(self) -> float:
        return float(self.pixels[::8, ::8].mean()) + 1

    @property
    def camera(self) -> np.ndarray:
        return self.view.world_from_camera[:3, 3]


class Cut(NamedTuple):
    """What a shot shows of a plane. Only the pixels have the margin in which a patch is searched for."""

    pixels: Floats
    places: Floats  # in the shot
    depths: Floats  # of the plane
    in_view: Flags


class Comparison(NamedTuple):
    mismatch: float  # 1 is as much as the background beside it leaves
    shift: np.ndarray  # in the world, to where it fits best
    box: np.ndarray  # left, top, right and bottom of where it was looked for, in input pixels
    # The shares of its measured pixels at which depth shows it, and something further away. NaN without depth.
    on_it: float
    beyond: float


@dataclass(frozen=True, eq=False)
class Likeness:
    plane: Table  # in the world: its middle, and a pixel's step to the right and down
    outline: Flags  # its pixels, with a rim
    patch: Floats
    unlike: float  # the mismatch between the patch and the background beside it
    brightness: float  # of the frame
    gap_m: float  # from the plane to what depth showed; NaN if that was not the object

    @classmethod
    def of(cls, xywh: tuple[int, int, int, int], distance_m: float, shot: Shot) -> Likeness:
        """`distance_m` is over the ground."""
        corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1), (0.5, 0.5)]) * xywh[2:] + xywh[:2] - 0.5
        rays = np.nan_to_num(shot.view.rays(corners))
        level = math.hypot(*rays[4, :2]) + 1e-6
        # People are upright, and so keep their shape on an upright plane as the camera comes nearer.
        normal = rays[4] * (1, 1, 0) / level if level > 0.6 else rays[4]
        right = np.array([rays[4, 1], -rays[4, 0] + 1e-9, 0])
        axes = np.array([right, np.cross(normal, right)]) / np.linalg.norm(right)
        reach_m = distance_m / max(level, 0.3) * (rays[4] @ normal)
        flat = rays / np.maximum(rays @ normal, 0.3)[:, None] * reach_m @ axes.T
        sides, middle = np.ptp(flat, axis=0), (flat.min(axis=0) + flat.max(axis=0)) / 2
        step_m = max(sides.max() / PATCH_PX, reach_m / shot.lens.fx, 1e-4)
        plane = np.vstack([shot.camera + reach_m * normal + middle @ axes, axes * step_m])
        cut = _cut(plane, tuple(np.ceil(sides[::-1] / step_m).astype(int) + 2), shot)
        body = cv2.remap(shot.mask, cut.places, None, cv2.INTER_NEAREST)
        outline = (cv2.dilate(body, None) > 0 if body.any() else cut.in_view) & cut.in_view
        return cls(plane, outline, cut.pixels, math.nan, math.nan, math.nan).renewed(shot, cut)

    def renewed(self, shot: Shot, cut: Cut | None = None) -> Likeness:
        """As it looks now."""
        cut = cut or _cut(self.plane, self.outline.shape, shot)
        patch, outline = cut.pixels[SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX], self.outline & cut.in_view
        aside = np.outer((1, 0, 0), self.plane[1] * (outline.shape[1] + SEARCH_PX))
        beside = (_cut(self.plane + side * aside, outline.shape, shot).pixels for side in (-1, 1))
        unlike = min(_best_fit(each, patch, outline)[0] for each in beside)
        gaps = _gaps_m(cut, outline, shot)
        own = gaps[np.abs(gaps) < 1.5 * _thickness_m(cut)]
        gap_m = float(np.median(own)) if len(own) >= max(len(gaps) / 2, 2 * FEWEST) else math.nan
        if outline.sum() < self.outline.sum():  # What is out of view stays as it was.
            patch = np.where(cut.in_view[..., None], patch, self.patch) if self.patch.shape == patch.shape else patch
        return replace(self, patch=patch, unlike=unlike + 1e-3, brightness=shot.brightness, gap_m=gap_m)

    def moved(self, transform: Matrix) -> Likeness:
        return replace(self, plane=self.plane @ transform[:3, :3].T + np.outer((1, 0, 0), transform[:3, 3]))

    def compared(self, shot: Shot) -> Comparison | None:
        """None if it is out of view."""
        cut = _cut(self.plane, self.outline.shape, shot)
        outline, gain = self.outline & cut.in_view, shot.brightness / self.brightness
        if outline.sum() <= IN_VIEW * self.outline.sum():
            return None
        mismatch, offset = _best_fit(cut.pixels / np.float32(gain), self.patch, outline)
        shift, places = offset @ self.plane[1:], cut.places[outline] * shot.view.factor
        gaps, on_it, beyond = _gaps_m(cut, outline, shot) - self.gap_m, math.nan, math.nan
        if len(gaps) >= 2 * FEWEST and not math.isnan(self.gap_m):
            own = gaps[np.abs(gaps) < _thickness_m(cut)]
            on_it, beyond = len(own) / len(gaps), float(np.mean(gaps > _thickness_m(cut)))
            if on_it >= 0.5:
                shift += (self.plane[0] - shot.camera) * np.median(own) / cut.depths[outline].mean()
        return Comparison(mismatch / self.unlike, shift, np.r_[places.min(axis=0), places.max(axis=0)], on_it, beyond)


def _cut(plane: Table, shape: tuple[int, ...], shot: Shot) -> Cut:
    """Sampled twice as finely and then halved, against aliasing."""
    rows, columns = (side + 2 * SEARCH_PX for side in shape)
    down, right = (np.arange(side // _KNOTS_PX + 2) * _KNOTS_PX - side / 2 for side in (rows, columns))
    middle, across, downward = (plane - np.outer((1, 0, 0), shot.camera)) @ shot.view.world_from_camera[:3, :3]
    points = middle + right[:, None] * across + down[:, None, None] * downward
    lens, (height, width) = shot.lens, shot.mask.shape
    places = lens.pixels(points.reshape(-1, 3)).reshape(len(down), -1, 2).clip(-4 * width, 5 * width)
    # A lens model folds what is far outside the picture back into it.
    ahead = points[..., 2] / np.linalg.norm(points, axis=2) - _widest_cos(lens)
    knots = np.dstack([places, points[..., 2], ahead]).astype(np.float32)
    fine = resampled(knots, 0.5, 0.5, 0.5 / _KNOTS_PX, (2 * rows, 2 * columns))
    pixels = cv2.remap(shot.pixels, fine[..., :2].copy(), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    pixels, coarse = (cv2.resize(each, (columns, rows), interpolation=cv2.INTER_AREA) for each in (pixels, fine))
    x, y, depths, ahead = coarse[SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX].transpose(2, 0, 1)
    in_view = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1) & (ahead > 0)
    return Cut(np.atleast_3d(pixels).astype(np.float32), np.dstack([x, y]), depths, in_view)


@functools.lru_cache(maxsize=8)
def _widest_cos(lens: Calibration) -> float:
    corners = lens.bearings(np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * (lens.width, lens.height))
    return float(np.nan_to_num(corners[:, 2], nan=-0.5).min())


def _best_fit(around: Floats, patch: Floats, outline: Flags) -> tuple[float, np.ndarray]:
    """The least mean squared difference, and at how many pixels right and down from the middle."""
    if around.shape[2] != patch.shape[2]:  # The camera has changed between colour and grey.
        around, patch = (each.mean(axis=2, keepdims=True) for each in (around, patch))
    least, _, place, _ = cv2.minMaxLoc(cv2.matchTemplate(around, patch, cv2.TM_SQDIFF, mask=outline.view(np.uint8)))
    return least / max(int(outline.sum()) * patch.shape[2], 1), np.subtract(place, SEARCH_PX)


def _gaps_m(cut: Cut, outline: Flags, shot: Shot) -> np.ndarray:
    """How far behind the plane each of its measured pixels lies."""
    if (depth := shot.view.depth) is None:
        return np.empty(0)
    scale = np.divide(depth.values.shape, shot.mask.shape)[::-1]
    columns, rows = ((cut.places[outline] + 0.5) * scale).astype(int).T
    gaps = depth.metres((rows, columns)) - cut.depths[outline]
    return gaps[np.isfinite(gaps)]


def _thickness_m(cut: Cut) -> float:
    return THICK_M + THICK_SHARE * float(cut.depths.mean())
