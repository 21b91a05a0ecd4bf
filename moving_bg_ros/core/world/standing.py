"""Remembers how near objects look, so that one that stops stays an obstacle while it is seen to stand there."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from ..arrays import Image, Mask, Table
from ..frame.resampling import resampled
from ..ground.obstacles import Area, areas_of
from ..ground.view import GroundView
from ..results import Detection, Result

WITHIN_M, MOST_OBJECTS = 8.0, 16  # of the camera; the nearest are remembered
LONGEST_S = 60.0  # since it was last seen to move
MISSED_S, HIDDEN_S = 0.5, 3.0  # For this long unseen it is still marked; and for this long, looked for.
PATCH_PX, SEARCH_PX = 40, 5  # its longer side; and how far round its place it is looked for, at that scale
ALIKE = 0.4  # of the mismatch that the background beside it leaves


@dataclass
class _Memory:
    areas: tuple[Area, ...]
    point: np.ndarray  # in the world, behind its box's middle
    patch: Image
    outline: Mask  # its pixels in the patch, with a rim
    unlike: float  # the mismatch between the patch and that background
    brightness: float  # of the frame
    step: float  # metres, for a pixel of the patch
    middle: np.ndarray  # in the last frame
    stood_s: float = 0.0
    unseen_s: float = 0.0


class Standing:
    def __init__(self) -> None:
        self._memories: dict[int, _Memory] = {}

    def update(self, image: Image, result: Result, step_s: float) -> tuple[Area, ...]:
        """For every frame. Returns the areas of those that are still where they were."""
        view, fresh = result.ground, {}
        if view and view.height_m < WITHIN_M:
            ranges = ((_range_m(areas_of(each, view), view), row) for row, each in enumerate(result.detections))
            near = sorted(each for each in ranges if each[0] < WITHIN_M)[:MOST_OBJECTS]
            fresh = {result.detections[row].id: (result.detections[row], range_m) for range_m, row in near}
        for number, memory in list(self._memories.items()):
            memory.stood_s, memory.unseen_s = memory.stood_s + step_s, memory.unseen_s + step_s
            # The box of what has stopped shrinks, and so seems to go away. Only a nearer one replaces it at once.
            came_nearer = view and number in fresh and fresh[number][1] <= _range_m(memory.areas, view)
            if view and not came_nearer and memory.stood_s < LONGEST_S and _is_there(memory, image, view):
                memory.unseen_s = 0.0
            elif number in fresh or memory.unseen_s > HIDDEN_S:
                del self._memories[number]
        if view is None:
            return ()
        marked = tuple(area for each in self._memories.values() if each.unseen_s < MISSED_S for area in each.areas)
        for number in fresh.keys() - self._memories.keys():
            self._memories[number] = _remembered(*fresh[number], image, result.mask, view)
        return marked


def _range_m(areas: Iterable[Area], view: GroundView) -> float:
    """Over the ground, to the middle of the nearest."""
    return min((math.dist(each.middle, view.world_from_camera[:2, 3]) for each in areas), default=math.inf)


def _remembered(found: Detection, range_m: float, image: Image, mask: Mask, view: GroundView) -> _Memory:
    middle, (_, _, width, height) = np.array(found.centre), found.xywh
    (ray,), scale = view.rays(middle[None]), max(width, height, PATCH_PX) / PATCH_PX
    distance_m = min(range_m / max(math.hypot(*ray[:2]), 1e-6), 2 * WITHIN_M)
    size = math.ceil(width / scale) + 2, math.ceil(height / scale) + 2
    outline = cv2.dilate(_cut(mask, middle, scale, size), None)
    point = view.world_from_camera[:3, 3] + distance_m * ray
    patch, aside = _cut(image, middle, scale, size), np.array([width + SEARCH_PX * scale, 0])
    unlike = min(_mismatch(image, middle + side * aside, scale, patch, outline) for side in (-1, 1))
    return _Memory(
        tuple(areas_of(found, view)), point, patch, outline, unlike, _brightness(image), scale * distance_m, middle
    )


def _is_there(memory: _Memory, image: Image, view: GroundView) -> bool:
    offset = memory.point - view.world_from_camera[:3, 3]
    distance_m = float(np.linalg.norm(offset))
    middle = _pixel_of(offset / distance_m, memory.middle, view)
    if not (np.isfinite(middle).all() and (middle >= 0).all() and (middle < image.shape[1::-1]).all()):
        return False
    memory.middle = middle
    patch = cv2.convertScaleAbs(memory.patch, alpha=_brightness(image) / memory.brightness)
    return _mismatch(image, middle, memory.step / distance_m, patch, memory.outline) < ALIKE * memory.unlike


def _mismatch(image: Image, middle: np.ndarray, scale: float, patch: Image, outline: Mask) -> float:
    """Where the patch fits best, near `middle`."""
    around = _cut(image, middle, scale, (outline.shape[1] + 2 * SEARCH_PX, len(outline) + 2 * SEARCH_PX))
    if around.ndim != patch.ndim:  # The camera has changed between colour and grey.
        return math.inf
    return float(cv2.matchTemplate(around, patch, cv2.TM_SQDIFF, mask=outline).min())


def _brightness(image: Image) -> float:
    return float(image[::16, ::16].mean()) + 1


def _pixel_of(direction: np.ndarray, start: np.ndarray, view: GroundView) -> np.ndarray:
    """By Newton's method, which serves any lens. NaN if it is not in view."""
    pixel: Table = start
    for _ in range(3):
        here, right, lower = view.rays(pixel + np.array([(0, 0), (1, 0), (0, 1)]))
        if not here @ direction > 0.5:
            return np.full(2, np.nan)
        pixel = pixel + np.linalg.lstsq(np.column_stack([right - here, lower - here]), direction - here, rcond=None)[0]
    return pixel


def _cut(image: np.ndarray, middle: np.ndarray, scale: float, size: tuple[int, int]) -> np.ndarray:
    """Sampled twice as finely and then halved, against aliasing."""
    left, top = middle - np.multiply(size, scale / 2)
    fine = resampled(image, left, top, scale / 2, (2 * size[1], 2 * size[0]))
    return cv2.resize(fine, size, interpolation=cv2.INTER_AREA)
