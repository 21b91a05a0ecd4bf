"""How well ids follow objects: IDF1 (Ristani et al., 2016) and CLEAR MOT's id switches, as TrackEval counts them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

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
        pairs = np.argwhere(is_hit(iou, self._least_iou)).tolist()
        hits = {(true_ids[row], found_ids[at]): float(iou[row, at]) for row, at in pairs}
        self._frames_together.update(hits.keys())
        kept = self._last_frame.items()
        self._last_frame = _assignment({pair: each + _KEEP_PAIR * (pair in kept) for pair, each in hits.items()})
        self.switches += sum(self._last_ever.get(true, found) != found for true, found in self._last_frame.items())
        self._last_ever |= self._last_frame

    def counts(self) -> Counts:
        """Of boxes, once each object has been given the one id that serves best. Their F is IDF1."""
        hits = sum(self._frames_together[pair] for pair in _assignment(self._frames_together).items())
        return Counts(hits, self._found_boxes - hits, self._true_boxes - hits)


def _assignment(gains: Mapping[tuple[int, int], float]) -> dict[int, int]:
    """The found id of each true one, one to one, for the greatest sum of gains."""
    import networkx  # Not scipy: numba loads that into the node whenever it is installed.

    counts = Counter(end for pair in gains for end in enumerate(pair))
    chosen = {true: found for true, found in gains if counts[0, true] == counts[1, found] == 1}  # Most have no rival.
    graph = networkx.Graph()
    graph.add_weighted_edges_from(
        ((0, true), (1, found), gain) for (true, found), gain in gains.items() if true not in chosen
    )
    for rivals in networkx.connected_components(graph):
        for ends in networkx.max_weight_matching(graph.subgraph(rivals).copy()):
            (_, true), (_, found) = sorted(ends)
            chosen[true] = found
    return chosen
