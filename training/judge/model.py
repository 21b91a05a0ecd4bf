"""What the judge's network is scored by."""

from __future__ import annotations

from torch import Tensor
from torch.nn import functional

from moving_bg_ros.core.flow.cells import CELL
from moving_bg_ros.core.judge.layers import BIAS, LAYERS, MOVING
from moving_bg_ros.core.network.layers import GATE_LEVEL

from ..forward import QUICK_TYPE, Parameters, forward
from .batches import Batch

FALSE_ALARM_WEIGHT = 3.0  # A robot acts on every false object, however few its pixels.
FEW_PX = 40  # keeps Dice's loss steady in a crop without movers


def pixel_logits(verdict: Tensor, cues: Tensor) -> Tensor:
    by_cell = verdict[..., : BIAS + 1].permute(0, 3, 1, 2)
    local = functional.interpolate(by_cell, scale_factor=CELL, mode="bilinear").permute(0, 2, 3, 1)
    return (local * functional.pad(cues, (0, 1), value=1.0)).sum(dim=3)


def losses(parameters: Parameters, batch: Batch) -> dict[str, Tensor]:
    maps, cover = forward(LAYERS, parameters, batch.inputs.to(QUICK_TYPE)), batch.cover
    verdict, gate, occupied = maps["verdict"], maps["gate"][..., 0], functional.max_pool2d(cover, CELL)
    logits, weight = pixel_logits(verdict, batch.pixel_cues), _by_pixel(batch.weight)
    chances = logits.sigmoid() * weight
    shared, both = (chances * cover).sum(dim=(1, 2)), (chances + cover * weight).sum(dim=(1, 2))
    gate_truth = (functional.max_pool2d(occupied, 1 << GATE_LEVEL) > 0.3).float()
    gate_weight = functional.max_pool2d(batch.weight * occupied, 1 << GATE_LEVEL).clamp(min=1).sqrt()
    false_alarms = chances.detach() * _by_pixel((functional.max_pool2d(occupied, 5, 1, 2) == 0).float())
    entropy = functional.binary_cross_entropy_with_logits
    return {
        "pixels": 7 * entropy(logits, cover, weight + FALSE_ALARM_WEIGHT * false_alarms),
        # Dice's, which counts each crop alike however small its movers are.
        "overlap": 0.5 * (1 - (2 * shared + FEW_PX) / (both + FEW_PX)).mean(),
        "moving": entropy(verdict[..., MOVING], batch.moving, batch.weight),
        "gate": 0.4 * entropy(gate, gate_truth, gate_weight),
    }


def _by_pixel(cells: Tensor) -> Tensor:
    return functional.interpolate(cells[:, None], scale_factor=CELL)[:, 0]
