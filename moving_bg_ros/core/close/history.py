"""The last half second or so of frames, each aligned with the latest by the ground's motion."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ..arrays import Floats, Image, Mask
from ..background.model import SceneMotion
from ..camera.klt import FINE_PX, Template, descend, template_at
from ..compiled import inline, kernel
from ..compiled.patch import SIDE, mean
from ..compiled.planes import picture, sample
from ..flow.cells import CELL, cell_grid
from ..frame.scaling import Scaling
from .sampling import mixed, tap
from .snapshot import Snapshot

AGES_S = (0.1, 0.3, 0.6)  # of the frames that the latest is compared with; the oldest shows what is slow
KEPT_APART_S = 0.075
REFINING_STEPS = 3


class Alignment(NamedTuple):
    """How a kept frame maps onto the latest."""

    nodes: Floats  # rows x columns x 3: the ground's shift in x and y since then, and what to add to the brightness
    spacing: float  # of the nodes, in pixels; the first lies half of that from the edges
    gain: float


class Earlier(NamedTuple):
    snapshot: Snapshot
    alignment: Alignment
    age_s: float


@dataclass
class _Kept:
    snapshot: Snapshot
    shifts: Floats  # at each node
    age_s: float = 0.0
    gain: float = 1.0
    offset: float = 0.0


class History:
    def __init__(self, first: Image, scaling: Scaling, in_colour: bool) -> None:
        self._scaling, self._in_colour = scaling, in_colour
        self._spacing = float(max(2 * SIDE, SIDE * round(scaling.factor)))
        # OpenCV 4.5 cannot resize a single node.
        rows, columns = (max(math.ceil(side / self._spacing), 2) for side in scaling.input_shape)
        self._nodes = ((np.indices((rows, columns))[::-1].transpose(1, 2, 0) + 0.5) * self._spacing).astype(np.float32)
        self._kept: list[_Kept] = []  # oldest first
        self._spares: list[Snapshot] = []
        self._take(first)

    def advance(self, image: Image, motion: SceneMotion, movers: Mask) -> tuple[Earlier, ...]:
        """Make `image` the `latest`. Returns the kept frames that are nearest to AGES_S."""
        self._follow(motion)
        earlier = [min(self._kept, key=lambda kept: abs(math.log(kept.age_s / age_s))) for age_s in AGES_S]
        self._take(image)
        on_movers = _at(movers, self._nodes / self._scaling.factor, cv2.INTER_NEAREST)
        aligned = {id(kept): kept for kept in earlier}
        alignments = {key: self._refined(kept, on_movers) for key, kept in aligned.items()}
        return tuple(Earlier(kept.snapshot, alignments[id(kept)], kept.age_s) for kept in earlier)

    def _take(self, image: Image) -> None:
        self.latest = self._spares.pop() if self._spares else Snapshot(*self._scaling.input_shape)
        self.latest.fill(image, self._in_colour)
        self._kept.append(_Kept(self.latest, np.zeros_like(self._nodes)))

    def _follow(self, motion: SceneMotion) -> None:
        """Carry each kept frame's shifts along the ground's last step, and drop those that are not needed."""
        if len(self._kept) > 1 and self._kept[-2].age_s < KEPT_APART_S:
            self._spares.append(self._kept.pop().snapshot)
        while len(self._kept) > 1 and self._kept[0].age_s + motion.step_s > AGES_S[-1] + KEPT_APART_S / 2:
            self._spares.append(self._kept.pop(0).snapshot)
        factor, (gain, offset) = self._scaling.factor, motion.exposure
        ground = cv2.merge(list(picture(motion.ground, *cell_grid(*self._scaling.shape))))
        step = factor * _at(ground, self._nodes / (CELL * factor), cv2.INTER_LINEAR)
        origins = (self._nodes + step) / self._spacing
        for kept in self._kept:
            kept.shifts = step + _at(kept.shifts, origins, cv2.INTER_LINEAR)
            kept.age_s = kept.age_s + motion.step_s
            kept.gain = kept.gain * gain
            kept.offset = kept.offset * gain + offset

    def _refined(self, kept: _Kept, on_movers: Mask) -> Alignment:
        """Small errors add up from step to step. Each node is matched, and then takes its neighbours' median."""
        nodes, level = cv2.merge([kept.shifts, np.full(on_movers.shape, kept.offset, np.float32)]), 1
        alignment, errors = Alignment(nodes, self._spacing, kept.gain), np.zeros_like(nodes)
        _match_nodes(
            self.latest.grey[level], kept.snapshot.grey[level], self.latest.shapes[level], alignment, on_movers, errors
        )
        nodes += cv2.medianBlur(errors, 5)
        return alignment


def _at(image: np.ndarray, places: Floats, interpolation: int) -> np.ndarray:
    return cv2.remap(image, np.ascontiguousarray(places - 0.5), None, interpolation, borderMode=cv2.BORDER_REPLICATE)


@kernel
def _match_nodes(
    now: np.ndarray, then: np.ndarray, shape: tuple[int, int], alignment: Alignment, on_movers: Mask, errors: Floats
) -> None:
    """In frames of half the size."""
    (nodes, spacing, gain), (height, width) = alignment, shape
    for r in range(nodes.shape[0]):
        for c in range(nodes.shape[1]):
            left = min(max(int((c + 0.5) * spacing - SIDE) // 2, 1), width - SIDE - 1)
            top = min(max(int((r + 0.5) * spacing - SIDE) // 2, 1), height - SIDE - 1)
            x, y = left + nodes[r, c, 0] / 2.0, top + nodes[r, c, 1] / 2.0
            if on_movers[r, c] or not (1 <= x < width - SIDE - 1 and 1 <= y < height - SIDE - 1):
                continue
            pixels, along_x, along_y, xx, xy, yy = template_at(now, left, top)
            template = Template((pixels - nodes[r, c, 2]) * (1 / gain), along_x, along_y, xx, xy, yy)
            found_x, found_y, _ = descend(template, then, x, y, REFINING_STEPS, FINE_PX)
            errors[r, c, 0], errors[r, c, 1] = 2 * (found_x - x), 2 * (found_y - y)
            errors[r, c, 2] = gain * mean(template.pixels - sample(then, 0, found_x, found_y))


@inline
def between_nodes(nodes: Floats, spacing: float, x: float, y: float) -> tuple[float, float, float]:
    """The three values at a pixel, interpolated bilinearly."""
    (c, across), (r, down) = tap(x * (1 / spacing), nodes.shape[1]), tap(y * (1 / spacing), len(nodes))
    a, b = np.uint32(c), np.uint32(min(c + 1, nodes.shape[1] - 1))
    upper, lower = np.uint32(r), np.uint32(min(r + 1, len(nodes) - 1))
    return (
        mixed(nodes[upper, a, 0], nodes[upper, b, 0], nodes[lower, a, 0], nodes[lower, b, 0], across, down),
        mixed(nodes[upper, a, 1], nodes[upper, b, 1], nodes[lower, a, 1], nodes[lower, b, 1], across, down),
        mixed(nodes[upper, a, 2], nodes[upper, b, 2], nodes[lower, a, 2], nodes[lower, b, 2], across, down),
    )
