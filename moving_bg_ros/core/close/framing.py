"""Which windows to look through, so that each proposed box is shown well by one."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from ..arrays import Flags, Shorts, Table
from ..compiled import kernel
from .boxes import PART, Box, share_in
from .cues import Scene, Window
from .layers import MOVER, MOVING, SIDE
from .look import Candidate, Looker
from .merging import with_consensus

OBJECT_PX = 28  # of a window, which the longer side of its box fills
LEAST_PX, MOST_PX = 17, 38  # What fills less or more is better seen at another scale,
BORDER_PX = 3  # and what comes this near to the window's edge, from elsewhere.
SECOND_LOOK_LOGIT = -1.0  # What is badly framed, and fainter than this, is dropped.
MOST_TRIES = 3
KNOWN_LOGIT = 2.5  # A closer look at a part of what is this sure would only take it for a thing of its own.


def window_round(box: Box) -> Window:
    left, top, right, bottom = box
    scale = max((right - left) / OBJECT_PX, (bottom - top) / OBJECT_PX, 1.0)
    left, top = (left + right - SIDE * scale) / 2, (top + bottom - SIDE * scale) / 2
    return Window(float(round(left)), float(round(top)), float(scale))  # On whole pixels, the finest is not blurred.


class Looks:
    """Those at one key frame. The `settled` boxes need none."""

    def __init__(self, scene: Scene, looker: Looker, settled: Table) -> None:
        self._scene, self._looker = scene, looker
        self._windows, self._snow = np.empty((0, 3)), 0.0
        self._logits: list[Shorts] = []  # each window's, for each anchor
        self.known = settled  # those, and the boxes of the objects that the looks have been sure of
        self._candidates: list[Candidate] = []

    @property
    def snow_chance(self) -> float:
        """A few windows say little."""
        return self._snow / (len(self._windows) + 2)

    def candidates(self) -> list[Candidate]:
        """Each with the logits that all windows together give it."""
        return with_consensus(self._candidates, self._windows, np.array(self._logits)) if self._candidates else []

    def show(self, boxes: Table) -> Flags:
        return np.array([_is_shown(tuple(box), self._windows, self.known) for box in boxes.tolist()], bool)

    def at(self, boxes: Table, most: int) -> None:
        """Look at each box that is not shown yet. What turns out to be badly framed gets a look of its own."""
        waiting, most = deque((tuple(box), 1) for box in boxes.tolist()), len(self._windows) + most
        while waiting and len(self._windows) < most:
            box, tries = waiting.popleft()
            if _is_shown(box, self._windows, self.known):
                continue
            window = window_round(box)
            found, snow = self._looker.look(self._scene, window)
            self._windows = np.concatenate([self._windows, [window]])
            self._logits.append(self._looker.objects[..., [MOVER, MOVING]])
            self._snow += 1 / (1 + math.exp(-snow))
            for each in found:
                if _is_shown(each.box, self._windows[-1:], self.known[:0]):
                    self._candidates.append(each)
                    self.known = np.concatenate([self.known, [each.box]]) if each.mover > KNOWN_LOGIT else self.known
                elif each.mover > SECOND_LOOK_LOGIT and tries < MOST_TRIES:
                    waiting.append((each.box, tries + 1))


@kernel
def _is_shown(box: Box, windows: Table, known: Table) -> bool:
    """Whether a window frames it well, or it is a part of a known object."""
    left, top, right, bottom = box
    longer = max(right - left, bottom - top)
    for window in windows:
        x, y, scale = window[0], window[1], window[2]
        inside = min(left - x, top - y) > BORDER_PX * scale and max(right - x, bottom - y) < (SIDE - BORDER_PX) * scale
        if inside and longer < MOST_PX * scale and max(longer, OBJECT_PX) > LEAST_PX * scale:
            return True
    for other in known:  # noqa: SIM110 - numba has no `any` of a generator.
        if share_in(box, other) > PART:
            return True
    return False
