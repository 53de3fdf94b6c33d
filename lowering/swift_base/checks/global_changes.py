"""Which parts of a global may no longer hold their initial value when a call begins."""

from collections.abc import Container, Iterable
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import BlockArgument, Operation

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops import aggregates, allocations, calls, literals, memory
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import Path, addressed_global, called_symbol, escape_of, unmarked
from sil_dialect.types.values import type_of
from silad.lowering.swift_base.model.boundary import may_share_state
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.source.constants import global_at, initializer
from silad.lowering.swift_base.source.entities import SILEntities
from silad.lowering.swift_base.source.global_uses import uses_of_global
from silad.lowering.swift_base.source.references import References
from silad.passes.analysis.reachability import reachable

_DRAWING = ("random", "randomElement", "readLine", "shuffle", "shuffled")
_CAPTURES = "{captured variables}"
"""Stands among the names of stored properties."""


class Change(NamedTuple):
    where: Operation | None
    """None if the app may make it."""
    path: Path = ()
    is_of_element: bool = False


def _draws(op: Operation) -> bool:
    """Whether it calls a function that gives another number or line each time."""
    if not isinstance(op, calls.ApplyOp):
        return False
    if op.callee_type.representation == "c":
        return not op.arguments
    if any("SystemRandomNumberGenerator" in type_of(x).spelling for x in op.arguments):
        return True
    symbol = try_demangle(called_symbol(op) or "")
    if symbol is None or symbol.module != "Swift" or "using" in (symbol.labels or ()):
        return False
    return symbol.base_name in _DRAWING


def _is_being_initialized(op: Operation) -> bool:
    """One initializer serves all the globals of a pattern such as `var (a, b)`."""
    return isinstance(op, literals.GlobalAddrOp) and isinstance(op.prev_op, literals.AllocGlobalOp)


def modified_properties(op: Operation) -> list[str]:
    """Of instances that are complete."""
    if isinstance(op, literals.KeypathOp) and "ReferenceWritable" in type_of(op.result).spelling:
        return [part.member for part in op.pattern.components if part.member]
    if not isinstance(op, memory.BeginAccessOp) or "read" in op.flags:
        return []
    match source := unmarked(op.operand).owner:
        case aggregates.RefElementAddrOp():
            function, instance = op.parent_op(), unmarked(source.operand)
            assert isinstance(function, FuncOp)
            symbol = try_demangle(function.sym_name.data)
            initializes = symbol is not None and symbol.kind is SymbolKind.NONALLOCATING_INIT
            is_self = initializes and instance is function.body.blocks[0].args[-1]
            return [] if is_self else [source.field.identifier]
        case allocations.ProjectBoxOp() if isinstance(unmarked(source.operand), BlockArgument):
            return [_CAPTURES]
        case _:
            return []


