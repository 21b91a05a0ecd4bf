"""One layer of the network, on 16-bit feature maps that lie in flat arrays."""

from __future__ import annotations

from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Mask, Shorts
from ..compiled import inline
from ..compiled.fixed_point import (
    CELLS,
    CHANNELS,
    add_activations,
    add_products,
    no_sums,
    sums_and_differences,
    write_sums,
)
from .layers import GATE_LEVEL

# Winograd's F(2, 3): two rows of a 3x3 convolution take four products of mixed rows, instead of six. This mixes the
# weights' rows, and `_mix_rows` those of the inputs.
WINOGRAD = np.array([(0.5, 0.5, 0.5), (0.5, -0.5, 0.5), (1, 0, 0), (0, 0, 1)], np.float32)
Flat = Shorts


class Layout(NamedTuple):
    """Where a feature map lies in its flat array."""

    start: int
    row_step: int
    column_step: int
    pair_step: int  # from one pair of channels to the next
    rows: int
    columns: int
    level: int  # how often the cells' grid has been halved


class Buffers(NamedTuple):
    inputs: Flat
    values: Flat  # all layers' activations
    weights: Flat
    mixed: Flat  # four rows


CONVOLUTION = np.dtype(
    [
        *((name, [(field, np.int64) for field in Layout._fields]) for name in ("source", "addend", "target")),
        ("size", np.int64),
        ("pairs", np.int64),  # of inputs, in one of its rows
        ("first_weight", np.int64),
        ("floor", np.int16),
    ],
    align=True,
)
Convolution = namedtuple("Convolution", "source addend target size pairs first_weight floor")
Sums = Any


@inline
def convolve(record: Any, inputs: Flat, buffers: Buffers, wanted: Mask) -> None:
    """At least where `wanted` is set, on a grid that is half a block off the blocks'."""
    layouts = _as_layout(record.source), _as_layout(record.addend), _as_layout(record.target)
    layer = Convolution(*layouts, record.size, record.pairs, record.first_weight, record.floor)  # in registers
    target, rows = layer.target, 2 if layer.size == 3 else 1  # at a time
    table = CHANNELS * (1 + 2 * layer.pairs * (layer.size + rows - 1))
    for row in range(0, target.rows, rows):
        last = min(row + rows, target.rows) - 1
        upper, lower, mixed = wanted[_corner(row, target.level)], wanted[_corner(last, target.level)], False
        for channel in range(0, target.column_step, CHANNELS):
            column, bias = 0, layer.first_weight + channel // CHANNELS * table
            while column < target.columns:
                if not (upper[_corner(column, target.level)] or lower[_corner(column, target.level)]):
                    column += 1
                    continue
                sums = add_activations(no_sums(), buffers.weights, bias, 0, 0)
                if rows == 1:
                    _one_row(layer, inputs, buffers, sums, bias + CHANNELS, (row, column, channel))
                else:
                    mixed = mixed or _mix_rows(layer.source, inputs, row, buffers.mixed)
                    _two_rows(layer, buffers, sums, bias + CHANNELS, (row, column, channel))
                column += CELLS
        for each in range(row, last + 1):  # The last cells have overrun the border.
            start = target.start + each * target.row_step + target.columns * target.column_step
            buffers.values[start : start + target.column_step] = 0


@inline
def _as_layout(a: Any) -> Layout:
    return Layout(a.start, a.row_step, a.column_step, a.pair_step, a.rows, a.columns, a.level)


@inline
def _corner(position: int, level: int) -> int:
    return (position << level) + (1 << GATE_LEVEL - 1) >> GATE_LEVEL


@inline
def _one_row(
    layer: Convolution, inputs: Flat, buffers: Buffers, sums: Sums, weight: int, place: tuple[int, int, int]
) -> None:
    (row, column, _), source, size = place, layer.source, layer.size
    for line in range(size):
        start = source.start + (row * size + line) * source.row_step + column * size * source.column_step
        sums = _products(layer, sums, inputs, start, buffers.weights, weight + line * 2 * CHANNELS * layer.pairs)
    _finish(layer, buffers.values, sums, place)


@inline
def _two_rows(layer: Convolution, buffers: Buffers, sums: Sums, weight: int, place: tuple[int, int, int]) -> None:
    (row, column, channel), (_, values, weights, mixed) = place, buffers
    start, row_step, table = column * layer.source.column_step, layer.source.row_step, 2 * CHANNELS * layer.pairs
    shared = _products(layer, sums, mixed, start, weights, weight)
    opposed = _products(layer, no_sums(), mixed, start + row_step, weights, weight + table)
    upper, lower = sums_and_differences(shared, opposed)
    _finish(layer, values, _products(layer, upper, mixed, start + 2 * row_step, weights, weight + 2 * table), place)
    if row + 1 < layer.target.rows:
        lower = _products(layer, lower, mixed, start + 3 * row_step, weights, weight + 3 * table)
        _finish(layer, values, lower, (row + 1, column, channel))


@inline
def _mix_rows(source: Layout, values: Flat, row: int, mixed: Flat) -> bool:
    """The four round `row` and the next. Their values are rectified, so only a sum can overflow."""
    start, step = source.start + (row - 1) * source.row_step - source.column_step, source.row_step
    a, b, c, d = values[start:], values[start + step :], values[start + 2 * step :], values[start + 3 * step :]
    second, third, fourth = mixed[step:], mixed[2 * step :], mixed[3 * step :]
    count = (source.columns + 2) * source.column_step
    for i in range(count):
        mixed[i], second[i] = min(np.uint16(b[i] + c[i]), np.uint16(2**15 - 1)), c[i] - b[i]
    for i in range(count):
        third[i], fourth[i] = a[i] - c[i], d[i] - b[i]
    return True


@inline
def _products(layer: Convolution, sums: Sums, inputs: Flat, start: int, weights: Flat, weight: int) -> Sums:
    step, pair_step = layer.source.column_step << layer.target.level - layer.source.level, layer.source.pair_step
    return add_products(sums, inputs, start, (step, pair_step), weights, weight, layer.pairs)


@inline
def _finish(layer: Convolution, values: Flat, sums: Sums, place: tuple[int, int, int]) -> None:
    (row, column, channel), addend, target = place, layer.addend, layer.target
    coarser, step = addend.level - target.level, addend.column_step
    if step:
        start = addend.start + (row >> coarser) * addend.row_step + (column >> coarser) * step + channel
        sums = add_activations(sums, values, start, step, coarser)
    start = target.start + row * target.row_step + column * target.column_step + channel
    write_sums(values, start, target.column_step, sums, layer.floor)
