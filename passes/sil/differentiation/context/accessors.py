"""
Accessors of wrapped properties. The `TangentVector` has the property's tangent and knows nothing of
its wrapper, so they are differentiated as moves of that tangent. That is right only if the wrapper
computes nothing.
"""

from xdsl.ir import Operation

from sil_dialect.mangling.symbol import Symbol, SymbolKind, try_demangle
from sil_dialect.ops.aggregates import RefElementAddrOp, StructElementAddrOp, StructExtractOp
from sil_dialect.ops.calls import CallInstruction
from sil_dialect.ops.control import CondBrOp
from sil_dialect.ops.literals import GlobalAddrOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.derivatives import differentiable_signature
from silad.passes.analysis.reachability import reachable
from silad.passes.sil.differentiation.context.addresses import root_of, written_by
from silad.passes.sil.differentiation.context.state import TransformState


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


def computing_step(state: TransformState, accessor: FuncOp) -> Operation | None:
    """An op by which an accessor, or its wrapper, does more than to move one number."""
    effects = state.effects

    def is_observer(function: FuncOp) -> bool:
        symbol = try_demangle(function.sym_name.data)
        if symbol is None or symbol.kind not in (SymbolKind.WILL_SET, SymbolKind.DID_SET):
            return False
        return function.sym_name.data[:-1] == accessor.sym_name.data[:-1]

    def callees(function: FuncOp) -> list[FuncOp]:
        found = (f for op in function.body.walk() for f in state.callees.referenced_by(op))
        return [callee for callee in found if not is_observer(callee)]

    functions = sorted(reachable([accessor], callees), key=lambda f: f.sym_name.data)
    for op in (op for function in functions for op in function.body.walk()):
        if isinstance(op, StructElementAddrOp | StructExtractOp):
            owner = type_of(op.operand).object_type
            is_wrapper = op.parent_op() is not accessor and not op.field.identifier.startswith("_")
            numeric = [f for f in state.types.fields(owner) if effects.carries(f.type)]
            if is_wrapper and len(numeric) > 1:
                return op
        elif isinstance(op, CallInstruction):
            callee = state.functions.get(called_symbol(op) or "")
            outputs = (*op.results, *written_by(op))
            if callee is None or callee.is_declaration:
                if any(effects.carries(type_of(value)) for value in outputs):
                    return op
        elif isinstance(op, RefElementAddrOp):
            if op.parent_op() is not accessor:
                return op
        elif isinstance(op, CondBrOp | GlobalAddrOp):
            return op
    return None


def wrapped_accessor(state: TransformState, function: FuncOp) -> Symbol | None:
    symbol = try_demangle(function.sym_name.data)
    if symbol is None or symbol.kind not in (
        SymbolKind.GETTER,
        SymbolKind.SETTER,
        SymbolKind.MODIFY,
    ):
        return None
    if symbol.kind is SymbolKind.SETTER and _observer_changes_self(state, function):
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
    return bool(symbol and symbol.kind is SymbolKind.SETTER) and not computing_step(state, function)


def plain_class_setter(state: TransformState, call: CallInstruction) -> str | None:
    """The name of the wrapped property, if the call is of such a setter."""
    callee = state.functions.get(name := called_symbol(call) or "")
    symbol = try_demangle(name)
    return symbol.base_name if symbol and callee and is_plain_class_setter(state, callee) else None
