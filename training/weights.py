"""Weights as files, and those that training starts from."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from moving_bg_ros.core.judge.cues import INPUTS
from moving_bg_ros.core.judge.layers import BIAS, LAYERS, MOVING
from moving_bg_ros.core.judge.network import Weights

START_FILE = Path(__file__).with_name("start.npz")  # see docs/model.md


def random_weights(seed: int = 0) -> Weights:
    """Random, and of the opinion that nothing moves."""
    random, widths, weights = np.random.default_rng(seed), {"cues": INPUTS}, {}
    for layer in LAYERS:
        shape = layer.width, widths[layer.source], layer.size, layer.size
        gain = {"stem": 3.0, "gate": 0.1, "verdict": 0.1}.get(layer.name, 0.6 if layer.addend else 1.2)
        widths[layer.name] = layer.width
        weights[f"{layer.name}.weight"] = random.normal(0, gain / np.prod(shape[1:]) ** 0.5, shape).astype(np.float32)
        weights[f"{layer.name}.bias"] = np.zeros(layer.width, np.float32)
    weights["verdict.bias"][[BIAS, MOVING]] = weights["gate.bias"][0] = -3
    return weights


def save_weights(weights: Weights, path: Path) -> None:
    partial = path.with_suffix(".partial.npz")
    np.savez(partial, allow_pickle=False, **{name: each.astype(np.float16) for name, each in weights.items()})
    partial.replace(path)
