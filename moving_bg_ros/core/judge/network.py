"""Runs the network, in 16-bit fixed point. Activations are rows x columns x channels, with a border of zeros."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Floats, Integers, Mask
from ..compiled import Workers, kernel
from ..compiled.fixed_point import CELLS, CHANNELS, ONE, WEIGHT_BITS, multiply_add, start_sums, write_sums
from ..compiled.patch import MARGIN
from ..compiled.planes import aligned_zeros
from .layers import DECODER, ENCODER, GATE_LEVEL, LAYERS, Layer

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
GATE_OPEN_ABOVE = -3.5  # logit: a chance of 3% is worth a closer look
Weights = Mapping[str, np.ndarray]  # "<layer>.weight": outputs x inputs x height x width; and "<layer>.bias"


def load_weights(path: Path) -> Weights:
    with np.load(path) as stored:
        return dict(stored)


@functools.cache
def shipped_weights() -> Weights:
    return load_weights(WEIGHTS_FILE)


class _Layout(NamedTuple):
    """Where a feature map lies in its flat array."""

    start: int
    row_step: int
    column_step: int
    pair_step: int  # from one pair of channels to the next
    rows: int
    columns: int
    level: int  # how often the cells' grid has been halved


_LAYOUT = np.dtype([(name, np.int64) for name in _Layout._fields])
_GEOMETRY = np.dtype([*((name, _LAYOUT) for name in ("source", "addend", "target")), ("floor", np.int16)], align=True)


class _Convolution(NamedTuple):
    geometry: np.ndarray  # one record
    taps: Integers  # where each pair of inputs lies, from its cell
    weights: np.ndarray  # for each CHANNELS outputs, their biases, and then their pairs of weights for each tap
    inputs: np.ndarray
    added: np.ndarray
    outputs: np.ndarray


class Network:
    def __init__(self, weights: Weights, inputs: Floats, grid: tuple[int, int], workers: Workers) -> None:
        """`inputs` are planes of paired cues, which `run` reads."""
        _, height, width = inputs.shape
        layout = _Layout(2 * MARGIN * (width + 1), 2 * width, 2, 2 * height * width, *grid, 0)
        self._workers, self._maps = workers, {"cues": (inputs.reshape(-1).view(np.int16), layout)}
        self._convolutions = {layer.name: self._convolution(layer, weights) for layer in LAYERS}
        self._gate = self.activations("gate")[..., 0]
        self._everywhere: Mask = np.ones(self._gate.shape, np.uint8)

    def run(self) -> Mask:
        """Returns the blocks in which the gate is open. Only there is the layer "verdict" up to date."""
        self._apply(ENCODER, self._everywhere)
        opened = (self._gate > int(GATE_OPEN_ABOVE * ONE)).view(np.uint8)
        self._apply(DECODER, cv2.dilate(opened, None))  # The rim of what is computed is wrong.
        return opened

    def activations(self, name: str) -> np.ndarray:
        """Times ONE."""
        values, (start, row_step, column_step, _, rows, columns, _) = self._maps[name]
        return values[start : start + rows * row_step].reshape(rows, -1, column_step)[:, :columns]

    def _apply(self, layers: tuple[Layer, ...], blocks: Mask) -> None:
        for layer in layers:
            self._workers.over_rows(_convolve, self._maps[layer.name][1].rows, blocks, *self._convolutions[layer.name])

    def _convolution(self, layer: Layer, weights: Weights) -> _Convolution:
        (inputs, source), halves = self._maps[layer.source], int(layer.size == 2)
        rows, columns = (-(-side >> halves) for side in (source.rows, source.columns))
        row_step = (columns + 2 * CELLS) * layer.width
        outputs = aligned_zeros((rows + 3) * row_step, np.int16)
        target = _Layout(row_step + layer.width, row_step, layer.width, 2, rows, columns, source.level + halves)
        self._maps[layer.name] = outputs, target
        added, addend = self._maps.get(layer.addend, (outputs, _Layout(0, 0, 0, 2, 0, 0, target.level)))
        geometry = np.array([(source, addend, target, 0 if layer.rectified else -(2**15))], _GEOMETRY)

        kernels = weights[f"{layer.name}.weight"].transpose(0, 2, 3, 1).astype(np.float32)
        down, right, pair = np.indices((layer.size, layer.size, kernels.shape[3] // 2)).reshape(3, -1)
        taps = (down - layer.size // 3) * source.row_step + (right - layer.size // 3) * source.column_step
        by_tap = kernels.reshape(-1, CHANNELS, len(taps), 2).transpose(0, 2, 1, 3).reshape(layer.width // CHANNELS, -1)
        biases = weights[f"{layer.name}.bias"].reshape(-1, CHANNELS).astype(np.float32)
        table = np.hstack([biases * ONE, by_tap * 2**WEIGHT_BITS])
        packed = aligned_zeros(table.size, np.int16)
        packed[:] = table.round().clip(1 - 2**15, 2**15 - 1).ravel()
        return _Convolution(geometry, taps + pair * source.pair_step, packed, inputs, added, outputs)


@kernel
def _convolve(
    first: int, end: int, blocks: Mask, geometry: np.ndarray, taps: Integers, weights: np.ndarray, inputs: np.ndarray,
    added: np.ndarray, outputs: np.ndarray,
) -> None:  # fmt: skip
    source, addend, target, floor = geometry[0].source, geometry[0].addend, geometry[0].target, geometry[0].floor
    level, columns, width = target.level, target.columns, target.column_step
    stride, coarser, added_step = 1 << level - source.level, addend.level - level, addend.column_step
    step, (odd_step, even_step) = (
        stride * source.column_step,
        (0, added_step) if coarser else (added_step, 2 * added_step),
    )
    for row in range(first, end):
        wanted, line = blocks[row << level >> GATE_LEVEL], target.start + row * target.row_step
        cells, others = source.start + row * stride * source.row_step, addend.start + (row >> coarser) * addend.row_step
        for channel in range(0, width, CHANNELS):
            for column in range(0, columns, CELLS):
                if (
                    wanted[column << level >> GATE_LEVEL]
                    or wanted[min(column + CELLS, columns) - 1 << level >> GATE_LEVEL]
                ):
                    cell, weight = cells + column * step, channel * (2 * len(taps) + 1)
                    other = others + (column >> coarser) * added_step + channel
                    sums = start_sums(weights, weight, added, other, odd_step, even_step)
                    for index, tap in enumerate(taps):
                        sums = multiply_add(
                            sums, inputs, cell + tap, step, weights, weight + (2 * index + 1) * CHANNELS
                        )
                    write_sums(outputs, line + column * width + channel, width, sums, floor)
        for index in range(np.uint64(line + columns * width), np.uint64(line + (columns + CELLS) * width)):
            outputs[index] = 0
