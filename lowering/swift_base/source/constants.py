"""
The initializers of globals, and which of them are formulas over literals.

Such a constant is computed where it is used, so a loop that names it has no flag to test and
nothing to load.
"""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops import (
    aggregates,
    allocations,
    calls,
    casts,
    control,
    lifetimes,
    literals,
    memory,
)
from sil_dialect.ownership.storage import addressed_global, called_symbol
from silad.lowering.swift_base.source.entities import SILEntities

_MAX_STEPS = 100
_MAX_DEPTH = 8
_NUMERIC = frozenset("Bool Double Float FloatingPoint Int".split())
_MATH = frozenset("atan cos exp log pow sin sqrt tan".split())
_HARMLESS = (
    aggregates.StructExtractOp,
    aggregates.StructOp,
    aggregates.TupleOp,
    casts.PointerToAddressOp,
    control.ReturnOp,
    lifetimes.ArgumentOp,
    literals.DebugValueOp,
    literals.FloatLiteralOp,
    literals.IntegerLiteralOp,
    literals.MetatypeOp,
    allocations.AllocStackOp,
    allocations.DeallocStackOp,
    memory.LoadOp,
    memory.StoreOp,
    aggregates.StructElementAddrOp,
    aggregates.TupleElementAddrOp,
)


def initializer(allocation: literals.AllocGlobalOp) -> Sequence[Operation] | None:
    """The global's address and what follows until it is initialized, if that can run by itself."""
    address = allocation.next_op
    if not isinstance(address, literals.GlobalAddrOp):
        return None
    steps: dict[Operation, None] = {address: None}
    # They end once the constant is stored and the last temporary is cleaned up. Later top-level
    # code uses the address again, so its uses are not waited for.
    op, awaited, is_stored = address.next_op, 0, False
    while not is_stored or awaited:
        if op is None or op.successors and not _cannot_fail(op):
            return None
        for owner in map(_definition, op.operands):
            if isinstance(owner, literals.GlobalAddrOp) and owner not in steps:
                steps = {owner: None, **steps}
            elif owner not in steps:
                return None
        steps[op] = None
        is_stored |= address.result in op.operands
        if not isinstance(op, literals.GlobalAddrOp):
            awaited += sum(result.uses.get_length() for result in op.results)
        awaited -= sum(not isinstance(x.owner, literals.GlobalAddrOp) for x in op.operands)
        if op.successors:
            awaited += op.successors[0].args[0].uses.get_length()
        op = op.successors[0].first_op if op.successors else op.next_op
    # The elements of a tuple are stored one by one.
    parts = (use.operation for use in address.result.uses)
    later = (x for x in parts if isinstance(x, aggregates.TupleElementAddrOp) and x not in steps)
    users = (use.operation for part in later for use in part.result.uses)
    return None if any(isinstance(user, memory.Storing) for user in users) else list(steps)


def _cannot_fail(op: Operation) -> bool:
    """Whether it calls a function such as `map` with a closure that does not throw."""
    return isinstance(op, calls.TryApplyOp) and isinstance(op.error.last_op, control.UnreachableOp)


def _definition(value: SSAValue) -> Operation | None:
    """For the argument of a block, a terminator that leads there."""
    if isinstance(owner := value.owner, Operation):
        return owner
    return owner.first_use and owner.first_use.operation


def is_token(address: SSAValue) -> bool:
    """Whether it only records that another global has been initialized."""
    pointers = [use.operation for use in address.uses]
    if not all(isinstance(op, casts.AddressToPointerOp) for op in pointers):
        return False
    users = (use.operation for op in pointers for use in op.results[0].uses)
    return all(isinstance(op, calls.BuiltinOp) and op.builtin.data == "once" for op in users)


def global_at(address: SSAValue, source: SILEntities) -> str | None:
    """The global that this is the address of, directly or from its addressor."""
    op = address.owner
    if isinstance(op, literals.GlobalAddrOp):
        return None if is_token(address) else op.symbol.string_value()
    if not isinstance(op, casts.PointerToAddressOp):
        return None
    addressor = source.functions.get(called_symbol(op.operand.owner) or "")
    return addressor and addressed_global(addressor)


class ConstantFormulas:
    def __init__(self, source: SILEntities):
        self._source = source
        self._formulas: dict[str, Sequence[Operation] | None] = {}

    def formula(self, symbol: str, depth: int = 0) -> Sequence[Operation] | None:
        """The initializer of a global, if it always gives the same and does nothing else."""
        if symbol not in self._formulas:
            self._formulas[symbol] = None
            declaration, allocation = self._source.globals.get(symbol), self._allocation(symbol)
            steps = allocation and initializer(allocation)
            if declaration and "let" in declaration.flags and steps and len(steps) <= _MAX_STEPS:
                if self._are_pure((op for op in steps if not _names(op, symbol)), depth):
                    self._formulas[symbol] = steps
        return self._formulas[symbol]

    def _allocation(self, symbol: str) -> literals.AllocGlobalOp | None:
        source = self._source
        # The symbol of a variable ends in `vp`, or `vpZ` if static, and its addressor's in `vau`.
        addressor = source.functions.get(symbol.replace("vpZ", "vp")[:-1] + "au")
        if addressor is None:
            return source.script_globals.get(symbol)
        references = (op for op in addressor.body.walk() if isinstance(op, literals.FunctionRefOp))
        once = next((source.functions[op.callee.string_value()] for op in references), None)
        ops = source.body(once).order[0].ops if once and not once.is_declaration else ()
        globals_made = [op for op in ops if isinstance(op, literals.AllocGlobalOp)]
        return globals_made[0] if len(globals_made) == 1 else None

    def _are_pure(self, ops: Iterable[Operation], depth: int) -> bool:
        return depth < _MAX_DEPTH and all(self._is_pure(op, depth + 1) for op in ops)

    def _is_pure(self, op: Operation, depth: int) -> bool:
        if isinstance(op, literals.GlobalAddrOp):
            return self.formula(op.symbol.string_value(), depth) is not None
        if isinstance(op, calls.ApplyOp):
            return isinstance(op.callee.owner, literals.FunctionRefOp)
        if not isinstance(op, literals.FunctionRefOp):
            return isinstance(op, _HARMLESS)
        name = op.callee.string_value()
        function, symbol = self._source.functions.get(name), try_demangle(name)
        if function is None:
            return False
        if function.is_declaration:
            if symbol is None or not symbol.context:
                return (symbol.base_name if symbol else name) in _MATH
            is_plain = symbol.fixity or symbol.kind in (SymbolKind.INIT, SymbolKind.GETTER)
            return symbol.module == "Swift" and symbol.context[0] in _NUMERIC and bool(is_plain)
        if (addressed := addressed_global(function)) is not None:
            return self.formula(addressed, depth) is not None
        is_memberwise = symbol is not None and symbol.kind is SymbolKind.INIT
        return is_memberwise and self._are_pure(function.body.walk(), depth)


def _names(op: Operation, symbol: str) -> bool:
    return isinstance(op, literals.GlobalAddrOp) and op.symbol.string_value() == symbol