class Changes:
    """Any function of the module may have been called before."""

    def __init__(self, source: SILEntities):
        self._source = source
        self._found: dict[str, list[Change]] = {}
        self._written: dict[str, list[Change]] = {}
        self._references = References(source)

    def of(self, symbol: str, type: Type) -> list[Change]:
        if symbol not in self._found:
            # Initializers may name each other, and the search has to end all the same.
            self._found[symbol] = []
            self._found[symbol] = self._search(symbol, type)
        return self._found[symbol]

    def is_any_made_by(self, functions: Container[Operation | None]) -> bool:
        """Whether one of these functions writes to a global that the program has met."""
        variables = [each for each in self._found if "let" not in self._source.globals[each].flags]
        writes = (change.where for symbol in variables for change in self._writes(symbol))
        return any(op and op.parent_op() in functions for op in writes)

    def _search(self, symbol: str, type: Type) -> list[Change]:
        declaration, found = self._source.globals[symbol], list[Change]()
        if "let" not in declaration.flags:
            if self._source.is_part_of_app and declaration.linkage.data != "private":
                return [Change(None)]
            found += self._writes(symbol)
        # Swift runs an initializer once, on whatever the globals that it uses held then.
        steps = self._initialization(symbol)
        for other in self._globals_in(op for op in steps if not _is_being_initialized(op)):
            if other != symbol and other in self._source.globals:
                changes = self.of(other, type.table.of(self._source.globals[other].type))
                found += (Change(change.where) for change in changes[:1])
        found += (Change(op) for op in steps if _draws(op))
        if may_share_state(type):
            found += self._changes_behind(symbol, steps)
        return found

    def _initialization(self, symbol: str) -> list[Operation]:
        """All that the initializer of a global may run."""
        allocation = self._source.script_globals.get(symbol)
        first = list(allocation and initializer(allocation) or ())
        if addressor := self._addressors.get(symbol):
            first += self._references.ops_of(addressor)
        elif self._source.is_optimized:
            # The addressor has been inlined, and only the function that it ran once is left.
            once = (f for f in self._users(symbol) if "global_init_once_fn" in f.flags)
            first += self._references.ops_from(f for f in once if self.initializes(f, symbol))
        return first + self._references.ops_from(
            f for op in first for f in self._references.referenced_by(op)
        )

    def _changes_behind(self, symbol: str, steps: list[Operation]) -> list[Change]:
        """Of the instances and the captured variables that the initializer makes."""
        fields = [op for op in steps if isinstance(op, aggregates.RefElementAddrOp)]
        if self._source.is_part_of_app and not all(map(self._is_constant, fields)):
            return [Change(None)]
        made = {op.field.identifier for op in fields}
        closures = [op for op in steps if isinstance(op, calls.PartialApplyOp) and escape_of(op)]
        callees = (op.callee.owner for op in closures)
        kept = [
            f
            for op in callees
            if isinstance(op, Operation)
            for f in self._references.referenced_by(op)
        ]
        for op in self._references.ops_from(kept):
            if not {*made, _CAPTURES}.isdisjoint(modified_properties(op)):
                return [Change(op)]
        if not made:
            return []
        # A function can only change an instance that it reaches through the global.
        users = [
            f for f in self._users(symbol) if not self.initializes(f, symbol) or self._is_main(f)
        ]
        callers = reachable(users, self._references.callers_of)
        running = reachable(callers, self._callees_but_initializers)
        initial = set(steps) if symbol in self._source.script_globals else set[Operation]()
        for function in filter(running.__contains__, self._source.functions.values()):
            for op in self._references.ops_of(function):
                if op not in initial and not made.isdisjoint(modified_properties(op)):
                    return [Change(op)]
        return []

    def _is_constant(self, op: aggregates.RefElementAddrOp) -> bool:
        return self._source.context.field(type_of(op.operand), op.field.identifier).is_let

    def _is_main(self, function: FuncOp) -> bool:
        return function in self._source.mains

    def initializes(self, function: FuncOp, symbol: str) -> bool:
        """An addressor touches nothing but its own global, and the token that guards that."""
        return addressed_global(function) is not None or any(
            isinstance(op, literals.AllocGlobalOp) and op.symbol.string_value() == symbol
            for op in self._references.ops_of(function)
        )

    def _globals_in(self, ops: Iterable[Operation]) -> list[str]:
        return [s for op in ops if op.results and (s := global_at(op.results[0], self._source))]

    def _users(self, symbol: str) -> list[FuncOp]:
        addressor = self._addressors.get(symbol)
        names = [symbol, addressor.sym_name.data] if addressor else [symbol]
        candidates = self._references.live_mentioning(names)
        return [f for f in candidates if symbol in self._globals_in(self._references.ops_of(f))]

    def _writes(self, symbol: str) -> list[Change]:
        if symbol not in self._written:
            users = (f for f in self._users(symbol) if not self.initializes(f, symbol))
            ops = (op for function in users for op in self._references.ops_of(function))
            self._written[symbol] = [
                Change(use.op, use.path, use.element is not None)
                for op in ops
                if self._globals_in([op]) == [symbol]
                for use in uses_of_global(op.results[0], self._source.functions)
                if use.writes
            ]
        return self._written[symbol]

    @cached_property
    def _addressors(self) -> dict[str, FuncOp]:
        functions = self._source.functions.values()
        return {symbol: f for f in functions if (symbol := addressed_global(f))}

    def _callees_but_initializers(self, function: FuncOp) -> set[FuncOp]:
        return set() if addressed_global(function) else self._references.callees_of(function)
