"""A 64-byte vector for kernels: 16 floats or 64 bytes, which LLVM maps to whatever SIMD the machine has.

A tag is two or three vectors wide, too short for loops to be vectorised automatically. Vectors do arithmetic
with each other and with numbers (bytes only add, and subtract down to 0). Arrays are indexed as if flat, and
NUMBA_BOUNDSCHECK=1 covers every access made here.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from aprilcam.model.compiling import emit_address, emit_cast

LANES = 16
BYTE_LANES = 64

Vector = Any  # a vector has no Python type: it exists only inside kernels

INT = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTS = ir.VectorType(INT, LANES)
_BYTES = ir.VectorType(ir.IntType(8), BYTE_LANES)


class VectorKind(types.Type):
    def __init__(self, of_bytes: bool) -> None:
        self.layout = _BYTES if of_bytes else FLOATS
        super().__init__("ByteVector" if of_bytes else "FloatVector")


@register_model(VectorKind)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorKind) -> None:
        super().__init__(manager, vector, vector.layout)


FLOAT_VECTOR, BYTE_VECTOR = VectorKind(of_bytes=False), VectorKind(of_bytes=True)


def instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    """`define` maps argument types to the result's type and a function that emits the code."""
    return intrinsic(define)  # type: ignore[no-any-return]


def repeat(builder: Any, value: Any, layout: Any) -> Any:
    first = builder.insert_element(layout(ir.Undefined), value, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, layout.count)(None))


def _widen(context: Any, builder: Any, value: Any, kind: Any, vector: VectorKind) -> Any:
    if isinstance(kind, VectorKind):
        return value
    element = types.uint8 if vector == BYTE_VECTOR else types.float32
    return repeat(builder, emit_cast(context, builder, value, kind, element), vector.layout)


def _less(builder: Any, left: Any, right: Any) -> Any:
    if left.type == _BYTES:
        return builder.icmp_unsigned("<", left, right)
    return builder.fcmp_ordered("<", left, right)


def _define(functions: list[Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return next((kind for kind in (left, right) if isinstance(kind, VectorKind)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair, signature.return_type) for pair in pairs))

    for function in functions:
        type_callable(function)(lambda _: result_type)
        for operands in ((VectorKind, VectorKind), (VectorKind, types.Number), (types.Number, VectorKind)):
            lower_builtin(function, *operands)(lower)


def _subtract(builder: Any, left: Any, right: Any) -> Any:
    if left.type == _BYTES:
        signature = ir.FunctionType(_BYTES, [_BYTES, _BYTES])
        return builder.call(
            builder.module.declare_intrinsic("llvm.usub.sat.v64i8", (), signature), [left, right]
        )
    return builder.fsub(left, right, flags=["contract"])


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.add(left, right) if left.type == _BYTES else builder.fadd(left, right, flags=["contract"])


def _average(builder: Any, left: Any, right: Any) -> Any:
    wide = ir.VectorType(ir.IntType(16), BYTE_LANES)
    one = wide([1] * BYTE_LANES)
    both = builder.add(builder.add(builder.zext(left, wide), builder.zext(right, wide)), one)
    return builder.trunc(builder.lshr(both, one), _BYTES)


def lesser(left: Vector, right: Vector) -> Vector:
    """`right` where `left` is not a number, so that clamping makes any value safe as an index."""


def greater(left: Vector, right: Vector) -> Vector:
    """`right` where `left` is not a number."""


def halfway(left: Vector, right: Vector) -> Vector:
    """Of bytes, rounded up."""


def is_below(left: Vector, right: Vector) -> Vector:
    """0 where false. Where true, 1 for floats and 255 for bytes."""


def _is_below(builder: Any, left: Any, right: Any) -> Any:
    convert = builder.sext if left.type == _BYTES else builder.uitofp
    return convert(_less(builder, left, right), left.type)


_define([operator.add, operator.iadd], _add)
_define([operator.mul, operator.imul], lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define([operator.sub, operator.isub], _subtract)
_define([operator.truediv], lambda builder, a, b: builder.fdiv(a, b))
_define([lesser], lambda builder, a, b: builder.select(_less(builder, a, b), a, b))
_define([greater], lambda builder, a, b: builder.select(_less(builder, b, a), a, b))
_define([halfway], _average)
_define([is_below], _is_below)


@instruction
def load(_: Any, array: Any, index: Any) -> Any:
    vector = {types.uint8: BYTE_VECTOR, types.float32: FLOAT_VECTOR}[array.dtype]

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = emit_address(context, builder, array, values, vector.layout.count, vector.layout)
        return builder.load(address, align=1)

    return vector(array, types.intp), emit


@instruction
def load_one(_: Any, array: Any, index: Any) -> Any:
    """One float in every lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = emit_address(context, builder, array, values, 1, ir.FloatType())
        return repeat(builder, builder.load(address), FLOATS)

    return FLOAT_VECTOR(array, types.intp), emit


@instruction
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = emit_address(context, builder, array, values[:2], vector.layout.count, vector.layout)
        builder.store(values[2], address, align=1)

    return types.void(array, types.intp, vector), emit


@instruction
def store_each(_: Any, array: Any, index: Any, stride: Any, vectors: Any, factor: Any) -> Any:
    """Stores each of a tuple of vectors, times `factor`, `stride` after the one before."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        for place in range(len(vectors)):
            at = builder.add(values[1], builder.mul(values[2], values[2].type(place)))
            address = emit_address(context, builder, array, (values[0], at), LANES, FLOATS)
            builder.store(builder.fmul(builder.extract_value(values[3], place), values[4]), address, align=1)

    return types.void(array, types.intp, types.intp, vectors, FLOAT_VECTOR), emit


@instruction
def accumulate(_: Any, array: Any, index: Any, vectors: Any) -> Any:
    """Adds a tuple of vectors to consecutive vectors of the array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        for place in range(len(vectors)):
            at = builder.add(values[1], values[1].type(place * LANES))
            address = emit_address(context, builder, array, (values[0], at), LANES, FLOATS)
            addend = builder.extract_value(values[2], place)
            builder.store(_add(builder, builder.load(address, align=1), addend), address, align=1)

    return types.void(array, types.intp, vectors), emit


@instruction
def zeros(_: Any) -> Any:
    return FLOAT_VECTOR(), lambda *_: FLOATS(None)


@instruction
def ramp(_: Any) -> Any:
    """0, 1, ... 15."""
    return FLOAT_VECTOR(), lambda *_: FLOATS([float(lane) for lane in range(LANES)])


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        folded = values[0]
        for span in (8, 4, 2, 1):
            partners = builder.shuffle_vector(folded, folded, INTS([lane ^ span for lane in range(LANES)]))
            folded = combine(builder, folded, partners)
        return builder.fpext(builder.extract_element(folded, INT(0)), ir.DoubleType())

    def reduce(_: Any, vector: Any) -> Any:
        return types.float64(FLOAT_VECTOR), emit

    return instruction(reduce)


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
highest = _reduction(lambda builder, a, b: builder.select(_less(builder, b, a), a, b))
lowest = _reduction(lambda builder, a, b: builder.select(_less(builder, a, b), a, b))


@instruction
def bits_below(_: Any, left: Any, right: Any) -> Any:
    """One bit a byte lane, the first lane lowest."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.bitcast(_less(builder, *values), ir.IntType(BYTE_LANES))

    return types.int64(BYTE_VECTOR, BYTE_VECTOR), emit


@instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@instruction
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])
