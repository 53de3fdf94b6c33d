"""Assignments to properties that have a wrapper or an `init` accessor."""

import re
from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from ad_dialect.diagnostics import compile_error
from sil_dialect.declarations.ops import OtherDeclOp, TypeDeclOp
from sil_dialect.ops.aggregates import DestructureTupleOp
from sil_dialect.ops.calls import ApplyOp
from sil_dialect.ops.lifetimes import DestroyValueOp
from sil_dialect.ops.memory import AssignByWrapperOp, AssignOrInitOp, StoreOp
from sil_dialect.types import TupleType
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import expect, type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.editing.cursor import InsertionCursor, erase
from silad.passes.sil.initialization.variables import MarkedVariable, Path

WrappedAssignment = AssignOrInitOp | AssignByWrapperOp


def _declaration_text(op: AssignOrInitOp) -> str:
    scope: Operation = op
    while (parent := scope.parent_op()) is not None:
        scope = parent
    for name in op.field.owner.split("."):
        found = (d for d in scope.regions[0].ops if isinstance(d, TypeDeclOp))
        scope = next(
            (d for d in found if d.identifier.data == name and d.kind.data != "extension"), scope
        )
    members = (d for d in scope.regions[0].ops if isinstance(d, OtherDeclOp))
    return next((d.text.data for d in members if d.identifier.data == op.field.identifier), "")


def _restricted(op: AssignOrInitOp, label: str) -> list[Path]:
    """The properties under a label of `@storageRestrictions(initializes: a, b, accesses: c)`."""
    listed = re.search(rf"\b{label}: (.*?)(?:, \w+:|\))", _declaration_text(op))
    return [(name.strip("`"),) for name in listed[1].split(", ")] if listed else []


def initialized_paths(op: AssignOrInitOp) -> list[Path]:
    """What the initializing accessor fills."""
    if op.base_kind.data == "local":
        return [()]
    if paths := _restricted(op, "initializes"):
        return paths
    accessor = expect(type_of(op.initializer), FunctionType, "a function")
    return [(f"_{op.field.identifier}",)] if accessor.indirect_results else []


def _call(
    op: WrappedAssignment,
    callee: SSAValue,
    types: TypeContext,
    outputs: Sequence[SSAValue] = (),
    accessed: Sequence[SSAValue] = (),
) -> SSAValue:
    cursor = InsertionCursor(op)
    function = types.instantiate(expect(type_of(callee), FunctionType, "a function"), ())
    slots: Sequence[Slot] = function.parameters[: len(function.parameters) - len(accessed)]
    values: list[SSAValue] = []
    pending: list[SSAValue] = [op.source]
    while pending:  # A tuple is passed as its elements.
        value = pending.pop()
        if isinstance(type_of(value), TupleType):
            pending += reversed(cursor.add(DestructureTupleOp(value)).elements)
        else:
            values.append(value)
    arguments = [*outputs, *values, *accessed]
    expected = function.argument_types
    if len(arguments) != len(expected) or not all(
        types.agree(type_of(argument), type) for argument, type in zip(arguments, expected)
    ):
        raise compile_error(op, "this assignment to a wrapped property is not supported")
    result = cursor.value(ApplyOp(callee, arguments, types=types))
    for value, slot in zip(values, slots):
        if slot.convention == "guaranteed":
            cursor.add(DestroyValueOp(value))
    return result


def call_setter(op: WrappedAssignment, types: TypeContext) -> None:
    _call(op, op.setter, types)
    erase(op)


def call_initializer(op: WrappedAssignment, variable: MarkedVariable, base: SSAValue) -> None:
    """`base` is the address or borrowed instance that the assignment names."""
    cursor, types = InsertionCursor(op), variable.types
    if isinstance(op, AssignOrInitOp):
        outputs = [variable.project(cursor, base, path) for path in initialized_paths(op)]
        accessed = [variable.project(cursor, base, path) for path in _restricted(op, "accesses")]
        _call(op, op.initializer, types, outputs, accessed)
    elif expect(type_of(op.initializer), FunctionType, "a function").indirect_results:
        _call(op, op.initializer, types, [base])
    else:
        wrapper = _call(op, op.initializer, types)
        qualifier = "trivial" if types.is_trivial(type_of(wrapper)) else "init"
        cursor.add(StoreOp(wrapper, base, flags=[qualifier]))
    erase(op)
