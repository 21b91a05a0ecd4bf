"""Patches as small integers, and the network's arithmetic on them. Like patch.py, this exists only inside kernels.

A CPU multiplies twice as many 16-bit integers as floats in a cycle, and gets the same sums as any other CPU.
"""

from __future__ import annotations

from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from .patch import (
    AREA,
    PATCH,
    SIDE,
    VECTOR,
    as_patch,
    everywhere,
    extreme,
    joined,
    pick,
    rounded,
    row_pointers,
    saturated,
)

ONE = 256  # in an activation, which so reaches from -128 to 128
WEIGHT_BITS = 12  # after the point; a weight reaches from -8 to 8
BYTE_ONE = 127  # in a patch of bytes
CELLS, CHANNELS = 4, 16  # that are summed at once

_I8, _I16, _I32 = (ir.IntType(bits) for bits in (8, 16, 32))
_PAIRWISE = ("+avx512bw", 32, "llvm.x86.avx512.pmaddw.d.512"), ("+avx2", 16, "llvm.x86.avx2.pmadd.wd")
_WORDS, _BYTES = ir.VectorType(_I32, AREA), ir.VectorType(_I8, AREA)


class _SumsType(types.Type):
    """CHANNELS 32-bit sums for each of CELLS."""


_SUMS = _SumsType("Sums")


@register_model(_SumsType)
class _SumsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WORDS)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, kind: Any) -> Any:
    """To a `kind` at the flat `index` of a contiguous array."""
    return builder.bitcast(
        builder.gep(context.make_array(array_type)(context, builder, array).data, [index]), kind.as_pointer()
    )


