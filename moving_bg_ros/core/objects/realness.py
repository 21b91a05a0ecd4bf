"""The chance that a reported object is real: a logistic model, which `make calibration` fits to simulated clips."""

from __future__ import annotations

import math

import numpy as np

from ..compiled import inline, kernel
from .blobs import Blobs
from .boxes import Boxed
from .tracks import Tracks

COEFFICIENTS = (-0.16, 1.71, 0.29, 0.0, 0.27)  # for the columns of `evidence`


@inline
def _evidence(track: Boxed, blob: Boxed) -> tuple[float, ...]:
    """1; how sure the judge has been of late, and is now; the size; and for how long it has moved."""
    return 1.0, track.score, blob.logit, math.log(blob.area), math.log(track.moving_s)


@kernel
def evidence(tracks: Tracks, blobs: Blobs) -> np.ndarray:
    """A row for each track, to fit the model to."""
    rows = np.empty((len(tracks), len(COEFFICIENTS)))
    for row, track in enumerate(tracks):
        for column, value in enumerate(_evidence(track, blobs[track.blob])):
            rows[row, column] = value
    return rows


@kernel
def realness(tracks: Tracks, blobs: Blobs) -> np.ndarray:
    chances = np.empty(len(tracks))
    for row, track in enumerate(tracks):
        logit = 0.0
        for column, value in enumerate(_evidence(track, blobs[track.blob])):
            logit += COEFFICIENTS[column] * value
        chances[row] = 1 / (1 + math.exp(-logit))
    return chances
