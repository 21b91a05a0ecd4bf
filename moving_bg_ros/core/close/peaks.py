"""The fine pass: places where the full-size frame differs from two earlier ones, as it does under a small mover."""

from __future__ import annotations

import math

import cv2
import numpy as np

from ..arrays import Floats, Matrix, Table
from ..background.carry import within_frame
from ..camera.projection import projected
from ..compiled import Workers, inline, kernel
from ..compiled.patch import SIDE, Patch, at, columns, larger, mean, read_stored, rows, smaller
from ..compiled.planes import blend, load, look_ahead, tiles
from ..frame.ignored import Ignored
from .history import Alignment, Earlier
from .snapshot import Snapshot

SLACK_PX = 0.4  # An edge is never aligned exactly, so this much of its slope is forgiven.
SURROUND = 7  # tiles a side, whose differences a peak must stand out from
LEAST_RATIO = 1.8
FAINTEST = 0.01  # of the frame's contrast: the difference that even a clean surround is taken to have
PX_A_PROPOSAL = 64  # of the frame's mean side
PEAK_PX = 10  # what a peak's object is taken to measure
REST_S = 0.25  # A peak is not proposed again for this long, so that others get their turn.


class FinePass:
    def __init__(self, ignored: Ignored, workers: Workers) -> None:
        self._ignored, self._workers = ignored, workers
        self._peaks = np.empty((0, 2))  # clearest first
        self._resting = np.empty((0, 3))  # the places that were proposed of late, and the time since
        self._count = 0  # of the proposals in a search
        self.clutter = 0.0  # how clear even the lesser peaks are, as they are in snow

    def follow(self, frame_from_previous: Matrix, step_s: float) -> None:
        """For each key frame."""
        resting = self._resting = self._resting[self._resting[:, 2] + step_s < REST_S]
        resting[:, :2], resting[:, 2] = projected(frame_from_previous, resting[:, :2]), resting[:, 2] + step_s

    def search(self, now: Snapshot, earlier: tuple[Earlier, ...], contrast: float) -> None:
        (one, other), shape = earlier[-2:], now.shapes[0]
        strengths, across, down = measured = np.empty((3, *map(tiles, shape)), np.float32)
        planes = now.grey[0], one.snapshot.grey[0], other.snapshot.grey[0]
        by_tile = (_by_tile(each.alignment) for each in (one, other))
        self._workers.over_rows(_differ, len(strengths), *planes, *by_tile, shape, measured)
        ratios = strengths / (cv2.blur(strengths, (SURROUND, SURROUND)) + np.float32(FAINTEST * contrast))
        found = np.flatnonzero((ratios > LEAST_RATIO) & (strengths >= cv2.dilate(strengths, None)))
        found = found[np.argsort(-ratios.flat[found], kind="stable")]
        self._peaks = np.column_stack([across.flat[found], down.flat[found]]).astype(float)
        self._count = math.ceil(math.sqrt(shape[0] * shape[1]) / PX_A_PROPOSAL)
        beyond = found[2 * self._count :]
        self.clutter = float(ratios.flat[beyond[0]] / LEAST_RATIO - 1) if len(beyond) else 0.0

    def proposals(self, taken: Table) -> Table:
        """Boxes round the clearest peaks that lie in none of those `taken`, and were not just proposed."""
        peaks = (
            self._peaks[[self._ignored.allows(x, y) for x, y in self._peaks.tolist()]]
            if self._ignored.allowed is not None
            else self._peaks
        )
        boxes = np.concatenate([taken.reshape(-1, 4), _boxes_round(self._resting[:, :2], 2 * PEAK_PX)])
        x, y = peaks[: 4 * (self._count + len(boxes))].T[..., None]
        covered = (boxes[:, 0] < x) & (x < boxes[:, 2]) & (boxes[:, 1] < y) & (y < boxes[:, 3])
        chosen = peaks[np.flatnonzero(~covered.any(axis=1))[: self._count]]
        self._resting = np.concatenate([self._resting, np.column_stack([chosen, np.zeros(len(chosen))])])
        return _boxes_round(chosen, PEAK_PX)


def _by_tile(alignment: Alignment) -> Alignment:
    times = alignment.spacing / SIDE
    return Alignment(cv2.resize(alignment.nodes, None, fx=times, fy=times), SIDE, alignment.gain)


def _boxes_round(places: Table, side: float) -> Table:
    return np.concatenate([places - side / 2, places + side / 2], axis=1)


@inline
def _excess(now: Patch, then: np.ndarray, alignment: Alignment, column: int, row: int, shape: tuple[int, int]) -> Patch:
    """The signed difference, less what the slack explains."""
    x, y, r, c = np.float32(column * SIDE), np.float32(row * SIDE), np.uint64(row), np.uint64(column)
    shift_x, shift_y, offset = alignment.nodes[r, c, 0], alignment.nodes[r, c, 1], alignment.nodes[r, c, 2]
    from_x, from_y = x + shift_x, y + shift_y
    left, top = math.floor(from_x), math.floor(from_y)
    place = at(then, 0, left, top)
    a, b, c, d = read_stored(place, 0, 0), read_stored(place, 1, 0), read_stored(place, 0, 1), read_stored(place, 1, 1)
    expected = blend(blend(a, b, from_x - left), blend(c, d, from_x - left), from_y - top)
    difference, slack = now - expected * alignment.gain - offset, SLACK_PX * larger(abs(a - d), abs(b - c))
    excess = difference - smaller(larger(difference, 0 - slack), slack)
    height, width = shape
    if min(left, x, top, y) >= 1 and max(left, x) < width - SIDE - 1 and max(top, y) < height - SIDE - 1:
        return excess
    seen = within_frame(from_x - 1, from_y - 1, height - 2, width - 2)
    return excess * seen * within_frame(float(x), float(y), height, width)


@kernel
def _differ(
    first: int, end: int, now: np.ndarray, one: np.ndarray, other: np.ndarray, to_one: Alignment, to_other: Alignment,
    shape: tuple[int, int], measured: Floats,
) -> None:  # fmt: skip
    """For each tile: the strength of what differs from both frames in the same way, and where its middle is."""
    for r in range(first, end):
        for c in range(measured.shape[2]):
            x, y = c * SIDE, r * SIDE
            look_ahead(now, 1, x, y)
            look_ahead(one, 1, x, y + int(to_one.nodes[r, c, 1]))
            look_ahead(other, 1, x, y + int(to_other.nodes[r, c, 1]))
            pixels = load(now, 0, x, y)
            a, b = _excess(pixels, one, to_one, c, r, shape), _excess(pixels, other, to_other, c, r, shape)
            shared = larger(larger(smaller(a, b), 0 - larger(a, b)), 0)
            energy = shared * shared
            total = mean(energy) + np.float32(1e-6)
            measured[0, r, c] = math.sqrt(total)
            measured[1, r, c] = x + 0.5 + mean(energy * columns()) / total
            measured[2, r, c] = y + 0.5 + mean(energy * rows()) / total
