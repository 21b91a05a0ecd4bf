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
    ids: Sequence[int] | None = None  # of the boxes' objects, where the labels follow them

    def excuses(self, found: Boxes) -> Flags:
        """Which found boxes are not false even without a true partner."""
        excused = np.asarray((box_iou(found, self.ignored_boxes) >= STANDARD_OVERLAP).any(axis=1))
        if self.unlabelled is not None:
            for index, (left, top, width, height) in enumerate(found.astype(int)):
                covered = np.count_nonzero(self.unlabelled[top : top + height, left : left + width])
                excused[index] |= covered > width * height / 2
        return excused


class Labels(Protocol):
    format: str
    last_frame: int
    length_known: bool  # whether `last_frame` is the sequence's last, or merely the last with an object

    def check_size(self, width: int, height: int) -> None:
        """Raises InputError if the labels were made for frames of another size."""

    def truth(self, number: int) -> Truth | None:
        """For the frame of this number, from 1; None if it is not to be judged."""
