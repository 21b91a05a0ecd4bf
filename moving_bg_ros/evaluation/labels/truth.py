"""What all label formats come down to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ...core.arrays import Flags
from ...core.overlaps import box_iou
from ..metrics import STANDARD_OVERLAP, Boxes, as_boxes


@dataclass(frozen=True, eq=False)
class Truth:
    """One frame's labels."""

    boxes: Boxes
    moving: Flags | None = None  # None where the labels are boxes only
    judged: Flags | None = None  # the pixels that count; None for all
    unlabelled: Flags | None = None  # where there may be objects without labels
    ignored_boxes: Boxes = field(default_factory=lambda: as_boxes([]))
    ignored_regions: Boxes = field(default_factory=lambda: as_boxes([]))  # `unlabelled`, for labels that are boxes
    ids: Sequence[int] | None = None  # of the boxes' objects, where the labels follow them

    def ignores(self, found: Boxes, iou: float = STANDARD_OVERLAP) -> Flags:
        """Which detections are no false alarms, even if they match no label."""
        ignored = (box_iou(found, self.ignored_boxes) >= min(iou, STANDARD_OVERLAP)).any(axis=1)
        ignored = np.asarray(ignored | mostly_inside(found, self.ignored_regions))
        if self.unlabelled is not None:
            for index, (left, top, width, height) in enumerate(found.astype(int)):
                covered = np.count_nonzero(self.unlabelled[top : top + height, left : left + width])
                ignored[index] |= covered > width * height / 2
        return ignored


def mostly_inside(boxes: Boxes, regions: Boxes) -> Flags:
    """By over half of each box's area, in all the regions together. Their edges cut the plane into cells."""
    shared, within = [], []
    for axis in (0, 1):
        starts, ends = regions[:, axis, None], regions[:, axis, None] + regions[:, axis + 2, None]
        edges, low = np.unique([starts, ends]), boxes[:, axis, None]
        within.append((starts <= edges[:-1]) & (edges[1:] <= ends))
        shared.append(np.diff(np.clip(edges, low, low + boxes[:, axis + 2, None]), axis=1))
    inside = (shared[0] @ (within[0].T @ within[1]) * shared[1]).sum(axis=1)
    return np.asarray(inside > boxes[:, 2:].prod(axis=1) / 2)


class Labels(Protocol):
    format: str
    last_frame: int
    length_known: bool  # whether `last_frame` is the sequence's last, or merely the last with an object

    def check_size(self, width: int, height: int) -> None:
        """Raises InputError if the labels were made for frames of another size."""

    def truth(self, number: int) -> Truth | None:
        """For the frame of this number, from 1; None if it is not to be judged."""
