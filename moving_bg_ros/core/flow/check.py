"""The motion check: which cells move as no static point could."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ...arrays import Floats, Mask
from ...calibration import Calibration
from ..camera.klt import mismatch
from ..camera.registration import CameraMotion
from ..compiled import Workers, kernel
from ..compiled.numerics import quantile
from ..compiled.patch import MARGIN, SIDE, root, smaller
from ..compiled.planes import blend, load, load_pair, new_planes, picture, ramp, store, store_pair
from ..frame.frame import Frame
from . import cells as cell
from .cells import CELL, Motion
from .ground import fit_ground
from .lens import Lens
from .matching import COST, PLANE_X, PLANE_Y, RESIDUAL_X, RESIDUAL_Y, XX, XY, YY, Flow, across_edges, tensor_at
from .parallax import Parallax
from .plain import mark_enclosed

# In squared grey levels.
USUAL_MISMATCH = 1.5
LEAST_MISMATCH = 1.3  # what even noise-free video leaves, from interpolation
MATCH_NOISE = 0.32  # these three scale with the noise
FAINT_EDGE = 1.7
FAINT_CORNER = 2.6

# The tolerance: the own shift at which a cell is half believed to move.
SLOWEST = 0.0028  # of the frame's diagonal, a second
FINEST_PX = 0.017
JITTER_TIMES = 3.2  # the own shift of the scene's typical cell
DEEP_JITTER_DISCOUNT = 0.57  # in a street much of that comes from near walls, which have their own allowance
NEAR_MOVER_DISCOUNT = 0.31
DOUBT = 0.4  # belief rises from 1 - DOUBT to 1 + DOUBT tolerances
PROOF_TOLERANCES = 0.72

SPEED_MEMORY_S = 0.29
STOPPED = 0.55  # a cell's averaged speed counts only while its present speed is at least this share of it
LINEAR_PX = 0.5
CLEAR_GAIN = 0.2
CLEAR_LONG_GAIN = 1.8
POOR_MATCH = 0.15  # mismatch, relative to the squared gradient
BESIDE_PX, ABOVE_PX = 3, 16

# Layers kept here: the error to expect, the cell's speed, and its own shift averaged up to now and up to before.
_ERROR, _SPEED, _LATELY_X, _LATELY_Y, _EARLIER_X, _EARLIER_Y = range(6)


class MotionCheck:
    def __init__(self, frame: Frame, unusable: Mask, strictness: float, workers: Workers) -> None:
        self._unusable, self._strictness, self._workers = unusable, strictness, workers
        self._lens = Lens(None, *frame.shape)
        self._parallax = Parallax()
        self.flow = Flow(frame, workers)
        self.cells = new_planes(cell.LAYERS, *self.flow.shape)
        self._own = new_planes(6, *self.flow.shape)
        self._frames = 0

    def measure(
        self,
        frame: Frame,
        previous: Frame,
        camera: CameraMotion,
        calibration: Calibration | None,
        movers: Mask,
        step_s: float,
    ) -> Motion:
        """`movers` are those of the previous frame."""
        if calibration != self._lens.calibration:
            self._lens = Lens(calibration, *frame.shape)
        with self._workers.meanwhile(self._parallax.observe, camera, self._lens, step_s):
            self.flow.measure(frame, previous, camera.previous_from_frame)
        flow, shape, cells, own, depth = self.flow.field, self.flow.shape, self.cells, self._own, self._parallax.depth
        noise = (self.flow.typical_mismatch + LEAST_MISMATCH) / (USUAL_MISMATCH + LEAST_MISMATCH)

        _trace_back(flow, *shape, movers, _beside(movers, depth), self._unusable, cells, own)
        fit_ground(flow, shape, quantile(camera.errors_px[camera.weights == 1], 0.5), cells)
        self._parallax.explain(flow, self._lens, shape, cells, own)
        self._workers.over_rows(_compare_matches, *shape, flow, frame.pyramid[0], previous.pyramid[0], noise, cells)

        self._frames += 1
        _average_speed(flow, cells, *shape, max(1 - math.exp(-step_s / SPEED_MEMORY_S), 1 / self._frames), noise, own)
        _judge(flow, own, *shape, self._tolerance_px(frame, step_s), depth, noise, cells)
        mark_enclosed(flow, *shape, noise, cells)
        return Motion(camera.previous_from_frame, step_s, cells, camera.exposure, noise, depth)

    def _tolerance_px(self, frame: Frame, step_s: float) -> float:
        flow, own = (picture(each, *self.flow.shape)[:, ::3, ::3] for each in (self.flow.field, self._own))
        textured = flow[XX] + flow[YY] > FAINT_EDGE
        # Their median. On blank water they may all be the mover's, so a tenth of all cells always have a say.
        jitter = quantile(own[_SPEED] * textured, 1 - max(np.count_nonzero(textured) / textured.size, 0.1) / 2)
        jitter *= 1 - DEEP_JITTER_DISCOUNT * self._parallax.depth
        crawl = SLOWEST * math.hypot(*frame.shape) * step_s + FINEST_PX
        return self._strictness * math.hypot(crawl, JITTER_TIMES * jitter)


def _beside(movers: Mask, depth: float) -> Mask:
    """The movers, grown. In a street it is often only feet or wheels that give one away, so they grow upward."""
    element = np.ones((2 * BESIDE_PX + 1 + int(ABOVE_PX * depth), 2 * BESIDE_PX + 1), np.uint8)
    return cv2.dilate(movers, element, anchor=(BESIDE_PX, BESIDE_PX))


@kernel
def _trace_back(
    flow: Floats, rows: int, columns: int, movers: Mask, beside: Mask, unusable: Mask, cells: Floats, own: Floats
) -> None:
    """Look up what the previous frame knew of the place that each cell comes from."""
    last_y, last_x = len(movers) - 1, movers.shape[1] - 1
    for row in range(rows):
        for column in range(columns):
            r, c, x, y = MARGIN + row, MARGIN + column, column * CELL + CELL // 2, row * CELL + CELL // 2
            plane_x, plane_y = flow[PLANE_X, r, c], flow[PLANE_Y, r, c]
            shift_x, shift_y = plane_x + flow[RESIDUAL_X, r, c], plane_y + flow[RESIDUAL_Y, r, c]
            from_x, from_y = min(max(int(x + shift_x), 0), last_x), min(max(int(y + shift_y), 0), last_y)
            still_x, still_y = min(max(int(x + plane_x), 0), last_x), min(max(int(y + plane_y), 0), last_y)
            cells[cell.SHIFT_X, r, c], cells[cell.SHIFT_Y, r, c] = shift_x, shift_y
            cells[cell.SEEN, r, c] = (unusable[min(y, last_y), min(x, last_x)] | unusable[still_y, still_x]) == 0
            cells[cell.ON_MOVER, r, c] = movers[from_y, from_x] > 0
            cells[cell.NEAR_MOVER, r, c] = beside[from_y, from_x] == cell.ACTIVE
            from_r, from_c = MARGIN + from_y // CELL, MARGIN + from_x // CELL
            own[_EARLIER_X, r, c], own[_EARLIER_Y, r, c] = (
                own[_LATELY_X, from_r, from_c],
                own[_LATELY_Y, from_r, from_c],
            )


@kernel
def _compare_matches(
    first: int, end: int, columns: int, flow: Floats, level: Floats, previous: Floats, noise: float, cells: Floats
) -> None:
    for row in range(first, end):
        for column in range(columns):
            r, c, left, top = MARGIN + row, MARGIN + column, column * CELL - 2, row * CELL - 2
            static_x, static_y, cost = cells[cell.STATIC_X, r, c], cells[cell.STATIC_Y, r, c], flow[COST, r, c]
            x, y = cells[cell.SHIFT_X, r, c] - static_x, cells[cell.SHIFT_Y, r, c] - static_y
            if x * x + y * y > LINEAR_PX**2 and cells[cell.SEEN, r, c]:
                worse_by = mismatch(load(level, 0, left, top), previous, left + static_x, top + static_y) - cost
            else:  # So short a way off, the gradients tell the mismatch.
                worse_by = flow[XX, r, c] * x * x + 2 * flow[XY, r, c] * x * y + flow[YY, r, c] * y * y
            cells[cell.GAIN, r, c] = cells[cell.SEEN, r, c] * worse_by / (cost + MATCH_NOISE * noise)


@kernel
def _average_speed(
    flow: Floats, cells: Floats, rows: int, columns: int, rate: float, noise: float, own: Floats
) -> None:
    """Averaging along each cell's path finds slow movers, and cancels ripples and swaying leaves."""
    for r in range(0, rows, SIDE):
        for c in range(0, columns, SIDE):
            shift, static = load_pair(cells, cell.SHIFT_X, c, r), load_pair(cells, cell.STATIC_X, c, r)
            x, y = shift[0] - static[0], shift[1] - static[1]
            # A long shift that matches hardly better than none is a wrong match.
            better = ramp(load(cells, cell.GAIN, c, r), 0, CLEAR_LONG_GAIN)
            trust = blend(load(cells, cell.SEEN, c, r), better, x * x + y * y > LINEAR_PX**2)
            x, y = x * trust, y * trust
            earlier_x, earlier_y = load_pair(own, _EARLIER_X, c, r)
            lately_x, lately_y = blend(earlier_x, x, rate), blend(earlier_y, y, rate)
            store_pair(own, _LATELY_X, c, r, lately_x, lately_y)
            xx, xy, yy = tensor_at(flow, c, r)
            lately, now = across_edges(xx, xy, yy, lately_x, lately_y), across_edges(xx, xy, yy, x, y)
            store(own, _SPEED, c, r, root(smaller(lately, now * (1 / STOPPED**2)) / (xx + yy + FAINT_EDGE * noise)))


