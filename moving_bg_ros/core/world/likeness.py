"""What an object looks like, on a plane in the world; and whether a later frame shows it there."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Flags, Floats, Image, Mask, Matrix, Table, Tables
from ..calibration import Calibration
from ..compiled import inline, kernel
from ..compiled.vectors import normalised
from ..depth.ranges import FEWEST, FLOOR_M, FLOOR_RAD, THICK_M, THICK_SHARE
from ..ground.view import GroundView

PATCH_PX, SEARCH_PX = 40, 5  # its longer side; and how far round its place it is looked for, at that scale
IN_VIEW = 0.2  # of its pixels; fewer do not tell whether it is there
Box = tuple[int, int, int, int]
_GRAZING = 0.06  # radians
_CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1), (0.5, 0.5)])  # and the middle
_MIDDLE = np.array([[1.0], [0], [0]])  # picks that row of a plane
_KNOTS_PX = 5  # The lens is asked about every fifth pixel.


@dataclass(frozen=True, eq=False)
class Shot:
    """A frame at the working size."""

    pixels: Image
    view: GroundView

    @functools.cached_property
    def lens(self) -> Calibration:
        return self.view.calibration.scaled_to(*self.pixels.shape[1::-1])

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
    def upright(cls, xywh: Box, distance_m: float, mask: Mask, shot: Shot) -> Likeness:
        """As people are, who then keep their shape as the camera comes nearer. `distance_m` is over the ground."""
        rays = _rays(xywh, shot)
        level = math.hypot(*rays[4, :2]) + 1e-6
        normal = rays[4] * (1, 1, 0) / level if level > 0.6 else rays[4]
        return cls._on_plane(rays, normal, distance_m / max(level, 0.3) * (rays[4] @ normal), mask, shot)

    @classmethod
    def flat(cls, xywh: Box, mask: Mask, shot: Shot) -> Likeness | None:
        """As a pattern of the floor; None if it cannot be one."""
        rays, height_m = _rays(xywh, shot), shot.view.height_m
        is_below = height_m > 0 and rays[:, 2].max() < -_GRAZING
        return cls._on_plane(rays, np.array([0, 0, -1.0]), height_m, mask, shot) if is_below else None

    @classmethod
    def _on_plane(cls, rays: Table, normal: np.ndarray, reach_m: float, mask: Mask, shot: Shot) -> Likeness:
        """`mask` is at the working size."""
        (x, y), (a, b, c) = (rays[4, 1], -rays[4, 0] + 1e-9), normal.tolist()
        axes = np.array([(x, y, 0), (-c * y, c * x, a * y - b * x)]) / math.hypot(x, y)
        flat = rays / np.maximum(rays @ normal, _GRAZING if normal[2] == -1 else 0.3)[:, None] * reach_m @ axes.T
        sides, middle = np.ptp(flat, axis=0), (flat.min(axis=0) + flat.max(axis=0)) / 2
        step_m = max(sides.max() / PATCH_PX, reach_m / shot.lens.fx, 1e-4)
        plane = np.vstack([shot.camera + reach_m * normal + middle @ axes, axes * step_m])
        cut = _cut(plane, tuple(math.ceil(side / step_m) + 2 for side in sides[::-1]), shot)
        body = cv2.remap(mask, cut.places, None, cv2.INTER_NEAREST)
        outline = (cv2.dilate(body, None) > 0 if body.any() else cut.in_view) & cut.in_view
        return cls(plane, outline, cut.pixels, math.nan, math.nan, math.nan).renewed(shot, cut)

    def renewed(self, shot: Shot, cut: Cut | None = None) -> Likeness:
        """As it looks now."""
        cut = cut or _cut(self.plane, self.outline.shape, shot)
        patch, outline = cut.pixels[SEARCH_PX:-SEARCH_PX, SEARCH_PX:-SEARCH_PX].copy(), self.outline & cut.in_view
        aside = _MIDDLE * self.plane[1] * (outline.shape[1] + SEARCH_PX)
        beside = (_cut(self.plane + side * aside, outline.shape, shot).pixels for side in (-1, 1))
        unlike = min(_best_fit(each, patch, outline)[0] for each in beside)
        gaps = _depths_m(cut, outline, shot) - cut.depths[outline]
        gaps = gaps[np.isfinite(gaps)]
        own = gaps[np.abs(gaps) < 1.5 * _thickness_m(cut)]
        gap_m = float(np.median(own)) if len(own) >= max(len(gaps) / 2, 2 * FEWEST) else math.nan
        if outline.sum() < self.outline.sum():  # What is out of view stays as it was.
            patch = np.where(cut.in_view[..., None], patch, self.patch) if self.patch.shape == patch.shape else patch
        return replace(self, patch=patch, unlike=unlike + 1e-3, brightness=shot.brightness, gap_m=gap_m)

    def moved(self, transform: Matrix) -> Likeness:
        return replace(self, plane=self.plane @ transform[:3, :3].T + _MIDDLE * transform[:3, 3])

    def compared(self, shot: Shot) -> Comparison | None:
        """None if it is out of view."""
        cut = _cut(self.plane, self.outline.shape, shot)
        outline, gain = self.outline & cut.in_view, shot.brightness / self.brightness
        if outline.sum() <= IN_VIEW * self.outline.sum():
            return None
        mismatch, offset = _best_fit(cut.pixels / np.float32(gain), self.patch, outline)
        mismatch /= self.unlike
        shift, places = offset @ self.plane[1:] * (mismatch < 1), cut.places[outline] * shot.view.factor
        gaps, on_it, beyond = self._gaps_m(cut, outline, shot), math.nan, math.nan
        if len(gaps) >= 2 * FEWEST:
            own = gaps[np.abs(gaps) < _thickness_m(cut)]
            on_it, beyond = len(own) / len(gaps), float(np.mean(gaps > _thickness_m(cut)))
            if on_it >= 0.5:
                shift += (self.plane[0] - shot.camera) * np.median(own) / cut.depths[outline].mean()
        return Comparison(mismatch, shift, np.r_[places.min(axis=0), places.max(axis=0)], on_it, beyond)

    def _gaps_m(self, cut: Cut, outline: Flags, shot: Shot) -> np.ndarray:
        """How far behind the object each of its measured pixels lies. Where the floor shows, that is infinite."""
        if shot.view.depth is None or math.isnan(self.gap_m):
            return np.empty(0)
        seen_m, plane_m = _depths_m(cut, outline, shot), cut.depths[outline]
        rises_m = self.plane[0, 2] - shot.camera[2] + (np.nonzero(outline)[0] - len(outline) / 2) * self.plane[2, 2]
        is_floor = np.abs(shot.view.height_m + rises_m * seen_m / plane_m) < FLOOR_M + FLOOR_RAD * seen_m
        return np.where(is_floor, math.inf, seen_m - plane_m - self.gap_m)[np.isfinite(seen_m)]


def _rays(xywh: Box, shot: Shot) -> Table:
    rays = shot.view.rays(_CORNERS * xywh[2:] + xywh[:2] - 0.5)
    return np.where(np.isnan(rays), 0.0, rays)


def _cut(plane: Table, shape: tuple[int, ...], shot: Shot) -> Cut:
    knots = _knots(plane, shape[0], shape[1], shot.view.world_from_camera)
    places = shot.lens.pixels(knots.reshape(-1, 3)).reshape(len(knots), -1, 2)
    return Cut(*_sample(shot.pixels, knots, places, shape[0], shape[1], _widest_cos(shot.lens)))


@kernel
def _knots(plane: Table, rows: int, columns: int, world_from_camera: Matrix) -> np.ndarray:
    """A coarse grid over the patch and its margin, in the optical frame."""
    knots = np.zeros(((rows + 2 * SEARCH_PX) // _KNOTS_PX + 2, (columns + 2 * SEARCH_PX) // _KNOTS_PX + 2, 3))
    for row in range(len(knots)):
        for column in range(knots.shape[1]):
            down, right = row * _KNOTS_PX - SEARCH_PX - rows / 2, column * _KNOTS_PX - SEARCH_PX - columns / 2
            for axis in range(3):
                offset = plane[0, axis] - world_from_camera[axis, 3] + right * plane[1, axis] + down * plane[2, axis]
                for seen in range(3):
                    knots[row, column, seen] += offset * world_from_camera[axis, seen]
    return knots


@kernel
def _sample(
    image: Image, knots: Tables, knot_places: Tables, rows: int, columns: int, widest_cos: float
) -> tuple[Floats, Floats, Floats, Flags]:
    """Each pixel is the mean of four, against aliasing."""
    (height, width, channels), margin = image.shape, 2 * SEARCH_PX
    pixels, places = (
        np.zeros((rows + margin, columns + margin, channels), np.float32),
        np.empty((rows, columns, 2), np.float32),
    )
    depths, in_view = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.bool_)
    for row in range(rows + margin):
        for column in range(columns + margin):
            for corner in range(4):
                down, right = row + 0.25 + corner // 2 / 2, column + 0.25 + corner % 2 / 2
                x, y = _between(knot_places, down, right, 0), _between(knot_places, down, right, 1)
                left, top = int(min(x + 0.5, width - 1)) if x > 0 else 0, int(min(y + 0.5, height - 1)) if y > 0 else 0
                for channel in range(channels):
                    pixels[row, column, channel] += image[top, left, channel] / 4
    for row in range(rows):
        for column in range(columns):
            down, right = row + SEARCH_PX + 0.5, column + SEARCH_PX + 0.5
            x, y = _between(knot_places, down, right, 0), _between(knot_places, down, right, 1)
            point = _between(knots, down, right, 0), _between(knots, down, right, 1), _between(knots, down, right, 2)
            places[row, column, 0], places[row, column, 1], depths[row, column] = x, y, point[2]
            # A lens model folds what is far outside the picture back into it.
            in_view[row, column] = 0 <= x <= width - 1 and 0 <= y <= height - 1 and normalised(point)[2] > widest_cos
    return pixels, places, depths, in_view


@inline
def _between(knots: Tables, down: float, right: float, layer: int) -> float:
    row, column = int(down / _KNOTS_PX), int(right / _KNOTS_PX)
    y, x = down / _KNOTS_PX - row, right / _KNOTS_PX - column
    upper = knots[row, column, layer] * (1 - x) + knots[row, column + 1, layer] * x
    return float(
        upper * (1 - y) + (knots[row + 1, column, layer] * (1 - x) + knots[row + 1, column + 1, layer] * x) * y
    )


@functools.lru_cache(maxsize=8)
def _widest_cos(lens: Calibration) -> float:
    corners = lens.bearings(_CORNERS * (lens.width, lens.height))
    return float(np.nan_to_num(corners[:, 2], nan=-0.5).min())


def _best_fit(around: Floats, patch: Floats, outline: Flags) -> tuple[float, np.ndarray]:
    """The least mean squared difference, and at how many pixels right and down from the middle."""
    if around.shape[2] != patch.shape[2]:  # The camera has changed between colour and grey.
        around, patch = (each.mean(axis=2, keepdims=True) for each in (around, patch))
    least, right, down = _least_squares(around, patch, outline)
    return least / max(np.count_nonzero(outline) * patch.shape[2], 1), np.array([right, down])


@kernel
def _least_squares(around: Floats, patch: Floats, outline: Flags) -> tuple[float, int, int]:
    side, best = 2 * SEARCH_PX + 1, (math.inf, 0, 0)
    for trial in range(side**2):  # The middle is first, so that most others can be given up early.
        down, right = divmod((trial + side**2 // 2) % side**2, side)
        total = 0.0
        for turn in range(4):
            for row in range(turn, len(patch) if total < best[0] else 0, 4):
                for column in range(patch.shape[1]):
                    if outline[row, column]:
                        for channel in range(patch.shape[2]):
                            total += (around[row + down, column + right, channel] - patch[row, column, channel]) ** 2
        best = (total, right - SEARCH_PX, down - SEARCH_PX) if total < best[0] else best
    return best


def _depths_m(cut: Cut, outline: Flags, shot: Shot) -> np.ndarray:
    """What is measured at each of its pixels, or NaN."""
    if (depth := shot.view.depth) is None:
        return np.array(math.nan)
    scale = np.divide(depth.values.shape, shot.pixels.shape[:2])[::-1]
    columns, rows = ((cut.places[outline] + 0.5) * scale).astype(int).T
    return depth.metres((rows, columns))


def _thickness_m(cut: Cut) -> float:
    return THICK_M + THICK_SHARE * float(cut.depths.mean())
