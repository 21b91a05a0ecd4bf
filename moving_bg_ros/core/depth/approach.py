"""Whether each cell is nearer or further than the depth of a moment ago allows, had only the camera moved."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Floats, Matrix, Table
from ..camera.egomotion import travel_direction, turn_shift
from ..camera.lens import Lens
from ..camera.registration import CameraMotion
from ..compiled.planes import new_planes, picture
from ..flow.cells import CELL, cell_grid
from .image import Depth

COMPARED_S = 0.4  # In this time a walker goes further than a stereo camera errs at 6 m.
LONGEST_GAP_S = 0.25  # without depth
FEWEST_CORNERS = 12  # with depth, to fit the camera's motion to
FIT_SCALES_PX = (math.inf, 2.0, 1.0, 0.5, 0.5)  # A corner this far off has half its weight, round by round.
TAPS = 8  # pixels of the depth image each way, at most, that a cell is pooled from
FURTHEST_M = 15.0  # Beyond this a mover hardly stands out in depth, and the networks would take that for rest.
CHANGED, REACH = 0.15, 3  # of the approach; cells a side that are given round one that has
LEAST_NOISE_PER_M, RELATIVE_ERROR = 0.0005, 0.015  # of 1 / depth


class _Kept(NamedTuple):
    nearness: Floats  # 1 / metres, for each cell; 0 where unknown
    then_from_now: Matrix  # 4 x 4
    age_s: float


class Approach:
    """Gives two planes of cells: how much nearer each has come, and how well that could show. Both 0 without depth."""

    def __init__(self, height: int, width: int) -> None:
        self._shape, self._grid = (height, width), cell_grid(height, width)
        self._planes = new_planes(2, *self._grid)
        self._lens: Lens | None = None
        self._kept: list[_Kept] = []  # oldest first

    def measure(self, depth: Depth | None, camera: CameraMotion, lens: Lens, step_s: float) -> Floats:
        """For each key frame."""
        if depth is None and not self._kept:
            return self._planes
        self._planes[:] = 0
        nearness = None if depth is None else _pooled(depth, self._shape, self._grid)
        self._follow(nearness, camera, lens, step_s)
        if nearness is not None:
            if self._kept:
                then = min(self._kept, key=lambda kept: abs(kept.age_s - COMPARED_S))
                picture(self._planes, *self._grid)[:] = _compared(nearness, then, self._rays(lens))
            self._kept.append(_Kept(nearness, np.eye(4), 0.0))
        return self._planes

    def _follow(self, nearness: Floats | None, camera: CameraMotion, lens: Lens, step_s: float) -> None:
        """Carry the kept depths over the camera's last step, and drop those that are too old."""
        step = None
        if self._kept and nearness is not None:
            step = _previous_from_now(camera, lens, _at(nearness, camera.corners))
        elif self._kept and self._kept[-1].age_s + step_s < LONGEST_GAP_S:
            step = _previous_from_now(camera, lens, _at(self._kept[-1].nearness, camera.matches))
        kept = [] if step is None else [_Kept(a, b @ step, age_s + step_s) for a, b, age_s in self._kept]
        self._kept = [each for each in kept[:-1] if each.age_s < 1.2 * COMPARED_S] + kept[-1:]

    def _rays(self, lens: Lens) -> Floats:
        """x and y, for each cell."""
        if lens is not self._lens:
            middles = (np.indices(self._grid)[::-1].reshape(2, -1).T + 0.5) * CELL - 0.5
            self._lens, self._cell_rays = lens, lens.rays(middles).T.reshape(2, *self._grid).astype(np.float32)
        return self._cell_rays


