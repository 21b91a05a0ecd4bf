"""What the judge's network is scored by."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from moving_bg_ros.core.flow.cells import CELL
from moving_bg_ros.core.judge.layers import BIAS, BOX, LAYERS, MOVING
from moving_bg_ros.core.network.layers import GATE_LEVEL

from ..forward import QUICK_TYPE, Parameters, forward
from .batches import Batch

PHANTOM_WEIGHT = 3.0  # A robot acts on every false object, however few its pixels.


def pixel_logits(verdict: Tensor, cues: Tensor, spots: np.ndarray) -> Tensor:
    """At each of `spots` within each cell, with the verdict interpolated bilinearly."""
    padded = functional.pad(verdict.permute(0, 3, 1, 2), (1, 1, 1, 1), "replicate")
    logits = []
    for spot_cues, spot in zip(cues, spots, strict=True):
        down, right = np.maximum(1 - np.abs((spot[:, None] + 0.5) / CELL - 0.5 - np.arange(-1, 2)), 0)
        tent = torch.tensor(np.outer(down, right), dtype=torch.float32).expand(padded.shape[1], 1, 3, 3)
        local = functional.conv2d(padded, tent, groups=padded.shape[1]).permute(0, 2, 3, 1)
        weighed = functional.pad(functional.pad(spot_cues, (0, 1), value=1.0), (0, padded.shape[1] - BIAS - 1))
        logits.append((local * weighed).sum(dim=3))
    return torch.stack(logits)


def losses(parameters: Parameters, batch: Batch) -> dict[str, Tensor]:
    inputs, _, cues, cover, occupied, weight, box, box_weight, moving = map(torch.from_numpy, batch)
    maps = forward(LAYERS, parameters, inputs.to(QUICK_TYPE))
    verdict, gate = maps["verdict"], maps["gate"][..., 0]
    logits = pixel_logits(verdict, cues, batch.spots)
    chances = logits.sigmoid() * weight
    shared, both = (chances * cover).sum(dim=(0, 2, 3)), (chances + cover * weight).sum(dim=(0, 2, 3))
    gate_truth = (functional.max_pool2d(occupied, 1 << GATE_LEVEL) > 0.3).float()
    gate_weight = functional.max_pool2d(weight * occupied, 1 << GATE_LEVEL).clamp(min=1).sqrt()  # more for small movers
    near_movers = functional.max_pool2d(occupied, 5, 1, 2) > 0
    phantoms = chances.detach() * ~near_movers
    entropy = functional.binary_cross_entropy_with_logits
    return {
        "pixels": 7 * entropy(logits, cover, weight + PHANTOM_WEIGHT * phantoms),
        # Dice's, which counts each crop alike however small its movers are.
        "overlap": 0.5 * (1 - (2 * shared + 8) / (both + 8)).mean(),
        "boxes": 6 * ((verdict[..., BOX : BOX + 4] - box).abs().mean(dim=3) * box_weight).mean(),
        "moving": entropy(verdict[..., MOVING], moving, weight),
        "gate": 0.4 * entropy(gate, gate_truth, gate_weight),
    }
