"""
Accessors of wrapped properties. The `TangentVector` knows nothing of the wrapper: it has the
tangent of what the getter gives. So a getter moves that tangent, as does a setter that only stores.
"""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from sil_dialect.mangling.symbol import Symbol, SymbolKind, try_demangle
from sil_dialect.ops.aggregates import (
    DestructureTupleOp,
    PayloadAddress,
    RefElementAddrOp,
    StructElementAddrOp,
    StructExtractOp,
    TupleElementAddrOp,
    TupleExtractOp,
    UncheckedEnumDataOp,
)
from sil_dialect.ops.calls import BuiltinOp, CallInstruction
from sil_dialect.ops.control import SwitchEnumOp
from sil_dialect.ops.lifetimes import ArgumentOp, Effect
from sil_dialect.ops.literals import DebugValueOp, GlobalAddrOp
from sil_dialect.ops.memory import Copying, DestroyAddrOp, Storing
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import NominalType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.derivatives import differentiable_signature
from silad.passes.analysis.reachability import reachable
from silad.passes.sil.differentiation.context.addresses import root_of, written_by
from silad.passes.sil.differentiation.context.state import TransformState

_TUPLE_PARTS = (DestructureTupleOp, TupleElementAddrOp, TupleExtractOp)
_NO_USE = (ArgumentOp, DebugValueOp, DestroyAddrOp, Effect)


def _observer_changes_self(state: TransformState, setter: FuncOp) -> bool:
    """Then the setter means more than to replace the property."""
    # The symbols of `willSet` and `didSet` are the setter's, with another last letter.
    found = (state.functions.get(setter.sym_name.data[:-1] + letter) for letter in "wW")
    observers = [observer for observer in found if observer and not observer.is_declaration]
    for observer in observers:
        if state.effects.objects.is_object(observer.body.blocks[0].args[-1]):
            traced = state.effects.objects.parameter(observer, -1)
            if traced is None or traced.writes:
                return True
    return any(
        root_of(address) is observer.body.blocks[0].args[-1]
        and state.effects.carries(type_of(address))
        for observer in observers
        for op in observer.body.walk()
        for address in written_by(op)
    )


def ops_run_by(state: TransformState, accessor: FuncOp) -> list[Operation]:
    """Its own and those of all that it calls, but for the property's observers."""

    def is_observer(function: FuncOp) -> bool:
        symbol = try_demangle(function.sym_name.data)
        if symbol is None or symbol.kind not in (SymbolKind.WILL_SET, SymbolKind.DID_SET):
            return False
        return function.sym_name.data[:-1] == accessor.sym_name.data[:-1]

    def callees(function: FuncOp) -> list[FuncOp]:
        found = (f for op in function.body.walk() for f in state.callees.referenced_by(op))
        return [callee for callee in found if not is_observer(callee)]

    functions = sorted(reachable([accessor], callees), key=lambda f: f.sym_name.data)
    return [op for function in functions for op in function.body.walk()]


def is_wrapper(types: TypeContext, type: SwiftType) -> bool:
    declared = types.declaration(type.object_type)
    return bool(declared and declared.op and "@propertyWrapper" in declared.op.flags)


def member_named_by(op: Operation) -> tuple[SwiftType, str] | None:
    """The type, with its stored property or case, that an op projects."""
    if isinstance(op, StructElementAddrOp | StructExtractOp | RefElementAddrOp):
        return type_of(op.operand).object_type, op.field.identifier
    if isinstance(op, PayloadAddress | UncheckedEnumDataOp):
        return type_of(op.operand).object_type, op.case.identifier
    return None


def members_used_by(state: TransformState, accessor: FuncOp) -> set[tuple[str, str]]:
    """The properties and cases that can hold a number, each after the path of its type."""
    used: set[tuple[str, str]] = set()
    for op in ops_run_by(state, accessor):
        if (member := member_named_by(op)) and state.effects.carries(type_of(op.results[0])):
            owner, name = member
            used.add((owner.path if isinstance(owner, NominalType) else "", name))
        elif isinstance(op, SwitchEnumOp) and isinstance(enum := type_of(op.operand), NominalType):
            used.update((enum.path, case.identifier) for case in op.cases)
    return used


def makes_number(state: TransformState, op: Operation) -> bool:
    """Whether it is a call that gives a number, of a function whose body is not in view."""
    if not isinstance(op, CallInstruction | BuiltinOp):
        return False
    callee = state.functions.get(called_symbol(op) or "")
    if callee and not callee.is_declaration:
        return False
    return any(state.effects.carries(type_of(value)) for value in (*op.results, *written_by(op)))


