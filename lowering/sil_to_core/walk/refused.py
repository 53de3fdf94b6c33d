"""An instruction that is not supported becomes a trap, and the walk goes on behind it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops.aggregates import RefElementAddrOp, StructElementAddrOp, StructExtractOp
from sil_dialect.ops.calls import BeginApplyOp, CallInstruction, PartialApplyOp
from sil_dialect.ownership.storage import called_symbol
from silad.lowering.swift_base.building.calls import Suspension
from silad.lowering.swift_base.building.places import Borrowed, Place
from silad.lowering.swift_base.building.stand_ins import Attempt
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static, Value

if TYPE_CHECKING:
    from silad.lowering.sil_to_core.walk.frame import Frame


def _contents(frame: Frame, operand: SSAValue) -> Value | None:
    meaning = frame.meanings.get(operand)
    if isinstance(meaning, Place):
        return meaning.load()
    return meaning if isinstance(meaning, Value) else None


def _written(frame: Frame, op: Operation) -> list[Place]:
    """The indirect results and `inout` arguments of a call."""
    if not isinstance(op, CallInstruction) or isinstance(op, PartialApplyOp):
        return []
    parameters = op.callee_type.parameters
    is_written = [True] * (len(op.arguments) - len(parameters)) + [p.is_inout for p in parameters]
    meanings = [frame.meanings.get(x) for x, writes in zip(op.arguments, is_written) if writes]
    return [x for x in meanings if isinstance(x, Place) and not isinstance(x, Borrowed)]


def _is_from_trap(value: Value) -> bool:
    return any(
        not isinstance(atom, Static) and isinstance(atom.owner, rt.UnsupportedOp)
        for atom in value.atoms
    )


def _is_consequence(op: Operation, inputs: list[Value]) -> bool:
    """
    A member of a type that is not supported is not news once its value has been refused. Nor is a
    default argument, beside the function that it belongs to.
    """
    if not isinstance(op, CallInstruction):
        return any(map(_is_from_trap, inputs))
    symbol = try_demangle(called_symbol(op) or "")
    if symbol is not None and symbol.kind is SymbolKind.DEFAULT_ARGUMENT:
        return True
    is_operator = any(x.type.kind is TypeKind.METATYPE for x in inputs[-1:])
    receivers = inputs if is_operator else inputs[-1:]
    unmodelled = (x for x in receivers if x.type.kind is TypeKind.UNKNOWN or x.type.is_toolchains)
    return any(map(_is_from_trap, unmodelled))


def _defined(frame: Frame, op: Operation) -> dict[SSAValue, Type]:
    """The values that an instruction gives, to what follows it or to its successors."""
    if isinstance(op, StructExtractOp | StructElementAddrOp | RefElementAddrOp):
        # The type of such a field is not known either, so its uses would not fit it.
        _stored(frame.type(op.operand.type)).require_known()
    results = op.yielded if isinstance(op, BeginApplyOp) else op.results
    values = (*results, *(argument for block in op.successors for argument in block.args))
    return {value: frame.type(value.type) for value in values}


def _stored(type: Type) -> Type:
    return type.arguments[0] if type.kind is TypeKind.ADDRESS else type


def stand_in(frame: Frame, op: Operation, attempt: Attempt, error: Unsupported) -> None:
    b = frame.b
    inputs = [value for x in op.operands if (value := _contents(frame, x)) is not None]
    is_consequence = _is_consequence(op, inputs)
    try:
        places, defined = _written(frame, op), _defined(frame, op)
        outputs = [*(place.type for place in places), *map(_stored, defined.values())]
        values = attempt.give_up(error, inputs, [b.types.bool, *outputs], is_consequence)
    except Unsupported:
        # Not even its results can be held, so nothing behind it is looked at.
        attempt.give_up(error, is_consequence=is_consequence)
        return b.terminate(rt.UnreachableOp())

    choice, *values = values
    for place, value in zip(places, values):
        place.store(value)
    given = dict(zip(defined, values[len(places) :]))
    for result in op.results:
        if result not in given:
            frame.meanings[result] = Suspension((), lambda aborted: None)
        elif defined[result].kind is TypeKind.ADDRESS:
            slot = frame.meanings[result] = b.slot(given[result].type)
            slot.store(given[result])
        else:
            frame.meanings[result] = given[result]
    for block in op.successors:
        taken, other = b.fork(choice.ssa)
        b.resume(taken)
        if frame.can_jump(block) and all(given[x].type is defined[x] for x in block.args):
            frame.jump(block, [atom for x in block.args for atom in given[x].atoms])
        b.resume(other)
    if op.next_op is None:
        b.terminate(rt.UnreachableOp())
