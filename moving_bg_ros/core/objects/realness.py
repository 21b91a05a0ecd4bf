"""The chance that a reported object is real: a logistic model, which `make calibration` fits to simulated clips."""

from __future__ import annotations

import numpy as np

from .blobs import Blobs
from .tracks import Tracks

COEFFICIENTS = (-0.77, 1.92, 0.23, 0.1, 0.38)  # for the columns of `evidence`


def evidence(tracks: Tracks, blobs: Blobs) -> np.ndarray:
    """For each track: 1; how sure the judge has been of late, and is now; its size; and for how long it has moved."""
    blob, columns = tracks["blob"], np.ones((len(COEFFICIENTS), len(tracks)))
    columns[1:] = tracks["score"], blobs["logit"][blob], blobs["area"][blob], tracks["moving_s"]
    np.log(columns[3:], out=columns[3:])
    return columns.T


def realness(tracks: Tracks, blobs: Blobs) -> np.ndarray:
    return 1 / (1 + np.exp(-evidence(tracks, blobs) @ COEFFICIENTS))
