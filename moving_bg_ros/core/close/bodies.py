"""An object's pixels: the judge's confidence, as the close look has corrected it."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Mask, Table
from ..compiled.fixed_point import ONE
from ..frame.resampling import resampled
from ..judge.stage import SURE_LOGIT
from .boxes import Box
from .cues import Scene
from .layers import CELLS, SIDE
from .look import Candidate

OUTLINE_LOGIT = -0.7  # The best on the validation clips; F is highest a little under even odds.
RIM = 0.2  # of a box's longer side, over which its body may reach beyond it
FINER = 2.0  # Where the judge's pixels are this much finer than a window's, they count for more, and correct the box.


class Body(NamedTuple):
    levels: Mask  # on the scale of the judge's confidence
    left: float
    top: float
    step: float  # input pixels in one of these

    def moved(self, x: float, y: float) -> Body:
        return self._replace(left=self.left + x, top=self.top + y)

    def paint(self, box: list[int], outline: float, mask: Mask) -> None:
        """Set its pixels within a box, which is left, top, width and height."""
        left, top, width, height = box
        levels = resampled(
            self.levels, (left - self.left) / self.step, (top - self.top) / self.step, 1 / self.step, (height, width)
        )
        outline = min(outline, cv2.minMaxLoc(levels)[1] - 16)  # A faint object has its likeliest pixels at least.
        mask[top : top + height, left : left + width] |= cv2.threshold(levels, outline, 255, cv2.THRESH_BINARY)[1]


def body_of(candidate: Candidate, scene: Scene) -> Body:
    """As fine as the window or the judge's confidence, whichever is finer."""
    (left, top, right, bottom), step = candidate.box, min(candidate.window.scale, scene.factor)
    rim = RIM * max(right - left, bottom - top) + step
    left, top = (step * max(math.floor((edge - rim) / step), 0) for edge in (left, top))
    right, bottom = min(right + rim, scene.shape[1]), min(bottom + rim, scene.shape[0])
    levels = np.empty((math.ceil((bottom - top) / step), math.ceil((right - left) / step)), np.uint8)
    added = np.ascontiguousarray(candidate.corrections.reshape(CELLS, CELLS, 2, 2).swapaxes(1, 2), np.float32)
    added, (x, y, scale), shape = added.reshape(SIDE, SIDE) * (127.5 / SURE_LOGIT / ONE), candidate.window, levels.shape
    if scale > FINER * scene.factor:
        added /= FINER
    added = resampled(added, (left - x) / scale, (top - y) / scale, step / scale, shape)
    judged = resampled(scene.confidence, left / scene.factor, top / scene.factor, step / scene.factor, shape)
    cv2.add(judged, added, levels, dtype=cv2.CV_8U)
    return Body(levels, left, top, step)


def with_fitted_boxes(candidates: list[Candidate], scene: Scene) -> tuple[list[Candidate], dict[int, Body]]:
    """Also the bodies that this took, by their rows."""
    likely, fitted, bodies = [row for row, each in enumerate(candidates) if each.mover > 0], list(candidates), {}
    for row in likely:
        if (each := candidates[row]).window.scale > FINER * scene.factor:
            others, bodies[row] = [candidates[other].box for other in likely if other != row], body_of(each, scene)
            box = fitted_box(each.box, bodies[row], np.reshape(others, (-1, 4)))
            fitted[row] = each._replace(box=box, box_error=each.box_error / FINER**2)
    return fitted, bodies


def fitted_box(box: Box, body: Body, others: Table) -> Box:
    """Out to the limbs that are joined to its inside and lie in no other box. Never in: masks often lack legs."""
    origin = np.array((body.left, body.top) * 2)
    free = cv2.threshold(body.levels, 127, 1, cv2.THRESH_BINARY)[1]
    inner, *rest = ((np.vstack([box, others]) - origin) / body.step).round().clip(0).astype(int).tolist()
    inside = np.s_[inner[1] : inner[3], inner[0] : inner[2]]
    own = free[inside].copy()
    for left, top, right, bottom in rest:
        free[top:bottom, left:right] = 0
    free[inside] = own
    count, labels, stats, _ = cv2.connectedComponentsWithStats(free, ltype=cv2.CV_16U)
    joined = stats[1:][2 * np.bincount(labels[inside].ravel(), minlength=count)[1:] > stats[1:, cv2.CC_STAT_AREA]]
    if not len(joined):
        return box
    tight = np.r_[joined[:, :2].min(axis=0), (joined[:, :2] + joined[:, 2:4]).max(axis=0)] * body.step + origin
    return tuple(np.r_[np.minimum(tight, box)[:2], np.maximum(tight, box)[2:]].tolist())
