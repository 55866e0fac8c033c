"""A vector type for Numba kernels. LLVM maps it to whatever registers the processor has.

Vectors hold 16 float32 or uint32 values, and mix with scalars in arithmetic and comparisons.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model, type_callable

from sv.native.loader import LANES

Vec = Any
_HAS_AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
# As many lanes as let a matrix product keep four rows of sums in registers.
WIDE = 64 if _HAS_AVX512 else LANES
# As many as let an FFT keep a butterfly in registers, and a frame in the first cache. Only work within lanes uses it.
NARROW = LANES if _HAS_AVX512 else 8
_I32 = ir.IntType(32)
_ELEMENTS = {types.float32: ir.FloatType(), types.uint32: _I32, types.boolean: ir.IntType(1)}


class Vector(types.Type):
    """This is Numba's type for `lanes` values of one element type."""

    def __init__(self, element: Any, lanes: int = LANES) -> None:
        self.element = element
        self.lanes = lanes
        self.llvm = ir.VectorType(_ELEMENTS[element], lanes)
        super().__init__(f"{element}x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


_FLOATS = Vector(types.float32)
_UINTS = Vector(types.uint32)


def _indices(values: Any) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(_I32, len(values)), values)


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """Return the value as a vector, with a scalar copied to every lane."""
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(vector.llvm, ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, vector.element), _I32(0))
    return builder.shuffle_vector(first, empty, _indices([0] * vector.lanes))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(builder: Any, pointer: Any, index: Any, vector: Vector) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), vector.llvm.as_pointer())


def _define(functions: list[Any], on_floats: Any, on_uints: Any = None, compares: bool = False) -> None:
    """Teach Numba these binary functions on vectors, given how to emit them for floats and for unsigned integers."""

    def typer(left: Any, right: Any) -> Vector | None:
        vector = left if isinstance(left, Vector) else right
        if not isinstance(vector, Vector):
            return None
        return Vector(types.boolean, vector.lanes) if compares else vector

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        left, right = (_spread(context, builder, *each, vector) for each in zip(arguments, signature.args))
        return (on_floats if vector.element == types.float32 else on_uints)(builder, left, right)

    for function in functions:
        type_callable(function)(lambda context: typer)
        for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(function, *pair)(lower)


