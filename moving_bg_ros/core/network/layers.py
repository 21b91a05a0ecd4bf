"""A network's shape and weights, from which the trainer and the detector both build."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

# A layer named "gate" lies this many halvings under the input. Its first channel is the logit that a block of 4x4 cells
# holds any mover.
GATE_LEVEL = 2
RECORD = "record"  # in a file of weights: JSON that says how they were made
Weights = Mapping[str, np.ndarray]  # "<layer>.weight": outputs x inputs x height x width; and "<layer>.bias"


class Layer(NamedTuple):
    """A convolution. One of size 2 has a stride of 2. The network's input is named "cues"."""

    name: str
    source: str
    width: int
    size: int = 1
    addend: str = ""  # a layer to add, enlarged if it is coarser
    rectified: bool = True
    gated: bool = False  # It and all later layers run only round the blocks in which the gate is open.


def load_weights(path: Path) -> Weights:
    with np.load(path) as stored:
        return {name: stored[name] for name in stored if name != RECORD}


shipped_weights = functools.cache(load_weights)
