"""The judge's proposals."""

from __future__ import annotations

import cv2
import numpy as np

from ..arrays import Mask, Table
from ..frame.blobs import find_blobs
from ..frame.ignored import Ignored
from ..judge.stage import level_of

# Two outlines: the wider one holds a dark car round its lamps, and the narrower one parts things that it joins.
LOGITS = (-2.5, 0.0)
FEWEST_PIXELS = (24.0, 3.0)  # at the working size


def regions_of(confidence: Mask, ignored: Ignored, factor: float) -> Table:
    """The boxes of what the judge flags. Those of the wider outline hold one of the other."""
    wide, narrow = (
        find_blobs(ignored.cleared(cv2.threshold(confidence, level_of(logit), 255, cv2.THRESH_BINARY)[1]), fewest).boxes
        for logit, fewest in zip(LOGITS, FEWEST_PIXELS, strict=True)
    )
    holds = np.any(np.all((wide[:, None, :2] <= narrow[:, :2]) & (wide[:, None, 2:] >= narrow[:, 2:]), axis=2), axis=1)
    return np.concatenate([wide[holds], narrow]) * factor
