"""Explicit SIMD for kernels: a value of several lanes that Python's operators act on at once.

LLVM splits a vector that is wider than the processor's registers, so the same kernel runs
everywhere. Lanes keep their type under arithmetic and wrap around; a scalar operand is converted
to the lanes' type; a comparison gives lanes of booleans.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from seqframe._runtime.machine import call_llvm, intrinsic, item_pointer

VECTOR_BYTES = 64
_INDEX = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype} x {count})")

    def choose(self, real: Any, signed: Any, unsigned: Any) -> Any:
        if isinstance(self.dtype, types.Float):
            return real
        return signed if getattr(self.dtype, "signed", False) else unsigned

    @property
    def suffix(self) -> str:
        """How LLVM spells this type in the name of an intrinsic."""
        return f"v{self.count}{self.choose('f', 'i', 'i')}{getattr(self.dtype, 'bitwidth', 1)}"


class _LanesModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        lane = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(lane, lanes.count))


extending.register_model(Lanes)(_LanesModel)


def _full(dtype: Any) -> Lanes:
    return Lanes(dtype, VECTOR_BYTES * 8 // dtype.bitwidth)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """`value` as `lanes`: itself, or a scalar in every lane."""
    if isinstance(kind, Lanes):
        return value
    blank = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(
        blank, context.cast(builder, value, kind, lanes.dtype), _INDEX(0)
    )
    return builder.shuffle_vector(first, blank, ir.VectorType(_INDEX, lanes.count)(None))


def _lanewise(emit: Callable[..., Any], *operands: Any, compares: bool = False) -> Any:
    """Type and generate `emit(builder, lanes, *values)`, for lanes of one type and scalars."""
    kinds = {operand for operand in operands if isinstance(operand, Lanes)}
    if len(kinds) != 1:
        return None
    (lanes,) = kinds

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pairs = zip(arguments, operands, strict=True)
        return emit(builder, lanes, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    return (Lanes(types.boolean, lanes.count) if compares else lanes)(*operands), generate


def _vector_pointer(context: Any, builder: Any, array: Any, arguments: Any, lanes: Lanes) -> Any:
    data, index = arguments[:2]
    if context.enable_boundscheck:
        size = context.make_array(array)(context, builder, data).nitems
        for lane in (0, lanes.count - 1):
            cgutils.do_boundscheck(context, builder, builder.add(index, index.type(lane)), size)
    pointer = item_pointer(context, builder, array, data, index)
    return builder.bitcast(pointer, context.get_value_type(lanes).as_pointer())


def _load(array: Any, lanes: Lanes, *others: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_vector_pointer(context, builder, array, arguments, lanes), align=1)

    return lanes(array, types.intp, *others), generate


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """64 bytes of a contiguous array, from a flat index."""
    return _load(array, _full(array.dtype))


@intrinsic
def load_lanes(_: Any, array: Any, index: Any, count: Any) -> Any:
    """As many items as `count`, which is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    return _load(array, Lanes(array.dtype, count.literal_value), count)


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pointer = _vector_pointer(context, builder, array, arguments, lanes)
        builder.store(arguments[2], pointer, align=1)
        return context.get_dummy_value()

    return (types.none(array, types.intp, lanes), generate) if lanes.dtype == array.dtype else None


@intrinsic
def splat(_: Any, value: Any, dtype: Any) -> Any:
    """64 bytes of lanes of `dtype` (`np.int32` or `array.dtype`) that all hold `value`."""
    lanes = _full(dtype.dtype)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], value, lanes)

    return lanes(value, dtype), generate


@intrinsic
def zeros(_: Any, count: Any, dtype: Any) -> Any:
    """As many lanes as `count`, which is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Lanes(dtype.dtype, count.literal_value)
    return lanes(count, dtype), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same number of integer or boolean lanes, as integers of another width."""
    result = Lanes(dtype.dtype, lanes.count)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        target = context.get_value_type(result)
        if target.element.width < arguments[0].type.element.width:
            return builder.trunc(arguments[0], target)
        return lanes.choose(None, builder.sext, builder.zext)(arguments[0], target)

    return result(lanes, dtype), generate


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    lanes = chosen if isinstance(chosen, Lanes) else otherwise

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pairs = zip(arguments[1:], (chosen, otherwise), strict=True)
        return builder.select(arguments[0], *(_spread(context, builder, *p, lanes) for p in pairs))

    return lanes(mask, chosen, otherwise), generate


@intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """Boolean lanes as a word, the first lane in the lowest bit."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.uint64(mask), generate


@intrinsic
def bits_mask(_: Any, word: Any, like: Any) -> Any:
    """The low bits of a word as boolean lanes, as many as `like` has."""
    mask = Lanes(types.boolean, like.count)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        bits = builder.trunc(arguments[0], ir.IntType(like.count))
        return builder.bitcast(bits, context.get_value_type(mask))

    return mask(types.int64, like), generate


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, added by halves so that the order is the same on every processor."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        value, count = arguments[0], lanes.count
        while count := count // 2:
            picks = (ir.VectorType(_INDEX, count)([*range(at, at + count)]) for at in (0, count))
            halves = [builder.shuffle_vector(value, value, pick) for pick in picks]
            value = lanes.choose(builder.fadd, builder.add, builder.add)(*halves)
        return builder.extract_element(value, _INDEX(0))

    return lanes.dtype(lanes), generate


def _compare(builder: Any, lanes: Lanes, sign: str, left: Any, right: Any) -> Any:
    emit = lanes.choose(builder.fcmp_ordered, builder.icmp_signed, builder.icmp_unsigned)
    return emit(sign, left, right)


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: builder.select(_compare(builder, lanes, sign, a, b), a, b)


def _llvm(name: str) -> Callable[..., Any]:
    return lambda builder, lanes, *values: call_llvm(
        builder, f"llvm.{name}.{lanes.suffix}", values[0].type, list(values)
    )


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Any:
    return _lanewise(_extreme("<"), left, right)


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    return _lanewise(_extreme(">"), left, right)


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    return _lanewise(_llvm("fmuladd"), left, right, addend)


def _define(operators: list[Any], emit: Callable[..., Any], *, compares: bool = False) -> None:
    def result_type(left: Any, right: Any) -> Any:
        typed = _lanewise(emit, left, right, compares=compares)
        return typed and typed[0].return_type

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, generate = _lanewise(emit, *signature.args)
        return generate(context, builder, signature, arguments)

    for function in operators:
        extending.type_callable(function)(lambda _: result_type)
        for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            extending.lower_builtin(function, *operands)(lower)


def _instruction(*names: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: getattr(builder, lanes.choose(*names))(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: _compare(builder, lanes, sign, a, b)


for _name, _instructions in {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", "", ""),
    "and": ("", "and_", "and_"),
    "or": ("", "or_", "or_"),
    "xor": ("", "xor", "xor"),
    "lshift": ("", "shl", "shl"),
    "rshift": ("", "ashr", "lshr"),
}.items():
    _forms = [getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__")]
    _define(_forms, _instruction(*_instructions))

for _name, _sign in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define([getattr(operator, _name)], _comparison(_sign), compares=True)


extending.type_callable(operator.invert)(lambda _: lambda a: a if isinstance(a, Lanes) else None)
extending.lower_builtin(operator.invert, Lanes)(
    lambda _, builder, __, values: builder.not_(*values)
)
