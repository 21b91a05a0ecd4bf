"""Runs a network. Activations are rows x columns x channels, with a border of zeros."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from ..arrays import Mask, Shorts
from ..compiled import inline, kernel
from ..compiled.fixed_point import CELLS, CHANNELS, ONE, WEIGHT_BITS
from ..compiled.planes import aligned_zeros
from .convolution import CONVOLUTION, WINOGRAD, Buffers, Flat, Layout, convolve
from .layers import GATE_LEVEL, Layer, Weights

GATE_OPEN_ABOVE = -1.5  # logit; in simulation, opening it more often finds no more
Outputs = Shorts  # a layer's: rows x columns x channels, times ONE


class Network:
    def __init__(self, layers: Sequence[Layer], weights: Weights, inputs: Flat, layout: Layout) -> None:
        """`run` reads the cues from `inputs`, in which they lie as `layout` says."""
        self._maps, size = {"cues": layout}, 0
        for layer in layers:
            self._maps[layer.name] = target = _layout(layer, self._maps[layer.source], size)
            size += (target.rows + 3) * target.row_step
        tables = [_table(layer, weights) for layer in layers]
        packed = aligned_zeros(sum(each.size for each in tables), np.int16)
        packed[:] = np.concatenate(tables, axis=None).round().clip(1 - 2**15, 2**15 - 1)
        longest_row = max(self._maps[layer.name].row_step for layer in layers)
        self._buffers = Buffers(inputs, aligned_zeros(size, np.int16), packed, aligned_zeros(4 * longest_row, np.int16))
        starts = itertools.accumulate((each.size for each in tables), initial=0)
        self._convolutions = np.array([*map(self._convolution, layers, itertools.repeat(weights), starts)], CONVOLUTION)
        self._gate = self._maps.get("gate", layout)
        self._first_gated = next((index for index, layer in enumerate(layers) if layer.gated), len(layers))
        rows, columns = (-(-side >> GATE_LEVEL) for side in (layout.rows, layout.columns))
        self._opened: Mask = np.zeros((rows, columns), np.uint8)
        self._wanted: Mask = np.zeros((rows + 1, columns + 1), np.uint8)

    def run(self) -> Mask:
        """Returns the blocks in which the gate is open. Only there, and a cell beyond, are gated layers up to date."""
        _run(self._convolutions, self._buffers, self._first_gated, self._gate, self._opened, self._wanted)
        return self._opened

    def activations(self, name: str) -> Outputs:
        start, row_step, column_step, _, rows, columns, _ = self._maps[name]
        return self._buffers.values[start : start + rows * row_step].reshape(rows, -1, column_step)[:, :columns]

    def _convolution(self, layer: Layer, weights: Weights, first_weight: int) -> tuple[object, ...]:
        source, target = self._maps[layer.source], self._maps[layer.name]
        addend = self._maps.get(layer.addend, Layout(0, 0, 0, 2, 0, 0, target.level))
        pairs = layer.size * weights[f"{layer.name}.weight"].shape[1] // 2
        return source, addend, target, layer.size, pairs, first_weight, 0 if layer.rectified else -(2**15)


def _layout(layer: Layer, source: Layout, start: int) -> Layout:
    halves = int(layer.size == 2)
    rows, columns = (-(-side >> halves) for side in (source.rows, source.columns))
    row_step = (columns + 2 * CELLS) * layer.width
    return Layout(start + row_step + layer.width, row_step, layer.width, 2, rows, columns, source.level + halves)


def _table(layer: Layer, weights: Weights) -> np.ndarray:
    """For each CHANNELS outputs: their biases, and then their weights for each pair of inputs, row by row."""
    kernels = weights[f"{layer.name}.weight"].transpose(0, 2, 3, 1).astype(np.float32)
    if layer.size == 3:
        kernels = np.einsum("nr,orci->onci", WINOGRAD, kernels)
    by_pair = kernels.reshape(layer.width // CHANNELS, CHANNELS, -1, 2).swapaxes(1, 2)
    biases = weights[f"{layer.name}.bias"].reshape(-1, CHANNELS).astype(np.float32)
    return np.hstack([biases * ONE, by_pair.reshape(len(biases), -1) * 2**WEIGHT_BITS])


@kernel
def _run(
    convolutions: np.ndarray, buffers: Buffers, first_gated: int, gate: Layout, opened: Mask, wanted: Mask
) -> None:
    wanted[:] = 1
    for index, convolution in enumerate(convolutions):
        if index == first_gated:
            _open_gate(gate, buffers.values, opened, wanted)
        convolve(convolution, buffers.values if index else buffers.inputs, buffers, wanted)


@inline
def _open_gate(gate: Layout, values: np.ndarray, opened: Mask, wanted: Mask) -> None:
    """`wanted` has an entry for each corner of the blocks, so it reaches half a block beyond the open ones."""
    wanted[:] = 0
    for r in range(gate.rows):
        for c in range(gate.columns):
            opened[r, c] = values[gate.start + r * gate.row_step + c * gate.column_step] > GATE_OPEN_ABOVE * ONE
            if opened[r, c]:
                wanted[r, c] = wanted[r, c + 1] = wanted[r + 1, c] = wanted[r + 1, c + 1] = 1
