"""Vector instructions that read a picture: whole tiles, and the pixels round scattered points."""

from typing import Any

from llvmlite import ir
from numba import types

from aprilcam.model.compiling import emit_address, emit_tuple
from aprilcam.vision.simd import (
    BYTE_LANES,
    BYTE_VECTOR,
    FLOAT_VECTOR,
    FLOATS,
    INT,
    INTS,
    LANES,
    instruction,
    repeat,
)

_INDEX = ir.IntType(64)
_ROW = ir.VectorType(ir.IntType(8), LANES)


@instruction
def load_pixels(_: Any, array: Any, index: Any) -> Any:
    """16 bytes as floats."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = emit_address(context, builder, array, values, LANES, _ROW)
        return builder.uitofp(builder.load(address, align=1), FLOATS)

    return FLOAT_VECTOR(array, types.intp), emit


@instruction
def load_rows(_: Any, array: Any, index: Any, stride: Any) -> Any:
    """16 bytes from each of four places `stride` apart, as one vector."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def join(first: Any, second: Any) -> Any:
            count = 2 * first.type.count
            return builder.shuffle_vector(first, second, ir.VectorType(INT, count)(list(range(count))))

        starts = [builder.add(values[1], builder.mul(values[2], _INDEX(row))) for row in range(4)]
        addresses = [emit_address(context, builder, array, (values[0], at), LANES, _ROW) for at in starts]
        rows = [builder.load(address, align=1) for address in addresses]
        return join(join(*rows[:2]), join(*rows[2:]))

    return BYTE_VECTOR(array, types.intp, types.intp), emit


def _byte_reduction(name: str, bits: int) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        wide = ir.VectorType(ir.IntType(bits), BYTE_LANES)
        function = builder.module.declare_intrinsic(
            f"llvm.vector.reduce.{name}.v{BYTE_LANES}i{bits}", (), ir.FunctionType(wide.element, [wide])
        )
        return builder.zext(builder.call(function, [builder.zext(values[0], wide)]), _INDEX)

    def reduce(_: Any, vector: Any) -> Any:
        return types.int64(BYTE_VECTOR), emit

    return instruction(reduce)


byte_total = _byte_reduction("add", 32)
darkest = _byte_reduction("umin", 8)
lightest = _byte_reduction("umax", 8)


@instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to bring an element into the processor's cache."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = emit_address(context, builder, array, values, 1, ir.IntType(8))
        signature = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", (), signature)
        builder.call(function, [address, INT(0), INT(2), INT(1)])

    return types.void(array, types.intp), emit


@instruction
def locate(_: Any, places: Any, index: Any, width: Any, x: Any, y: Any) -> Any:
    """Stores in `places` the pixel up and left of each point. Gives how far right of and below it they lie.

    Points must lie in [0, width - 1) x [0, height - 1).
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stride, *point = values[2:]
        whole = [builder.fptosi(axis, INTS) for axis in point]
        parts = [builder.fsub(a, builder.sitofp(b, FLOATS)) for a, b in zip(point, whole, strict=True)]
        above = builder.mul(whole[1], repeat(builder, builder.trunc(stride, INT), INTS))
        address = emit_address(context, builder, places, values[:2], LANES, INTS)
        builder.store(builder.add(above, whole[0]), address, align=1)
        return emit_tuple(context, builder, signature.return_type, parts)

    return types.UniTuple(FLOAT_VECTOR, 2)(places, types.intp, types.intp, FLOAT_VECTOR, FLOAT_VECTOR), emit


@instruction
def surrounding(_: Any, pixels: Any, width: Any, places: Any, index: Any) -> Any:
    """The four pixels, row by row, round each point that `locate` stored.

    The places come from memory, because taking them out of a vector costs more than reading the pixels.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def word(kind: Any, array: Any, at: Any, count: int) -> Any:
            return builder.load(emit_address(context, builder, kind, (array, at), count, INT), align=1)

        # Four bytes are read at once. To stay inside the picture, the lower four end at the two wanted.
        below = builder.sub(values[1], _INDEX(2))
        upper = lower = INTS(ir.Undefined)
        for lane in range(LANES):
            at = builder.zext(word(places, values[2], builder.add(values[3], _INDEX(lane)), 1), _INDEX)
            upper = builder.insert_element(upper, word(pixels, values[0], at, 4), INT(lane))
            lower = builder.insert_element(
                lower, word(pixels, values[0], builder.add(at, below), 4), INT(lane)
            )
        levels = [
            builder.sitofp(
                builder.and_(builder.lshr(words, INTS([shift] * LANES)), INTS([255] * LANES)), FLOATS
            )
            for words, shift in ((upper, 0), (upper, 8), (lower, 16), (lower, 24))
        ]
        return emit_tuple(context, builder, signature.return_type, levels)

    return types.UniTuple(FLOAT_VECTOR, 4)(pixels, types.intp, places, types.intp), emit