@intrinsic
def paired(typing: Any, first: Any, second: Any) -> Any:
    """Two patches as activations, side by side in the bits of one. It is only good for storing."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        low, high = (
            rounded(builder, as_patch(context, builder, *each), ONE)
            for each in zip(arguments, signature.args, strict=True)
        )
        return builder.bitcast(
            builder.or_(builder.and_(low, everywhere(low, 0xFFFF)), builder.shl(high, everywhere(high, 16))), VECTOR
        )

    return PATCH(first, second), emit


@intrinsic
def write_pooled(typing: Any, place: Any, right: Any, step: Any, patch: Any) -> Any:
    """The means of a patch's 2x2 blocks, as pairs: its cells' upper halves `right` of `place`, and the
    lower ones `step` further.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, zero = arguments[3], cgutils.intp_t(0)
        rows = [range(row * SIDE, (row + 1) * SIDE) for row in range(SIDE)]
        values = builder.fadd(
            *(pick(builder, values, values, [i for row in rows[odd::2] for i in row]) for odd in (0, 1))
        )
        values = builder.fadd(*(pick(builder, values, values, range(odd, AREA // 2, 2)) for odd in (0, 1)))
        means = builder.trunc(rounded(builder, values, ONE / 4), ir.VectorType(_I16, AREA // 4))
        for row in range(4):
            part = pick(builder, means, means, range(4 * row, 4 * row + 4))
            offset = builder.add(*arguments[1:3]) if row % 2 else arguments[1]
            target = row_pointers(context, builder, place, arguments[0], offset, zero)[row // 2]
            builder.store(part, builder.bitcast(target, part.type.as_pointer()), align=4)
        return context.get_dummy_value()

    return types.none(place, types.intp, types.intp, PATCH), emit


@intrinsic
def write_bytes(typing: Any, array: Any, number: Any, patch: Any) -> Any:
    """Store values from -1 to 1 as the `number`th patch of an array of bytes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = _pointer(
            context, builder, array, arguments[0], builder.mul(arguments[1], cgutils.intp_t(AREA)), _BYTES
        )
        builder.store(builder.trunc(rounded(builder, arguments[2], BYTE_ONE), _BYTES), target, align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, PATCH), emit


@intrinsic
def read_bytes(typing: Any, array: Any, number: Any) -> Any:
    """What `write_bytes` stored, times BYTE_ONE."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = _pointer(
            context, builder, array, arguments[0], builder.mul(arguments[1], cgutils.intp_t(AREA)), _BYTES
        )
        return builder.sitofp(builder.load(source, align=1), VECTOR)

    return PATCH(array, types.intp), emit


@intrinsic
def add_activations(typing: Any, sums: Any, values: Any, start: Any, odd_step: Any, even_step: Any) -> Any:
    """Those of four cells, which lie 0, `odd_step`, `even_step`, and both, from `start`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, offsets = ir.VectorType(_I16, CHANNELS), (cgutils.intp_t(0), *arguments[3:], builder.add(*arguments[3:]))
        starts = (
            _pointer(context, builder, values, arguments[1], builder.add(arguments[2], each), lanes) for each in offsets
        )
        added = builder.sext(joined(builder, [builder.load(each, align=2) for each in starts]), _WORDS)
        return builder.add(arguments[0], builder.shl(added, everywhere(added, WEIGHT_BITS)))

    return _SUMS(_SUMS, values, types.intp, types.intp, types.intp), emit


@intrinsic
def no_sums(typing: Any) -> Any:
    return _SUMS(), lambda *_: ir.Constant(_WORDS, None)


@intrinsic
def sums_and_differences(typing: Any, one: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, [builder.add(*arguments), builder.sub(*arguments)])

    return types.UniTuple(_SUMS, 2)(_SUMS, _SUMS), emit


def _features() -> list[str]:
    """Of the processor that numba compiles for."""
    chosen = numba.config.CPU_FEATURES
    if chosen is None:
        chosen = binding.get_host_cpu_features().flatten() if numba.config.ENABLE_AVX else ""
    return chosen.split(",")


def _products_in_pairs(builder: Any, a: Any, b: Any) -> Any:
    """a[0] b[0] + a[1] b[1], a[2] b[2] + a[3] b[3], and so on."""
    count = a.type.count
    for feature, lanes, name in _PAIRWISE:  # Older LLVMs do not find these instructions by themselves.
        if feature in _features():
            kind = ir.FunctionType(ir.VectorType(_I32, lanes // 2), [ir.VectorType(_I16, lanes)] * 2)
            multiply, parts = cgutils.get_or_insert_function(builder.module, kind, name), range(0, count, lanes)
            operands = ([pick(builder, each, each, range(start, start + lanes)) for each in (a, b)] for start in parts)
            return joined(builder, [builder.call(multiply, each) for each in operands])
    products = builder.mul(*(builder.sext(each, ir.VectorType(_I32, count)) for each in (a, b)))
    return builder.add(*(pick(builder, products, products, range(odd, count, 2)) for odd in (0, 1)))


@intrinsic
def add_products(
    typing: Any, sums: Any, values: Any, start: Any, steps: Any, weights: Any, first: Any, pairs: Any
) -> Any:
    """Add some `pairs` of four cells' activations, times a pair of weights a channel.

    `steps` lead from one cell to the next, and from one pair to the next. The loop is here so that LLVM leaves it as it
    is: unrolled, it runs out of registers.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, (step, pair_step) = ir.VectorType(_I16, 2 * CHANNELS), cgutils.unpack_tuple(builder, arguments[3])
        first_value = _pointer(context, builder, values, arguments[1], arguments[2], _I16)
        first_factors = _pointer(context, builder, weights, arguments[4], arguments[5], lanes)
        end, entry = builder.gep(first_factors, [arguments[6]]), builder.block
        loop, done = builder.append_basic_block("products"), builder.append_basic_block("done")
        builder.branch(loop)
        builder.position_at_end(loop)
        firsts = arguments[0], first_value, first_factors
        total, value, factors = carried = [builder.phi(each.type) for each in firsts]
        products, loaded = [], builder.load(factors, align=2)
        for cell in range(CELLS):
            address = builder.gep(value, [builder.mul(step, cgutils.intp_t(cell))])
            pair = builder.load(builder.bitcast(address, _I32.as_pointer()), align=2)
            repeated = builder.insert_element(ir.Constant(ir.VectorType(_I32, 8), ir.Undefined), pair, _I32(0))
            spread = builder.bitcast(pick(builder, repeated, repeated, [0] * CHANNELS), lanes)
            products.append(_products_in_pairs(builder, spread, loaded))
        total = builder.add(total, joined(builder, products))
        nexts = total, builder.gep(value, [pair_step]), builder.gep(factors, [cgutils.intp_t(1)])
        for phi, at_first, then in zip(carried, firsts, nexts, strict=True):
            phi.add_incoming(at_first, entry)
            phi.add_incoming(then, loop)
        _forbid_unrolling(builder.module, builder.cbranch(builder.icmp_unsigned("==", nexts[2], end), done, loop))
        builder.position_at_end(done)
        return total

    return _SUMS(_SUMS, values, types.intp, types.UniTuple(types.intp, 2), weights, types.intp, types.intp), emit


def _forbid_unrolling(module: Any, branch: Any) -> None:
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))  # A loop's metadata begins with itself.
    loop.operands = loop, module.add_metadata(["llvm.loop.unroll.disable"])
    branch.set_metadata("llvm.loop", loop)


@intrinsic
def write_sums(typing: Any, values: Any, start: Any, step: Any, sums: Any, floor: Any) -> Any:
    """Store four cells' sums, `step` apart, as activations no lower than `floor`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, total = ir.VectorType(_I16, CHANNELS), arguments[3]
        total = builder.ashr(
            builder.add(total, everywhere(total, 1 << WEIGHT_BITS - 1)), everywhere(total, WEIGHT_BITS)
        )
        floors = builder.insert_element(ir.Constant(lanes, ir.Undefined), arguments[4], _I32(0))
        for cell in range(CELLS):
            part = pick(builder, total, total, range(cell * CHANNELS, (cell + 1) * CHANNELS))
            part = extreme(">", "icmp_signed")(
                builder, saturated(builder, part), pick(builder, floors, floors, [0] * CHANNELS)
            )
            index = builder.add(arguments[1], builder.mul(arguments[2], cgutils.intp_t(cell)))
            builder.store(part, _pointer(context, builder, values, arguments[0], index, lanes), align=2)
        return context.get_dummy_value()

    return types.none(values, types.intp, types.intp, _SUMS, types.int16), emit
