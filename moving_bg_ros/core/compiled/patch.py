"""An 8x8 block of floats that kernels treat as one value.

Arithmetic on a patch works pixel by pixel, as on a numpy array, but the patch lives in vector registers. It is a
plain LLVM vector, so it becomes AVX, SSE or NEON code as the machine allows; numba's loop vectoriser gives up on
loops this short. Numbers mix freely with patches, and a comparison gives a patch of ones and zeros.

Patches are read from and written to *planes* (see planes.py). The functions here exist only inside kernels.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Patch = Any
Place = Any  # where a patch lies in memory
SIDE = 8
AREA = SIDE * SIDE
MARGIN = 16  # pixels round a plane, so that a patch may hang over the picture's edge
REACH = 2  # how far from a place a read may go
SHORT_ONE = 128  # one grey level in a plane of 16-bit integers, which so reaches from -256 to 256
CACHE_LINE_BITS = 512

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_ROW = ir.VectorType(ir.FloatType(), SIDE)
VECTOR = ir.VectorType(ir.FloatType(), AREA)
_ROUNDER, _ROUNDER_BITS = 1.5 * 2**23, 0x4B400000  # Added to a float, this leaves the nearest integer in its low bits.
_FLAGS = ("contract", "nsz", "arcp")


class _PatchType(types.Type):
    pass


PATCH = _PatchType("Patch")


@register_model(_PatchType)
class _PatchModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, VECTOR)


def pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, _constant(_I32, *lanes))


@functools.cache  # Making and printing them is slow.
def _constant(kind: Any, *values: float) -> Any:
    return ir.Constant(ir.VectorType(kind, len(values)), values)


def joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [pick(builder, a, b, lanes) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def as_patch(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == PATCH:
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    row = builder.insert_element(ir.Constant(_ROW, ir.Undefined), number, _I32(0))
    return pick(builder, row, row, [0] * AREA)


def _define(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Teach numba `function` on any mix of patches and numbers that has a patch in it."""

    def result_type(*arguments: Any) -> Any:
        fits = all(each == PATCH or isinstance(each, types.Number) for each in arguments)
        return PATCH if fits and PATCH in arguments else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        typed = zip(arguments, signature.args, strict=True)
        return emit(builder, *(as_patch(context, builder, *pair) for pair in typed))

    # numba reads the typer's signature, so it needs one of the right length.
    typer = (lambda a: result_type(a)) if arity == 1 else (lambda a, b: result_type(a, b))
    type_callable(function)(lambda context: typer)
    kinds = [(_PatchType, _PatchType), (_PatchType, types.Number), (types.Number, _PatchType)]
    for kind in kinds if arity == 2 else [(_PatchType,)]:
        lower_builtin(function, *kind)(lower)


def _call(name: str) -> Callable[..., Any]:
    def emit(builder: Any, patch: Any) -> Any:
        signature, full_name = ir.FunctionType(VECTOR, [VECTOR]), f"llvm.{name}.v{AREA}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), [patch])

    return emit


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=_FLAGS)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(sign, a, b), VECTOR)


def extreme(sign: str, compare: str = "fcmp_ordered") -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(getattr(builder, compare)(sign, a, b), a, b)


def larger(a: Patch, b: Patch) -> Patch:
    raise NotImplementedError("only kernels can call this")


def smaller(a: Patch, b: Patch) -> Patch:
    raise NotImplementedError("only kernels can call this")


def root(a: Patch) -> Patch:
    raise NotImplementedError("only kernels can call this")


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), 2, _arithmetic(_instruction))
    _define(getattr(operator, "i" + _name), 2, _arithmetic(_instruction))
_define(operator.lt, 2, _comparison("<"))
_define(operator.gt, 2, _comparison(">"))
_define(smaller, 2, extreme("<"))
_define(larger, 2, extreme(">"))
_define(abs, 1, _call("fabs"))
_define(root, 1, _call("sqrt"))


class _PlaceType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Place({dtype})")


@register_model(_PlaceType)
class _PlaceModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, [("corner", types.CPointer(numba_type.dtype)), ("stride", types.intp)])


