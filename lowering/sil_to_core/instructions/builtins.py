"""The builtins that SILGen, the differentiation transform and the library call."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import i1

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr, constant_value
from sil_dialect.ops.aggregates import StructOp, TupleExtractOp
from sil_dialect.ops.calls import BuiltinOp
from sil_dialect.ops.control import CondFailOp
from sil_dialect.types import RAW_POINTER, BuiltinType
from sil_dialect.types.values import type_of
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.differentiation import tapes
from silad.lowering.sil_to_core.instructions.globals import once
from silad.lowering.sil_to_core.instructions.number_builtins import (
    checked_truncation,
    on_scalars,
    with_overflow,
)
from silad.lowering.sil_to_core.instructions.raw_memory import memory_builtin
from silad.lowering.sil_to_core.instructions.wide_integers import (
    I128,
    divided,
    halves,
    is_wide,
    joined,
)
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import UNCAUGHT_ERROR, Call
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.leaves import UNCOUNTED, odd_width
from silad.lowering.swift_base.model.literals import number_of, rounded
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value

_DEBUG_BUILD = 0


def _once(b: ValueBuilder, pointer: Value, initializer: Value, *context: Value) -> None:
    def body(call: Call) -> None:
        ignored = call.b.zeros(pointer.type)
        invoke(call.with_values([ignored] * len(initializer.type.function.parameters)), initializer)

    object, offset, _ = map(b.dynamic, pointer.atoms)
    once(b, Memory(b, b.types.int, object, offset), initializer, body)


def _uncaught(b: ValueBuilder, error: Value) -> None:
    b.trap(UNCAUGHT_ERROR)


def _trap(b: ValueBuilder) -> None:
    b.trap("the program trapped")


@function("swift_willThrowTyped(_:)", "swift_willThrowTypedImpl(_:)")
def _will_throw(emitter: object, error: Value) -> None:
    """A place for a debugger to stop."""


def _hint(b: ValueBuilder, *values: Value) -> Sequence[Value]:
    """Gives its first argument, if it has any."""
    return values[:1]


def _always(result: object) -> Callable[..., object]:
    def give(b: ValueBuilder, *values: Value) -> object:
        return result

    return give


def _is_same_type(b: ValueBuilder, first: Value, second: Value) -> object:
    return on_scalars(b, "cmp_eq", (first.ssa, second.ssa), i1)


def _lane(b: ValueBuilder, vector: Value, index: Value) -> Expr:
    first, *others = map(b.dynamic, vector.atoms)
    if (known := constant_value(index.ssa)) is not None:
        return b([first, *others][int(known)])
    found = b(first)
    for number, lane in enumerate(others, 1):
        found = b(index.ssa).eq(number).select(lane, found)
    return found


def _with_lane(b: ValueBuilder, vector: Value, new: Value, index: Value) -> list[object]:
    lanes = enumerate(map(b.dynamic, vector.atoms))
    if (known := constant_value(index.ssa)) is not None:
        return [new if number == known else lane for number, lane in lanes]
    return [b(index.ssa).eq(number).select(new.ssa, lane) for number, lane in lanes]


def _shuffled(b: ValueBuilder, first: Value, second: Value, indices: Value) -> list[Expr]:
    both = Value(b.types.tuple(first.type, second.type), first.atoms + second.atoms)
    return [_lane(b, both, Value(indices.type, (index,))) for index in indices.atoms]


_BUILTINS: dict[str, Callable[..., object]] = {
    "once": _once,
    "willThrow": _will_throw,
    "errorInMain": _uncaught,
    "unexpectedError": _uncaught,
    **dict.fromkeys(("int_trap", "unreachable", "conditionallyUnreachable"), _trap),
    "autoDiffCreateLinearMapContextWithType": tapes.new_context,
    "autoDiffProjectTopLevelSubcontext": tapes.top_level,
    "autoDiffAllocateSubcontextWithType": tapes.subcontext,
    **dict.fromkeys(("int_expect", "assumeNonNegative", "onFastPath"), _hint),
    **dict.fromkeys(("assume", "int_assume"), _always(None)),
    "assert_configuration": _always(_DEBUG_BUILD),
    **dict.fromkeys(("int_is_constant", "isConcrete"), _always(False)),
    "is_same_metatype": _is_same_type,
    "extractelement": _lane,
    "insertelement": _with_lane,
    "shufflevector": _shuffled,
}


def _of_literal(b: ValueBuilder, operation: str, literal: Value, type: Type) -> object:
    match operation:
        case "itofp_with_overflow" | "fptrunc":
            return rounded(number_of(literal), type.leaves[0])
        case "s_to_s_checked_trunc" | "s_to_u_checked_trunc":
            number, integer = number_of(literal), type.arguments[0]
            count = 1 << sum(int(leaf[1:]) for leaf in integer.leaves)
            least = -count // 2 if operation.startswith("s_to_s") else 0
            wrapped = halves(b, int(number)) if is_wide(integer) else number
            return wrapped, not least <= number < least + count
        case _:
            return None


def _fails_on_overflow(op: BuiltinOp) -> bool:
    """Whether the block in which the operation is done goes on only if it does not overflow."""
    return any(
        isinstance(use.operation, CondFailOp) and use.operation.parent is op.parent
        for part in (use.operation for use in op.result.uses)
        if isinstance(part, TupleExtractOp) and part.index.data == 1
        for use in part.result.uses
    )


def _is_odd(type: Type) -> bool:
    return isinstance(type.swift, BuiltinType) and odd_width(type.swift.identifier) is not None


def _keeps_odd_widths(operation: str, result: Type, operand: Type) -> bool:
    """Whether the bits above such an integer's own stay zero, and play no part."""
    if not _is_odd(operand):
        return not any(map(_is_odd, result.leaf_types))
    if operation.startswith(("trunc", "zext")):
        return not _is_odd(result) and result.leaves in (("i1",), ("i64",))
    return operation in ("and", "or", "xor", "lshr", "cmp_eq", "cmp_ne")


