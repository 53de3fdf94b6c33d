"""Values that are known to be zero, which are the only constant terms of a linear function."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops import aggregates, allocations, calls, control, lifetimes, literals, memory
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import MetatypeType
from sil_dialect.types.values import type_of
from silad.passes.sil.differentiation.context.addresses import writers_of
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.differentiation.linear.linear_operations import library_symbol, takes_terms

_MADE_OF_OPERANDS = (
    aggregates.DestructureTupleOp,
    aggregates.EnumOp,
    aggregates.StructOp,
    aggregates.TupleExtractOp,
    aggregates.TupleOp,
    lifetimes.Identity,
    memory.LoadOp,
)


def _gets_zero(call: calls.ApplyOp) -> bool:
    """Whether this is `T.zero`, and not some other property of that name."""
    if isinstance(method := call.callee.owner, calls.WitnessMethodOp):
        return (method.member.owner, method.member.identifier) == ("AdditiveArithmetic", "zero")
    symbol = try_demangle(called_symbol(call) or "")
    if symbol is None or symbol.base_name != "zero" or not symbol.is_static:
        return False
    *_, receiver = call.callee_type.parameters
    results = [slot.type for slot in call.callee_type.results]
    return isinstance(receiver.type, MetatypeType) and results == [*receiver.type.children]


class Zeros:
    """For one function, of which the `given` parameters are zero."""

    def __init__(
        self, state: TransformState, given: Iterable[SSAValue], callers: Sequence[FuncOp] = ()
    ):
        self._state, self._given, self._callers = state, set(given), callers

    def __contains__(self, value: SSAValue) -> bool:
        """What can hold no real number counts as zero."""
        pending, seen = [value], {value}
        for value in pending:
            if value in self._given or not self._state.effects.carries(type_of(value)):
                continue
            owner = value.owner
            is_slot = isinstance(owner, allocations.AllocStackOp)
            for maker in writers_of(value) if is_slot else [owner]:
                sources = self._sources(maker) if isinstance(maker, Operation) else None
                if sources is None:
                    return False
                pending += [source for source in sources if source not in seen]
                seen.update(sources)
        return True

    def are_given_by(self, call: calls.CallInstruction) -> bool:
        """Whether all that a call gives and writes is zero."""
        sources = self._sources(call)
        return sources is not None and all(source in self for source in sources)

    def _sources(self, op: Operation) -> Sequence[SSAValue] | None:
        """What must be zero for the op to give zero, if that is enough."""
        if isinstance(op, literals.FloatLiteralOp):
            return () if op.value == 0 else None
        if isinstance(op, memory.Storing | memory.Copying):
            return [op.source]
        if isinstance(op, aggregates.StructExtractOp):
            field = self._state.types.field(type_of(op.operand), op.field.identifier)
            return None if field.no_derivative else op.operands
        if isinstance(op, _MADE_OF_OPERANDS):
            return op.operands
        return self._sources_of_call(op) if isinstance(op, calls.ApplyOp) else None

    def _sources_of_call(self, call: calls.ApplyOp) -> Sequence[SSAValue] | None:
        if _gets_zero(call):
            return ()
        if (symbol := library_symbol(call)) is None:
            return () if self._returns_zero(call) else None
        literal = call.arguments[0].owner if call.arguments else None
        if isinstance(literal, literals.IntegerLiteralOp):
            return () if literal.value.data == 0 else None
        if isinstance(literal, literals.FloatLiteralOp):
            return [literal.result]
        return call.inputs if takes_terms(call, symbol) else None

    def _returns_zero(self, call: calls.ApplyOp) -> bool:
        """As a memberwise initializer does that is given zeros."""
        callee = self._state.functions.get(called_symbol(call) or "")
        if callee is None or callee.is_declaration or callee in self._callers:
            return False
        if any(slot.is_indirect for slot in callee.function_type.argument_slots):
            return False
        pairs = zip(callee.inputs, call.arguments)
        given = [parameter for parameter, value in pairs if value in self]
        inside = Zeros(self._state, given, (*self._callers, callee))
        exits = (op for op in callee.body.walk() if isinstance(op, control.ReturnOp))
        return all(op.operand in inside for op in exits)