def only_moves(state: TransformState, accessor: FuncOp) -> bool:
    """Whether the value goes as it is, and always, to or from one property of each wrapper."""
    for op in ops_run_by(state, accessor):
        if len(op.successors) > 1 or isinstance(op, GlobalAddrOp) or makes_number(state, op):
            return False
        if isinstance(op, _TUPLE_PARTS) and state.effects.carries(type_of(op.operands[0])):
            return False
        member = member_named_by(op)
        if member and op.parent_op() is not accessor:
            if state.effects.carries(member[0]) and not is_wrapper(state.types, member[0]):
                return False
    members = members_used_by(state, accessor)
    return len({owner for owner, _ in members}) == len(members)


def getter_beside(state: TransformState, setter: FuncOp) -> FuncOp | None:
    # The symbol of a getter ends in g, where that of its setter has s.
    getter = state.functions.get(setter.sym_name.data[:-1] + "g")
    return getter if getter and not getter.is_declaration else None


def only_replaces(state: TransformState, setter: FuncOp) -> bool:
    """Whether the getter then gives the new value, and no other number has changed."""
    getter = getter_beside(state, setter)
    if getter is None or _observer_changes_self(state, setter):
        return False
    if not (only_moves(state, getter) and only_moves(state, setter)):
        return False
    ops = ops_run_by(state, setter)
    if any(isinstance(op, RefElementAddrOp) and op.parent_op() is not setter for op in ops):
        return False
    if sum(_stores_number(state, op) for op in ops) != 1:
        return False
    functions = {function for op in ops if isinstance(function := op.parent_op(), FuncOp)}
    return members_used_by(state, getter) == members_used_by(state, setter) and not any(
        map(_ignores_new_value, functions)
    )


def _stores_number(state: TransformState, op: Operation) -> bool:
    """Into a wrapper. One wrapper within another is read, changed and stored back as a whole."""
    if not isinstance(op, Storing | Copying) or is_wrapper(state.types, type_of(op.source)):
        return False
    members = reachable([op.destination], _projected_from)
    named = (member_named_by(a.owner) for a in members if isinstance(a.owner, Operation))
    return state.effects.carries(type_of(op.source)) and any(named)


def _projected_from(address: SSAValue) -> Sequence[SSAValue]:
    return address.owner.operands[:1] if isinstance(address.owner, Operation) else ()


def _ignores_new_value(function: FuncOp) -> bool:
    symbol = try_demangle(function.sym_name.data)
    if symbol is None or symbol.kind is not SymbolKind.SETTER:
        return False
    users = (use.operation for use in function.body.blocks[0].args[0].uses)
    return all(isinstance(user, _NO_USE) for user in users)


def wrapped_accessor(state: TransformState, function: FuncOp) -> Symbol | None:
    symbol = try_demangle(function.sym_name.data)
    if symbol is None or symbol.kind not in (
        SymbolKind.GETTER,
        SymbolKind.SETTER,
        SymbolKind.MODIFY,
    ):
        return None
    types, type = state.types, state.types.body_type(function.function_type)
    owner = type.parameters[-1].type if type.parameters else None
    if owner is None or types.kind(owner) not in ("struct", "class") or not types.has_layout(owner):
        return None
    # The conformance may be conditional.
    signature = differentiable_signature(types, function.function_type, [-1], [])
    tangent = types.tangent_type(owner, signature)
    if tangent is None or types.kind(tangent) != "struct" or not types.has_layout(tangent):
        return None
    is_wrapped = any(field.name == f"_{symbol.base_name}" for field in types.fields(owner))
    has_tangent = any(field.name == symbol.base_name for field in types.fields(tangent))
    return symbol if is_wrapped and has_tangent else None


def is_plain_class_setter(state: TransformState, function: FuncOp) -> bool:
    """Whether it only replaces the value of a wrapped property."""
    symbol = wrapped_accessor(state, function)
    return bool(symbol and symbol.kind is SymbolKind.SETTER) and only_replaces(state, function)


def plain_class_setter(state: TransformState, call: CallInstruction) -> str | None:
    """The name of the wrapped property, if the call is of such a setter."""
    callee = state.functions.get(name := called_symbol(call) or "")
    symbol = try_demangle(name)
    return symbol.base_name if symbol and callee and is_plain_class_setter(state, callee) else None