def _on_numbers(
    b: ValueBuilder, op: BuiltinOp, operation: str, values: Sequence[Value], type: Type
) -> object:
    """None if the operation is not known."""
    if values[0].static:
        return None if type.counted else _of_literal(b, operation, values[0], type)
    if not _keeps_odd_widths(operation, type, values[0].type):
        return None
    if is_wide(type) or is_wide(values[0].type):
        return _on_wide_numbers(b, operation, values, type)
    if (kind := operation.removesuffix("_with_overflow")) != operation:
        kind, x, y = kind.removeprefix("int_"), values[0].ssa, values[1].ssa
        if _fails_on_overflow(op) and None in (constant_value(x), constant_value(y)):
            return b(rt.CheckedOp(rt.Checked(kind), x, y)), False
        return with_overflow(b, kind, x, y)
    if operation.endswith("_checked_trunc"):
        return checked_truncation(b, operation, values[0].ssa, type.core_types[0])
    if values[0].type.swift is RAW_POINTER and operation.startswith("cmp_"):
        return _compare_pointers(b, operation, *values)
    if any(
        leaf in (REF, UNCOUNTED) for x in (type, *(v.type for v in values)) for leaf in x.leaves
    ):
        return None
    if any(len(value.atoms) != len(type.leaves) for value in values):
        return None
    operands = zip(*(map(b.dynamic, value.atoms) for value in values))
    lanes = [on_scalars(b, operation, *pair) for pair in zip(operands, type.core_types)]
    return None if None in lanes else lanes


def _on_wide_numbers(
    b: ValueBuilder, operation: str, values: Sequence[Value], type: Type
) -> object:
    numbers = [joined(b, value) if is_wide(value.type) else value.ssa for value in values]
    if (kind := operation.removesuffix("_with_overflow")) != operation:
        wrapped, overflows = with_overflow(b, kind, *numbers[:2])
        return halves(b, wrapped.value), overflows
    if operation.endswith("_checked_trunc") and not is_wide(type.arguments[0]):
        return checked_truncation(b, operation, numbers[0], type.core_types[0])
    if operation in ("sdiv", "udiv", "srem", "urem"):
        return halves(b, divided(b, operation, *numbers))
    if any(leaf[0] != "i" for x in (type, values[0].type) for leaf in x.leaves):
        return None
    result = on_scalars(b, operation, numbers, I128 if is_wide(type) else type.core_types[0])
    return halves(b, result) if result is not None and is_wide(type) else result


def _compare_pointers(b: ValueBuilder, operation: str, first: Value, second: Value) -> object:
    """Of pointers into different objects, neither is less: that passes every test of overlap."""
    (one, start), (other, other_start) = (map(b.dynamic, x.atoms[:2]) for x in (first, second))
    if (answer := on_scalars(b, operation, (start, other_start), i1)) is None:
        return None
    return b(rt.SameOp(one, other)).select(
        b(answer), b.boolean(operation[4:] in ("ne", "ule", "uge"))
    )


def _only_makes_static_strings(op: BuiltinOp) -> bool:
    """Those are made from their text, and not from its address."""
    users = (use.operation for use in op.result.uses)
    return all(
        isinstance(user, StructOp) and type_of(user.result).spelling == "StaticString"
        for user in users
    )


@lowers(BuiltinOp)
def builtin(frame: Frame, op: BuiltinOp) -> Value:
    b, name, type = frame.b, op.builtin.data, frame.type(op.result.type)
    operation = op.operation
    if operation in ("zeroInitializer", "prepareInitialization"):
        for place in map(frame.place, op.arguments):
            place.store(b.zeros(place.type))
        return b.zeros(type)
    if operation == "getEnumTag":
        enum = frame.place(op.arguments[0])
        # With payloads, Swift numbers the cases in another order.
        has_payloads = len(enum.type.leaves) > 1
        if not has_payloads:
            return Value(type, (enum.read(0),))
    if (done := memory_builtin(frame, op, operation)) is not None:
        return done
    values = [frame.value(operand) for operand in op.arguments]
    if operation in _BUILTINS:
        return b.make(type, _BUILTINS[operation](b, *values))
    if operation == "ptrtoint" and _only_makes_static_strings(op):
        return b.zeros(type)
    if not values or (result := _on_numbers(b, op, operation, values, type)) is None:
        raise Unsupported(f"the builtin '{name}' is not supported")
    return b.make(type, result)
