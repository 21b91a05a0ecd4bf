"""Muon for the hidden layers, which needs far fewer steps than Adam does, and Adam for the rest."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor

from moving_bg_ros.core.network.layers import Weights

from .forward import DEVICE, QUICK_TYPE, Parameters
from .weights import HEADS, new_inputs

MUON_RATE, ADAM_RATE = 0.008, 0.002
NEW_INPUT_PACE = 4.0
MOMENTUM = 0.93
DECAY = 0.012  # times the rate
AVERAGE_STEPS = 150


class Optimiser:
    """Holds the parameters, and their running average, which is what the detector gets."""

    def __init__(self, weights: Weights, pace: float = 1.0) -> None:
        """`pace` scales the learning rates, except for new inputs, which have to catch up."""
        self._pace, is_new = pace, new_inputs(weights)
        self._stem_pace = torch.tensor(np.where(is_new, NEW_INPUT_PACE, pace), dtype=torch.float32, device=DEVICE)
        self.parameters: Parameters = {name: _parameter(torch.tensor(each)) for name, each in weights.items()}
        self._average = {name: each.detach().clone() for name, each in self.parameters.items()}
        hidden = (name for name in weights if name.endswith("weight") and not name.startswith(HEADS))
        self._momenta = {name: torch.zeros_like(self.parameters[name]) for name in hidden}
        others = [each for name, each in self.parameters.items() if name not in self._momenta]
        self._adam = torch.optim.Adam(
            others, torch.zeros((), device=DEVICE), (0.9, 0.98), fused=True, capturable=DEVICE.type == "cuda"
        )

    @torch.no_grad()
    def step(self, pace: Tensor) -> None:
        """`pace` scales them further."""
        torch.nn.utils.clip_grad_norm_(self.parameters.values(), 2.0)
        self._adam.param_groups[0]["lr"].copy_(ADAM_RATE * self._pace * pace)
        self._adam.step()
        rates = MUON_RATE * self._pace * pace, MUON_RATE * self._stem_pace * pace
        for name, momentum in self._momenta.items():
            weight, rate = self.parameters[name], rates[name == "stem.weight"]
            ahead = weight.grad.add(momentum.mul_(MOMENTUM).add_(weight.grad), alpha=MOMENTUM)
            update = _orthogonalised(ahead.flatten(1)).view(weight.shape)
            weight.addcmul_(update.add(weight, alpha=DECAY), rate, value=-1)
        for name, each in self.parameters.items():
            self._average[name].lerp_(each, 1 / AVERAGE_STEPS)
            each.grad = None

    def weights(self) -> Weights:
        return {name: each.contiguous().cpu().numpy().copy() for name, each in self._average.items()}

    def state(self) -> dict[str, Any]:
        return {"tensors": (self.parameters, self._average, self._momenta), "adam": self._adam.state_dict()}

    @torch.no_grad()
    def restore(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        for ours, stored in zip(self.state()["tensors"], state["tensors"], strict=True):
            for name, each in ours.items():
                each.copy_(stored[name])


def _parameter(values: Tensor) -> Tensor:
    values = values.float().to(DEVICE)
    return (values.contiguous(memory_format=torch.channels_last) if values.ndim == 4 else values).requires_grad_()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """With all its singular values near 1, by Newton-Schulz steps with Jordan's coefficients."""
    matrix = (matrix / (matrix.norm() + 1e-9)).to(QUICK_TYPE)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix.float()