def _pooled(depth: Depth, shape: tuple[int, int], grid: tuple[int, int]) -> Floats:
    """1 / metres of the nearest point in each cell, so that legs and a lidar's few points count."""
    # As unsigned integers, positive floats keep their order. Less one, all that is unknown comes after them.
    bits = depth.values.view(f"u{depth.values.itemsize}")
    for side, cells in zip(shape, grid, strict=True):
        cell_px = CELL * len(bits) / side
        count = min(math.ceil(cell_px), TAPS)
        taps = ((np.arange(cells)[:, None] + (np.arange(count) + 0.5) / count) * cell_px).astype(int)
        bits = np.ascontiguousarray(((bits.take(taps, axis=0, mode="clip") - 1).min(axis=1) + 1).T)
    return np.nan_to_num(1 / depth._replace(values=bits.view(depth.values.dtype)).metres().clip(0.05))


def _at(cells: Floats, pixels: Table) -> Floats:
    columns, rows = np.clip(pixels // CELL, 0, np.subtract(cells.shape[::-1], 1)).astype(int).T
    return cells[rows, columns]


def _previous_from_now(camera: CameraMotion, lens: Lens, nearness: Floats) -> Matrix | None:
    """The camera's step in metres. Given each corner's depth, its shift is linear in the turn and the travel."""
    known = nearness > 0
    if np.count_nonzero(known) < FEWEST_CORNERS:
        return None
    now, before = lens.rays(camera.corners[known]), lens.rays(camera.matches[known])
    (x, y), shifts, axes = (now + before).T / 2, (before - now).T, np.eye(3, dtype=np.float32)[..., None]
    gains = np.concatenate([turn_shift(axes, x, y), travel_direction(axes, x, y) * nearness[known]], axis=1)
    motion = np.zeros(6)
    for scale_px in FIT_SCALES_PX:
        squared_px = ((shifts - motion @ gains) ** 2).sum(axis=0) * lens.focal**2
        weighted = gains * (camera.weights[known] / (1 + squared_px / scale_px**2))
        normal = (weighted @ gains.swapaxes(1, 2)).sum(axis=0) + 1e-5 * np.eye(6)
        motion = np.linalg.solve(normal, (weighted @ shifts[..., None]).sum(axis=0)[:, 0])
    step = np.eye(4)
    step[:3, :3], step[:3, 3] = cv2.Rodrigues(-motion[:3])[0], -motion[3:]
    return step


def _compared(nearness: Floats, then: _Kept, rays: Floats) -> Floats:
    """Only what lies outside the range of 3x3 earlier cells counts, since edges are never exactly in place."""
    seen = np.stack([*rays, np.ones_like(nearness), nearness])
    x, y, ahead = np.tensordot(then.then_from_now[:3].astype(np.float32), seen, 1)
    ahead = np.maximum(ahead, 0.05)
    rows, columns = np.indices(nearness.shape, np.float32)
    columns += (x / ahead - rays[0]) / np.gradient(rays[0], axis=1).clip(1e-4)
    rows += (y / ahead - rays[1]) / np.gradient(rays[1], axis=0).clip(1e-4)
    filled = np.where(then.nearness > 0, then.nearness, np.float32(1e3))
    there, nearest, furthest = (
        cv2.remap(each, columns, rows, cv2.INTER_NEAREST)
        for each in (then.nearness, cv2.dilate(then.nearness, None), cv2.erode(filled, None))
    )
    expected, known = nearness / ahead, (nearness > 1 / FURTHEST_M) & (nearest > 0)
    errors = np.abs(expected - there)[known & (there > 0)]
    noise = 1.5 * float(np.median(errors) if len(errors) else 0) + LEAST_NOISE_PER_M
    excess = expected - np.minimum(np.maximum(expected, furthest), nearest)
    approach = excess / (np.abs(excess) + 4 * noise + 2 * RELATIVE_ERROR * expected)
    # What slides along a surface leaves the depth as it was, so an unchanged depth is given as unknown.
    changed = cv2.dilate((known & (np.abs(approach) > CHANGED)).astype(np.uint8), np.ones((REACH, REACH), np.uint8))
    return np.stack([approach, 0.1 + 0.9 * nearness / (nearness + 40 * noise)]) * (known * changed)
