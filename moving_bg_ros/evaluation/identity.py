"""How well ids follow objects: IDF1 (Ristani et al., 2016) and CLEAR MOT's id switches, as TrackEval counts them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .metrics import STANDARD_OVERLAP, Counts, is_hit

_KEEP_PAIR = 1000  # outweighs any overlap: a pair of the last frame stays one for as long as it overlaps enough


class IdentityScorer:
    def __init__(self, least_iou: float = STANDARD_OVERLAP) -> None:
        self._least_iou, self.switches = least_iou, 0
        self._true_boxes = self._found_boxes = 0
        self._frames_together: Counter[tuple[int, int]] = Counter()  # by true id and found id
        self._last_frame: dict[int, int] = {}  # found id by true id, as is the next
        self._last_ever: dict[int, int] = {}

    def add(self, true_ids: Sequence[int], found_ids: Sequence[int], iou: np.ndarray) -> None:
        """One frame. `iou` has a row for each true box."""
        self._true_boxes, self._found_boxes = self._true_boxes + len(true_ids), self._found_boxes + len(found_ids)
        if not iou.size:
            return
        hits = is_hit(iou, self._least_iou)
        self._frames_together.update((true_ids[row], found_ids[column]) for row, column in np.argwhere(hits))
        kept = np.array([[self._last_frame.get(true) == found for found in found_ids] for true in true_ids])
        self._last_frame = {true_ids[row]: found_ids[at] for row, at in _assignment(hits * (iou + _KEEP_PAIR * kept))}
        self.switches += sum(self._last_ever.get(true, found) != found for true, found in self._last_frame.items())
        self._last_ever |= self._last_frame

    def counts(self) -> Counts:
        """Of boxes, once each object has been given the one id that serves best. Their F is IDF1."""
        hits = 0
        if self._frames_together:
            rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in zip(*self._frames_together, strict=True))
            together = np.zeros((rows.max() + 1, columns.max() + 1))
            together[rows, columns] = list(self._frames_together.values())
            hits = int(sum(together[pair] for pair in _assignment(together)))
        return Counts(hits, self._found_boxes - hits, self._true_boxes - hits)


def _assignment(gains: np.ndarray) -> list[tuple[int, int]]:
    """Rows and columns, one to one, for the greatest sum; pairs that gain nothing are left out."""
    import lap  # Not scipy: numba loads that into the node whenever it is installed.

    columns = lap.lapjv(-np.asarray(gains, np.float64), extend_cost=True)[1]
    return [(row, int(column)) for row, column in enumerate(columns) if column >= 0 and gains[row, column] > 0]
