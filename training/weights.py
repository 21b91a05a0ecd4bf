"""Weights as files, and those that training starts from."""

from __future__ import annotations

import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from moving_bg_ros.core.close import cues as close_cues
from moving_bg_ros.core.close import layers as close
from moving_bg_ros.core.judge import cues as judge_cues
from moving_bg_ros.core.judge import layers as judge
from moving_bg_ros.core.network.layers import RECORD, Layer, Weights

from .files import write_whole

HEADS = ("gate", "verdict", "objects", "bodies")  # the layers that are read


def random_judge() -> Weights:
    """Of the opinion that nothing moves."""
    weights = _random(judge.LAYERS, judge_cues.INPUTS)
    weights["verdict.bias"][[judge.BIAS, judge.MOVING]] = weights["gate.bias"][0] = -3
    return weights


def random_close_look() -> Weights:
    """Of that opinion too."""
    weights = _random(close.LAYERS, close_cues.INPUTS)
    weights["objects.bias"][[close.MOVER, close.MOVING, close.SNOW]] = -4
    weights["objects.bias"][close.BOX : close.BOX + 4], weights["objects.bias"][close.BOX_ERROR] = 1.3, -1.5
    return weights


def _random(layers: Sequence[Layer], inputs: int) -> dict[str, np.ndarray]:
    random, widths, weights = np.random.default_rng(0), {"cues": inputs}, {}
    for layer in layers:
        shape = layer.width, widths[layer.source], layer.size, layer.size
        gain = 3.0 if layer.source == "cues" else 0.1 if layer.name in HEADS else 0.6 if layer.addend else 1.2
        widths[layer.name] = layer.width
        weights[f"{layer.name}.weight"] = random.normal(0, gain / np.prod(shape[1:]) ** 0.5, shape).astype(np.float32)
        weights[f"{layer.name}.bias"] = np.zeros(layer.width, np.float32)
    return weights


def new_inputs(weights: Weights) -> np.ndarray:
    """For each input, whether all its weights are 0, as they are when a cue has just been added."""
    return np.asarray(~weights["stem.weight"].any(axis=0))


def save_weights(weights: Weights, path: Path, record: dict[str, Any] | None = None) -> None:
    contents, arrays = io.BytesIO(), {name: each.astype(np.float16) for name, each in weights.items()}
    np.savez(contents, **arrays, **{RECORD: np.bytes_(json.dumps(record or {}))})  # type: ignore[arg-type]
    write_whole(path, contents.getbuffer())


def record_of(path: Path) -> dict[str, Any]:
    """The commit that the weights were trained at, the plan, and their scores on the validation clips."""
    with np.load(path) as stored:
        return json.loads(stored[RECORD].item())
