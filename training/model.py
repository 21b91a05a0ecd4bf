"""The judge's network in PyTorch, and what it is scored by."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from moving_bg_ros.core.flow.cells import CELL
from moving_bg_ros.core.judge.layers import BIAS, BOX, GATE_LEVEL, LAYERS, MOVING

from .batches import Batch

PHANTOM_WEIGHT = 3.0  # A robot acts on every false object, however few its pixels.

Parameters = dict[str, Tensor]


def forward(parameters: Parameters, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The layers "verdict" and "gate". Channels come last, in and out."""
    maps = {"cues": inputs.permute(0, 3, 1, 2)}
    for layer in LAYERS:
        weight, bias = parameters[f"{layer.name}.weight"], parameters[f"{layer.name}.bias"]
        total = functional.conv2d(maps[layer.source], weight, bias, 2 if layer.size == 2 else 1, layer.size // 3)
        if layer.addend:
            addend = maps[layer.addend]
            total += addend if addend.shape == total.shape else functional.interpolate(addend, scale_factor=2)
        maps[layer.name] = total.relu_() if layer.rectified else total
    return maps["verdict"].permute(0, 2, 3, 1), maps["gate"][:, 0]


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
    verdict, gate = forward(parameters, inputs)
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
