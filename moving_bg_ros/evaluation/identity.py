"""How well ids follow objects: IDF1 (Ristani et al., 2016) and CLEAR MOT's id switches, as TrackEval counts them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .metrics import STANDARD_OVERLAP, Counts

_KEEP_PAIR = 1000  # outweighs any overlap: a pair of the last frame stays one for as long as it overlaps enough


class IdentityScorer:
    def __init__(self) -> None:
        self.switches = 0
        self._true_boxes = self._found_boxes = 0
        self._frames_together: Counter[tuple[int, int]] = Counter()  # by true id and found id
        self._last_frame: dict[int, int] = {}  # found id by true id, as is the next
        self._last_ever: dict[int, int] = {}

    def add(self, true_ids: Sequence[int], found_ids: Sequence[int], iou: np.ndarray) -> None:
        """One frame. `iou` has a row for each true box."""
        self._true_boxes, self._found_boxes = self._true_boxes + len(true_ids), self._found_boxes + len(found_ids)
        if not iou.size:
            return
        hits = iou >= STANDARD_OVERLAP - 1e-9
        self._frames_together.update((true_ids[row], found_ids[column]) for row, column in np.argwhere(hits))
        kept = np.array([[self._last_frame.get(true) == found for found in found_ids] for true in true_ids])
        self._last_frame = {true_ids[row]: found_ids[at] for row, at in best_pairs(hits * (iou + _KEEP_PAIR * kept))}
        self.switches += sum(self._last_ever.get(true, found) != found for true, found in self._last_frame.items())
        self._last_ever |= self._last_frame

    def counts(self) -> Counts:
        """Of boxes, once each object has been given the one id that serves best. Their F is IDF1."""
        hits = 0
        if self._frames_together:
            rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in zip(*self._frames_together, strict=True))
            together = np.zeros((rows.max() + 1, columns.max() + 1))
            together[rows, columns] = list(self._frames_together.values())
            hits = int(sum(together[pair] for pair in best_pairs(together)))
        return Counts(hits, self._found_boxes - hits, self._true_boxes - hits)


def best_pairs(gains: np.ndarray) -> list[tuple[int, int]]:
    """Rows and columns, one to one, for the greatest sum; pairs that gain nothing are left out.

    The Hungarian method, by shortest augmenting paths. scipy has it, but would be installed for nothing else.
    """
    if len(gains) > gains.shape[1]:
        return [(row, column) for column, row in best_pairs(gains.T)]
    rows, columns = gains.shape
    row_price, column_price = np.zeros(rows), np.zeros(columns + 1)
    owner = np.full(columns + 1, -1)  # each column's row; the extra column is where a search starts
    for row in range(rows):
        owner[columns], column = row, columns
        slack, came_from, seen = np.full(columns, np.inf), np.zeros(columns, int), np.zeros(columns + 1, bool)
        while owner[column] >= 0:
            seen[column] = True
            cost = -gains[owner[column]] - row_price[owner[column]] - column_price[:-1]
            better = ~seen[:-1] & (cost < slack)
            slack[better], came_from[better] = cost[better], column
            column = int(np.where(seen[:-1], np.inf, slack).argmin())
            step = slack[column]
            row_price[owner[seen]] += step
            column_price[seen] -= step
            slack -= step
        while column != columns:
            owner[column], column = owner[came_from[column]], came_from[column]
    return [(int(row), column) for column, row in enumerate(owner[:-1]) if row >= 0 and gains[row, column] > 0]