@intrinsic
def at(typing: Any, planes: Any, layer: Any, x: Any, y: Any) -> Any:
    """The place of the patch whose top left pixel is (x, y), moved inside the margin if it lies beyond."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(planes)(context, builder, arguments[0])
        _, height, width = cgutils.unpack_tuple(builder, array.shape)
        number = width.type

        def inside(position: Any, extent: Any) -> Any:
            position = extreme(">", "icmp_signed")(builder, builder.add(position, number(MARGIN)), number(REACH))
            return extreme("<", "icmp_signed")(builder, position, builder.sub(extent, number(SIDE + REACH)))

        top = builder.add(builder.mul(arguments[1], height), inside(arguments[3], height))
        place = cgutils.create_struct_proxy(signature.return_type)(context, builder)
        place.corner = builder.gep(array.data, [builder.add(builder.mul(top, width), inside(arguments[2], width))])
        place.stride = width
        return place._getvalue()

    are_planes = isinstance(planes, types.Array) and (planes.ndim, planes.layout) == (3, "C")
    return (_PlaceType(planes.dtype)(planes, types.intp, types.intp, types.intp), emit) if are_planes else None


def row_pointers(context: Any, builder: Any, place_type: Any, place_value: Any, right: Any, down: Any) -> list[Any]:
    place = cgutils.create_struct_proxy(place_type)(context, builder, place_value)
    kind = ir.VectorType(context.get_data_type(place_type.dtype), SIDE).as_pointer()
    starts = (builder.mul(builder.add(down, down.type(row)), place.stride) for row in range(SIDE))
    return [builder.bitcast(builder.gep(place.corner, [builder.add(start, right)]), kind) for start in starts]


def everywhere(vector: Any, value: float) -> Any:
    return _constant(vector.type.element, *[value] * vector.type.count)


def rounded(builder: Any, floats: Any, times: float) -> Any:
    """The nearest 32-bit integers, plus an offset that leaves their low 22 bits alone."""
    scaled = builder.fmul(floats, everywhere(floats, float(times)), flags=("contract",))
    shifted = builder.fadd(scaled, everywhere(floats, _ROUNDER), flags=("contract",))
    return builder.bitcast(shifted, ir.VectorType(_I32, floats.type.count))


def saturated(builder: Any, words: Any) -> Any:
    """From 32 bits to 16."""
    for sign, limit in ("<", 2**15 - 1), (">", -(2**15)):
        words = extreme(sign, "icmp_signed")(builder, words, everywhere(words, limit))
    return builder.trunc(words, ir.VectorType(ir.IntType(16), words.type.count))


@intrinsic
def read_stored(typing: Any, place: Any, right: Any, down: Any) -> Any:
    """The patch up to REACH pixels from `place`, in its `unit`. Reads round one place share their rows' loads."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = row_pointers(context, builder, place, *arguments)
        if place.dtype == types.uint8:  # Each row is one word, and all are widened at once.
            words = ir.Constant(ir.VectorType(_I64, SIDE), ir.Undefined)
            for index, row in enumerate(pointers):
                word = builder.load(builder.bitcast(row, _I64.as_pointer()), align=1)
                words = builder.insert_element(words, word, _I32(index))
            return builder.uitofp(builder.bitcast(words, ir.VectorType(ir.IntType(8), AREA)), VECTOR)
        rows = [builder.load(row, align=2) for row in pointers]
        return joined(builder, [builder.sitofp(row, _ROW) for row in rows] if place.dtype == types.int16 else rows)

    return PATCH(place, types.intp, types.intp), emit


@intrinsic
def unit(typing: Any, place: Any) -> Any:
    """What a stored 1 stands for. A filter multiplies its weights by this, which is cheaper than its pixels."""
    return types.float32(place), lambda *_: ir.FloatType()(1 / SHORT_ONE if place.dtype == types.int16 else 1.0)


@intrinsic
def write(typing: Any, place: Any, patch: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, zero = as_patch(context, builder, arguments[1], patch), cgutils.intp_t(0)
        for index, pointer in enumerate(row_pointers(context, builder, place, arguments[0], zero, zero)):
            row = pick(builder, vector, vector, range(index * SIDE, (index + 1) * SIDE))
            if place.dtype == types.int16:
                words = rounded(builder, row, SHORT_ONE)
                row = saturated(builder, builder.sub(words, everywhere(words, _ROUNDER_BITS)))
            builder.store(row, pointer, align=2)
        return context.get_dummy_value()

    return types.none(place, patch), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask the CPU for a patch's worth of consecutive pixels, from a flat `index` on. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, flag = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, arguments[1:]), _I32
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        for line in range(0, AREA, CACHE_LINE_BITS // array.dtype.bitwidth):
            address = builder.bitcast(builder.gep(first, [cgutils.intp_t(line)]), cgutils.voidptr_t)
            builder.call(fetch, [address, flag(0), flag(2), flag(1)])
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@intrinsic
def stacked(typing: Any, top: Any, middle: Any, bottom: Any) -> Any:
    """The two top rows of one patch, the four middle ones of another, and the two bottom ones of a third."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = arguments[0]
        for lower, start in zip(arguments[1:], (2 * SIDE, 6 * SIDE), strict=True):
            whole = pick(builder, whole, lower, [lane + AREA * (lane >= start) for lane in range(AREA)])
        return whole

    return PATCH(PATCH, PATCH, PATCH), emit


def _folded(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        vector = combine(builder, *(pick(builder, vector, vector, range(start, start + half)) for start in (0, half)))
    return builder.extract_element(vector, _I32(0))


@intrinsic
def mean(typing: Any, patch: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(_folded(builder, arguments[0], _arithmetic("fadd")), ir.FloatType()(1 / AREA))

    return types.float32(PATCH), emit


@intrinsic
def largest(typing: Any, patch: Any) -> Any:
    return types.float32(PATCH), lambda _, builder, signature, arguments: _folded(builder, arguments[0], extreme(">"))


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    """A patch with `value` in every pixel."""
    return PATCH(value), lambda context, builder, signature, arguments: as_patch(context, builder, arguments[0], value)


@intrinsic
def columns(typing: Any) -> Any:
    """Each pixel's x within its patch."""
    return PATCH(), lambda *_: ir.Constant(VECTOR, [float(lane % SIDE) for lane in range(AREA)])


@intrinsic
def rows(typing: Any) -> Any:
    """Each pixel's y within its patch."""
    return PATCH(), lambda *_: ir.Constant(VECTOR, [float(lane // SIDE) for lane in range(AREA)])
