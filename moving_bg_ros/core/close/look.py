"""One look at one window: cut it, run the network, and read off the objects."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Shorts, Table
from ..compiled import inline, kernel
from ..compiled.fixed_point import ONE
from ..compiled.planes import aligned_zeros
from ..judge.stage import SURE_LOGIT
from ..network.convolution import Layout
from ..network.layers import Weights
from ..network.network import Network, Outputs
from .boxes import Box, iou
from .cues import CUE, INPUTS, LARGEST, Scene, Window
from .layers import ANCHORS, BOX, BOX_ERROR, CELLS, LAYERS, MOVER, MOVING, SHIFT, SHIFT_ERROR, SIDE, SNOW, STRIDE

SHIFT_TAIL = 2.5  # times the mean error, since a shift that is off is often far off
LEAST_LOGIT = -2.0  # A fainter object is not worth a track.
SAME_IOU = 0.35  # Anchors whose boxes overlap this much speak of one object.


class Candidate(NamedTuple):
    """An object, as one look has seen it."""

    box: Box
    mover: float  # the logit that it is one, even if it pauses
    moving: float  # and that it moves now
    box_error: float  # as a share of its size
    velocity: tuple[float, float]  # input pixels a second, over the ground
    velocity_error: float
    peak: float  # the highest logit of a pixel in its middle
    window: Window
    corrections: Shorts  # the window's, to the judge's logits

    @property
    def logit(self) -> float:
        """That it is real, and moves. The weights are those of a logistic fit to the validation clips."""
        return 0.8 * self.moving + 0.25 * (self.peak - 2)

    @property
    def middle(self) -> tuple[float, float]:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2


class Looker:
    def __init__(self, weights: Weights) -> None:
        flat = aligned_zeros(CELLS * CELLS * INPUTS, np.int16)
        self.cues = flat.reshape(CELLS, CELLS, INPUTS)
        self._network = Network(LAYERS, weights, flat, Layout(0, CELLS * INPUTS, INPUTS, 2, CELLS, CELLS, 0))
        self.objects, self._bodies = self._network.activations("objects"), self._network.activations("bodies")
        self._found = np.empty((ANCHORS * ANCHORS, 11))

    def look(self, scene: Scene, window: Window) -> tuple[list[Candidate], float]:
        """The objects, and the logit that snow falls."""
        scene.cut(window, self.cues)
        self._network.run()
        age_s = scene.earlier[0].age_s
        count, snow = _read(self.objects, self._bodies, self.cues, window, age_s, scene.shape, self._found)
        corrections = self._bodies[..., :4].copy() if count else self._bodies
        return [
            Candidate((left, top, right, bottom), mover, moving, error, (x, y), speed_error, peak, window, corrections)
            for left, top, right, bottom, mover, moving, error, x, y, speed_error, peak in self._found[:count].tolist()
        ], snow


@inline
def _edge(objects: Outputs, r: int, c: int, side: int) -> float:
    """In the window's pixels."""
    reach = math.sinh(min(objects[r, c, BOX + side] / ONE, 4.0)) * STRIDE
    return ((r if side % 2 else c) + 0.5) * STRIDE + (reach if side > 1 else -reach)


@inline
def _peak(bodies: Outputs, cues: Shorts, box: Box) -> float:
    (left, top, right, bottom), peak = box, -SURE_LOGIT
    across, down = (right - left) / 5, (bottom - top) / 5
    for y in range(max(int(top + down), 0), min(int(bottom - down) + 1, SIDE)):
        for x in range(max(int(left + across), 0), min(int(right - across) + 1, SIDE)):
            r, c, k = y // 2, x // 2, y % 2 * 2 + x % 2
            peak = max(peak, (2 * cues[r, c, CUE.confidence + k] / LARGEST - 1) * SURE_LOGIT + bodies[r, c, k] / ONE)
    return min(peak, SURE_LOGIT)


@kernel
def _read(
    objects: Outputs, bodies: Outputs, cues: Shorts, window: Window, age_s: float, shape: tuple[int, int], found: Table
) -> tuple[int, float]:
    """Fills `found` with Candidate's numbers. The surest anchor leads, and those that agree with it vote on its box."""
    boxes, logits, snow = np.empty((ANCHORS * ANCHORS, 4)), np.empty(ANCHORS * ANCHORS), 0.0
    for anchor in range(len(logits)):
        r, c = divmod(anchor, ANCHORS)
        logits[anchor], snow = objects[r, c, MOVER] / ONE, snow + objects[r, c, SNOW] / ONE
        for side in range(4 if logits[anchor] > LEAST_LOGIT else 0):
            boxes[anchor, side] = _edge(objects, r, c, side)
    count = 0
    while True:
        leader = 0
        for anchor in range(len(logits)):
            leader = anchor if logits[anchor] > logits[leader] else leader
        if logits[leader] <= LEAST_LOGIT:
            return count, snow / len(logits)
        row, (r, c), votes = found[count], divmod(leader, ANCHORS), 0.0
        row[:4], row[4], row[5] = 0.0, logits[leader], objects[r, c, MOVING] / ONE
        row[6], to_speed = math.exp(objects[r, c, BOX_ERROR] / ONE), window.scale / age_s
        for axis in range(2):
            row[7 + axis] = math.sinh(objects[r, c, SHIFT + axis] / ONE) * to_speed
        row[9] = SHIFT_TAIL * math.exp(objects[r, c, SHIFT_ERROR] / ONE) * to_speed
        for anchor in range(len(logits)):
            if anchor == leader or (logits[anchor] > LEAST_LOGIT and iou(boxes[anchor], boxes[leader]) > SAME_IOU):
                vote, logits[anchor] = (1 + math.exp(-logits[anchor])) ** -2, -math.inf
                votes += vote
                for side in range(4):
                    row[side] += vote * boxes[anchor, side]
        row[10] = _peak(bodies, cues, (row[0] / votes, row[1] / votes, row[2] / votes, row[3] / votes))
        for side in range(4):
            edge = (window.top if side % 2 else window.left) + row[side] / votes * window.scale
            row[side] = min(max(edge, 0.0), shape[1 - side % 2])
        count += min(row[2] - row[0], row[3] - row[1]) >= 1