@kernel
def _judge(
    flow: Floats, own: Floats, rows: int, columns: int, tolerance_px: float, depth: float, noise: float, cells: Floats
) -> None:
    for r in range(0, rows, SIDE):
        for c in range(0, columns, SIDE):
            tolerance = tolerance_px + load(own, _ERROR, c, r)
            proof = load(cells, cell.PROOF, c, r) / (PROOF_TOLERANCES * tolerance)
            store(cells, cell.PROOF, c, r, ramp(proof, 1 - DOUBT, 1 + DOUBT))

            tolerance *= 1 - NEAR_MOVER_DISCOUNT * load(cells, cell.NEAR_MOVER, c, r)
            speed, (xx, xy, yy) = load(own, _SPEED, c, r) / tolerance, tensor_at(flow, c, r)
            # In a street, near walls stretch and glint so much that a poor match means nothing.
            matched = 1 - depth * ramp(load(flow, COST, c, r) / (xx + yy + 0.1), POOR_MATCH, 2 * POOR_MATCH)
            better = ramp(load(cells, cell.GAIN, c, r), 0, CLEAR_GAIN)
            store(cells, cell.MOVING, c, r, ramp(speed, 1 - DOUBT, 1 + DOUBT) * better * matched)

            # A corner can show that it stays. A straight edge may be sliding along itself, and counts for little.
            corner = (xx * yy - xy * xy) / (xx + yy + 1e-3) + 0.08 * (xx + yy)
            telling = load(cells, cell.SEEN, c, r) * corner / (corner + FAINT_CORNER * noise)
            store(cells, cell.STILL, c, r, ramp(speed, 1 - DOUBT, (1 - DOUBT) / 2) * telling)
