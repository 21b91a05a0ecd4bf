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
CELLS, CHANNELS = 6, 16  # that are summed at once; so many fill AVX2's registers, and NEON's

_I8, _I16, _I32 = (ir.IntType(bits) for bits in (8, 16, 32))
_PAIRWISE = ("+avx512bw", 32, "llvm.x86.avx512.pmaddw.d.512"), ("+avx2", 16, "llvm.x86.avx2.pmadd.wd")
_WORDS, _SHORTS, _BYTES = ir.VectorType(_I32, CHANNELS), ir.VectorType(_I16, CHANNELS), ir.VectorType(_I8, AREA)


class _SumsType(types.Type):
    """CHANNELS 32-bit sums for each of CELLS."""


_SUMS = _SumsType("Sums")


@register_model(_SumsType)
class _SumsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.ArrayType(_WORDS, CELLS))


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
def add_activations(typing: Any, sums: Any, values: Any, start: Any, step: Any, coarser: Any) -> Any:
    """Those of cells that lie `step` apart. If they are `coarser`, each is added to two."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals = cgutils.unpack_tuple(builder, arguments[0])
        for cell in range(CELLS):
            index = builder.add(
                arguments[2], builder.mul(builder.lshr(cgutils.intp_t(cell), arguments[4]), arguments[3])
            )
            added = builder.load(_pointer(context, builder, values, arguments[1], index, _SHORTS), align=2)
            added = builder.sext(added, _WORDS)
            totals[cell] = builder.add(totals[cell], builder.shl(added, everywhere(added, WEIGHT_BITS)))
        return cgutils.pack_array(builder, totals)

    return _SUMS(_SUMS, values, types.intp, types.intp, types.intp), emit


@intrinsic
def no_sums(typing: Any) -> Any:
    return _SUMS(), lambda *_: ir.Constant(ir.ArrayType(_WORDS, CELLS), None)


@intrinsic
def sums_and_differences(typing: Any, one: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ones, others = (cgutils.unpack_tuple(builder, each) for each in arguments)
        both = [cgutils.pack_array(builder, [*map(each, ones, others)]) for each in (builder.add, builder.sub)]
        return context.make_tuple(builder, signature.return_type, both)

    return types.UniTuple(_SUMS, 2)(_SUMS, _SUMS), emit


def _features() -> list[str]:
    """Of the processor that numba compiles for."""
    chosen = numba.config.CPU_FEATURES
    if chosen is None:
        chosen = binding.get_host_cpu_features().flatten() if numba.config.ENABLE_AVX else ""
    return chosen.split(",")


def _spread(builder: Any, value: Any) -> Any:
    """Over CHANNELS lanes."""
    one = builder.insert_element(ir.Constant(ir.VectorType(value.type, CHANNELS), ir.Undefined), value, _I32(0))
    return pick(builder, one, one, [0] * CHANNELS)


def _plus_products(builder: Any, total: Any, pair: Any, factors: Any) -> Any:
    """Adds the two activations in the 32 bits of `pair`, times each channel's two `factors`."""
    for feature, lanes, name in _PAIRWISE:  # Older LLVMs do not find these instructions by themselves.
        if feature in _features():
            kind = ir.FunctionType(ir.VectorType(_I32, lanes // 2), [ir.VectorType(_I16, lanes)] * 2)
            multiply = cgutils.get_or_insert_function(builder.module, kind, name)
            operands = builder.bitcast(_spread(builder, pair), factors.type), factors
            parts = (range(start, start + lanes) for start in range(0, 2 * CHANNELS, lanes))
            products = [
                builder.call(multiply, [pick(builder, each, each, part) for each in operands]) for part in parts
            ]
            return builder.add(total, joined(builder, products))
    both = builder.insert_element(ir.Constant(ir.VectorType(_I32, 2), ir.Undefined), pair, _I32(0))
    both = builder.bitcast(both, ir.VectorType(_I16, 4))
    for odd in 0, 1:  # One at a time, which is NEON's `smlal`.
        operands = (
            pick(builder, both, both, [odd] * CHANNELS),
            pick(builder, factors, factors, range(odd, 2 * CHANNELS, 2)),
        )
        total = builder.add(total, builder.mul(*(builder.sext(each, _WORDS) for each in operands)))
    return total


@intrinsic
def add_products(
    typing: Any, sums: Any, values: Any, start: Any, steps: Any, weights: Any, first: Any, pairs: Any
) -> Any:
    """Add some `pairs` of each cell's activations, times a pair of weights a channel.

    `steps` lead from one cell to the next, and from one pair to the next. The loop is here so that LLVM leaves it as it
    is: unrolled, it runs out of registers.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, (step, pair_step) = ir.VectorType(_I16, 2 * CHANNELS), cgutils.unpack_tuple(builder, arguments[3])
        first_value = _pointer(context, builder, values, arguments[1], arguments[2], _I16)
        first_factors = _pointer(context, builder, weights, arguments[4], arguments[5], lanes)
        firsts = first_value, first_factors, *cgutils.unpack_tuple(builder, arguments[0])
        end, entry = builder.gep(first_factors, [arguments[6]]), builder.block
        loop, done = builder.append_basic_block("products"), builder.append_basic_block("done")
        builder.branch(loop)
        builder.position_at_end(loop)
        value, factors, *totals = carried = [builder.phi(each.type) for each in firsts]
        loaded = builder.load(factors, align=2)
        for cell in range(CELLS):
            address = builder.gep(value, [builder.mul(step, cgutils.intp_t(cell))])
            pair = builder.load(builder.bitcast(address, _I32.as_pointer()), align=2)
            totals[cell] = _plus_products(builder, totals[cell], pair, loaded)
        nexts = builder.gep(value, [pair_step]), builder.gep(factors, [cgutils.intp_t(1)]), *totals
        for phi, at_first, then in zip(carried, firsts, nexts, strict=True):
            phi.add_incoming(at_first, entry)
            phi.add_incoming(then, loop)
        _forbid_unrolling(builder.module, builder.cbranch(builder.icmp_unsigned("==", nexts[1], end), done, loop))
        builder.position_at_end(done)
        return cgutils.pack_array(builder, totals)

    return _SUMS(_SUMS, values, types.intp, types.UniTuple(types.intp, 2), weights, types.intp, types.intp), emit


def _forbid_unrolling(module: Any, branch: Any) -> None:
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))  # A loop's metadata begins with itself.
    loop.operands = loop, module.add_metadata(["llvm.loop.unroll.disable"])
    branch.set_metadata("llvm.loop", loop)


@intrinsic
def write_sums(typing: Any, values: Any, start: Any, step: Any, sums: Any, floor: Any) -> Any:
    """Store the cells' sums, `step` apart, as activations no lower than `floor`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for cell, total in enumerate(cgutils.unpack_tuple(builder, arguments[3])):
            total = builder.add(total, everywhere(total, 1 << WEIGHT_BITS - 1))
            total = saturated(builder, builder.ashr(total, everywhere(total, WEIGHT_BITS)))
            total = extreme(">", "icmp_signed")(builder, total, _spread(builder, arguments[4]))
            index = builder.add(arguments[1], builder.mul(arguments[2], cgutils.intp_t(cell)))
            builder.store(total, _pointer(context, builder, values, arguments[0], index, _SHORTS), align=2)
        return context.get_dummy_value()

    return types.none(values, types.intp, types.intp, _SUMS, types.int16), emit