def _fusable(name: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


def maximum(left: Vec, right: Vec) -> Vec:
    """Return the larger value in each lane."""


def minimum(left: Vec, right: Vec) -> Vec:
    """Return the smaller value in each lane."""


_define([operator.add, operator.iadd], _fusable("fadd"), ir.IRBuilder.add)
_define([operator.sub, operator.isub], _fusable("fsub"), ir.IRBuilder.sub)
_define([operator.mul, operator.imul], _fusable("fmul"), ir.IRBuilder.mul)
_define([operator.truediv], ir.IRBuilder.fdiv)
_define([operator.xor, operator.ixor], None, ir.IRBuilder.xor)
_define([operator.and_], None, ir.IRBuilder.and_)
_define([operator.lshift], None, ir.IRBuilder.shl)
_define([operator.rshift], None, ir.IRBuilder.lshr)
_define([operator.gt], _comparison(">"), compares=True)
_define([operator.lt], _comparison("<"), compares=True)
_define([operator.eq], _comparison("=="), compares=True)
_define([maximum], lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define([minimum], lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _operation(result: Any, arguments: tuple[Any, ...], emit: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """Return what an intrinsic must: its signature, and a function that emits its code."""
    return result(*arguments), lambda context, builder, signature, values: emit(context, builder, *values)


def _constructors(vector: Vector) -> tuple[Any, Any]:
    """Return this vector type's `load` and `splat`."""

    @intrinsic
    def load(_: Any, pointer: Any, index: Any) -> Any:
        """Return the vector at pointer[index]."""

        def emit(context: Any, builder: Any, base: Any, offset: Any) -> Any:
            return builder.load(_address(builder, base, offset, vector), align=4)

        return _operation(vector, (pointer, types.int64), emit)

    @intrinsic
    def splat(_: Any, value: Any) -> Any:
        """Return a vector with this value in every lane."""
        return _operation(
            vector, (value,), lambda context, builder, given: _spread(context, builder, given, value, vector)
        )

    return load, splat


load, splat = _constructors(_FLOATS)
load_narrow, splat_narrow = _constructors(Vector(types.float32, NARROW))
load_wide, splat_wide = _constructors(Vector(types.float32, WIDE))


@intrinsic
def store(_: Any, pointer: Any, index: Any, vector: Any) -> Any:
    """Write a vector at pointer[index]."""

    def emit(context: Any, builder: Any, base: Any, offset: Any, value: Any) -> None:
        builder.store(value, _address(builder, base, offset, vector), align=4)

    return _operation(types.void, (pointer, types.int64, vector), emit)


@intrinsic
def shifted(_: Any, pointer: Any, count: Any) -> Any:
    """Return the pointer, `count` elements further on."""
    return _operation(pointer, (pointer, types.int64), lambda context, builder, base, by: builder.gep(base, [by]))


@intrinsic
def on_cache_line(_: Any, pointer: Any) -> Any:
    """Return the pointer, moved on by up to 15 floats so that no vector load spans two cache lines."""

    def emit(context: Any, builder: Any, start: Any) -> Any:
        address = builder.ptrtoint(start, cgutils.intp_t)
        return builder.inttoptr(builder.and_(builder.add(address, address.type(63)), address.type(-64)), start.type)

    return _operation(pointer, (pointer,), emit)


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Return `chosen` in the lanes where the mask is set, and `other` in the rest."""

    def emit(context: Any, builder: Any, condition: Any, a: Any, b: Any) -> Any:
        a = _spread(context, builder, a, chosen, _FLOATS)
        b = _spread(context, builder, b, other, _FLOATS)
        return builder.select(condition, a, b)

    return _operation(_FLOATS, (mask, chosen, other), emit)


@intrinsic
def lane_numbers(_: Any) -> Any:
    """Return 0 to 15, as uint32."""
    return _operation(_UINTS, (), lambda context, builder: _indices(range(LANES)))


def _unary(result: Any, emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, vector: _operation(result, (vector,), lambda context, builder, v: emit(builder, v)))


def _fold(combine: Callable[..., Any]) -> Any:
    """Return an intrinsic that combines a vector's lanes into one value, pairwise and in a fixed order."""

    def emit(builder: Any, value: Any) -> Any:
        for half in (8, 4, 2, 1):
            value = combine(builder, value, builder.shuffle_vector(value, value, _indices(i ^ half for i in range(16))))
        return builder.extract_element(value, _I32(0))

    return _unary(types.float32, emit)


as_bits = _unary(_UINTS, lambda builder, v: builder.bitcast(v, _UINTS.llvm))
from_bits = _unary(_FLOATS, lambda builder, v: builder.bitcast(v, _FLOATS.llvm))
signed_to_float = _unary(_FLOATS, lambda builder, v: builder.sitofp(v, _FLOATS.llvm))
lane_sum = _fold(ir.IRBuilder.fadd)
lane_max = _fold(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    """Return the square root in each lane."""
    name = f"llvm.sqrt.v{vector.lanes}f32"
    return _operation(vector, (vector,), lambda context, builder, v: _call(builder, name, vector.llvm, v))


def _transposer(vector: Vector) -> Any:
    lanes = range(vector.lanes)

    def swap_blocks(builder: Any, rows: list[Any], bit: int) -> list[Any]:
        """Exchange this bit of each value's row number with the same bit of its column number."""
        swapped = []
        for row in lanes:
            picks = (lane & ~bit | row & bit | (vector.lanes if lane & bit else 0) for lane in lanes)
            swapped.append(builder.shuffle_vector(rows[row & ~bit], rows[row | bit], _indices(picks)))
        return swapped

    def emit(context: Any, builder: Any, src: Any, src_step: Any, dst: Any, dst_step: Any) -> None:
        def address(pointer: Any, step: Any, row: int) -> Any:
            return _address(builder, pointer, builder.mul(step, step.type(row)), vector)

        rows = [builder.load(address(src, src_step, row), align=4) for row in lanes]
        for power in reversed(range(vector.lanes.bit_length() - 1)):
            rows = swap_blocks(builder, rows, 1 << power)
        for row, value in enumerate(rows):
            builder.store(value, address(dst, dst_step, row), align=4)

    @intrinsic
    def transpose(_: Any, source: Any, source_stride: Any, target: Any, target_stride: Any) -> Any:
        return _operation(types.void, (source, types.int64, target, types.int64), emit)

    return transpose


# Each transposes one square tile, of as many rows as its vectors have lanes.
transpose = _transposer(_FLOATS)
transpose_narrow = _transposer(Vector(types.float32, NARROW))
