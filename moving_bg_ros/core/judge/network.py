"""Runs the network. Activations are rows x columns x channels, with a border of zeros."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Floats, Integers, Mask
from ..compiled import Workers, kernel
from ..compiled.patch import MARGIN, QUARTER, larger, read_quarters, spread, write_quarters
from ..compiled.planes import aligned_zeros
from .layers import DECODER, ENCODER, GATE_LEVEL, LAYERS, Layer

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
GATE_OPEN_ABOVE = -3.5  # logit: a chance of 3% is worth a closer look
Weights = Mapping[str, np.ndarray]  # "<layer>.weight": outputs x inputs x height x width; and "<layer>.bias"

_GROUP = 4  # cells that are worked on at once


def load_weights(path: Path) -> Weights:
    with np.load(path) as stored:
        return dict(stored)


@functools.cache
def shipped_weights() -> Weights:
    return load_weights(WEIGHTS_FILE)


class _Map(NamedTuple):
    """A feature map in a flat array."""

    values: Floats
    start: int
    row_step: int
    column_step: int
    channel_step: int
    rows: int
    columns: int
    level: int  # how often the cells' grid has been halved


class _Convolution(NamedTuple):
    source: _Map
    taps: Integers  # where each input lies, from its cell
    stride: int
    weights: Floats  # flat: for each 16 outputs, their bias, and then their weights for each tap
    addend: _Map
    floor: float
    target: _Map


class Network:
    def __init__(self, weights: Weights, inputs: Floats, grid: tuple[int, int], workers: Workers) -> None:
        """`inputs` are planes, which `run` reads."""
        _, height, width = inputs.shape
        self._workers = workers
        self._maps = {"cues": _Map(inputs.reshape(-1), MARGIN * (width + 1), width, 1, height * width, *grid, 0)}
        self._convolutions = {layer.name: self._convolution(layer, weights) for layer in LAYERS}
        self._everywhere: Mask = np.ones(self.activations("gate").shape[:2], np.uint8)

    def run(self) -> Mask:
        """Returns the blocks in which the gate is open. Only there is the layer "verdict" up to date."""
        self._apply(ENCODER, self._everywhere)
        opened = (self.activations("gate")[..., 0] > GATE_OPEN_ABOVE).view(np.uint8)
        self._apply(DECODER, cv2.dilate(opened, None))  # The rim of what is computed is wrong.
        return opened

    def activations(self, name: str) -> Floats:
        values, start, row_step, column_step, _, rows, columns, _ = self._maps[name]
        return values[start : start + rows * row_step].reshape(rows, -1, column_step)[:, :columns]

    def _apply(self, layers: tuple[Layer, ...], blocks: Mask) -> None:
        for layer in layers:
            convolution = self._convolutions[layer.name]
            self._workers.over_rows(_convolve, convolution.target.rows, convolution, blocks)

    def _convolution(self, layer: Layer, weights: Weights) -> _Convolution:
        source, halves = self._maps[layer.source], int(layer.size == 2)
        rows, columns = (-(-side >> halves) for side in (source.rows, source.columns))
        row_step = (columns + 2 * _GROUP) * layer.width
        values = aligned_zeros((rows + 3) * row_step)
        target = _Map(values, row_step + layer.width, row_step, layer.width, 1, rows, columns, source.level + halves)
        self._maps[layer.name] = target

        kernels = weights[f"{layer.name}.weight"].transpose(2, 3, 1, 0)
        down, right, channel = np.indices(kernels.shape[:3]).reshape(3, -1)
        taps = (down - layer.size // 3) * source.row_step + (right - layer.size // 3) * source.column_step
        table = np.vstack([weights[f"{layer.name}.bias"], kernels.reshape(-1, layer.width)])
        packed = aligned_zeros(table.size)
        packed[:] = table.reshape(len(table), -1, QUARTER).transpose(1, 0, 2).ravel()
        addend = self._maps.get(layer.addend, _Map(aligned_zeros(layer.width), 0, 0, 0, 1, 0, 0, target.level))
        floor = 0.0 if layer.rectified else -np.inf
        return _Convolution(source, taps + channel * source.channel_step, 1 + halves, packed, addend, floor, target)


@kernel
def _convolve(first: int, end: int, convolution: _Convolution, blocks: Mask) -> None:
    source, taps, stride, weights, addend, floor, target = convolution
    inputs, added, outputs, width = source.values, addend.values, target.values, target.column_step
    coarser, step = addend.level - target.level, stride * source.column_step
    odd_step, even_step = (0, addend.column_step) if coarser else (addend.column_step, 2 * addend.column_step)
    for row in range(first, end):
        wanted, line = blocks[row << target.level >> GATE_LEVEL], target.start + row * target.row_step
        for channel in range(0, width, QUARTER):
            for column in range(0, target.columns, _GROUP):
                last = min(column + _GROUP, target.columns) - 1
                if not (wanted[column << target.level >> GATE_LEVEL] or wanted[last << target.level >> GATE_LEVEL]):
                    continue
                cell, weight = source.start + row * stride * source.row_step + column * step, channel * (len(taps) + 1)
                other = addend.start + (row >> coarser) * addend.row_step + (column >> coarser) * addend.column_step
                total = read_quarters(weights, weight, 0, 0) + read_quarters(
                    added, other + channel, odd_step, even_step
                )
                for tap in taps:
                    weight += QUARTER
                    total += spread(inputs, cell + tap, step) * read_quarters(weights, weight, 0, 0)
                write_quarters(outputs, line + column * width + channel, width, larger(total, floor))
        for index in range(target.columns * width, (target.columns + _GROUP) * width):
            outputs[line + index] = 0
