"""Which SIL functions may run which, directly or through a table, before any specialization."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from xdsl.ir import Operation

from ad_dialect.errors import CompileError
from sil_dialect.mangling.symbol import SymbolKind as SymbolKind
from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops import calls, literals
from sil_dialect.ops.symbols import FuncOp, MethodEntryOp, Table
from sil_dialect.types import NominalType, SwiftType
from silad.lowering.swift_base.source.entities import SILEntities
from silad.passes.analysis.reachability import reachable


def _is_synthesized_accessor(function: FuncOp) -> bool:
    symbol = try_demangle(function.sym_name.data)
    is_accessor = symbol is not None and symbol.kind in (SymbolKind.SETTER, SymbolKind.MODIFY)
    return is_accessor and "transparent" in function.flags


class References:
    def __init__(self, source: SILEntities):
        self._source = source
        self._ops: dict[FuncOp, list[Operation]] = {}
        self._callees: dict[FuncOp, set[FuncOp]] = {}
        self._callers: dict[FuncOp, list[FuncOp]] = {}

    def live_mentioning(self, texts: Collection[str]) -> list[FuncOp]:
        """
        The functions whose SIL may hold one of these texts, but for the setters that every stored
        property has and nothing calls. No other body is read.
        """
        return [function for function in self._mentioning(texts) if self._is_live(function)]

    def callers_of(self, function: FuncOp) -> list[FuncOp]:
        return [caller for caller in self._all_callers(function) if self._is_live(caller)]

    def _mentioning(self, texts: Collection[str]) -> list[FuncOp]:
        return [f for f in self._source.functions.values() if any(map(f.may_mention, texts))]

    def _is_live(self, function: FuncOp) -> bool:
        def callers(accessor: FuncOp) -> list[FuncOp]:
            return self._all_callers(accessor) if _is_synthesized_accessor(accessor) else []

        return not all(map(_is_synthesized_accessor, reachable([function], callers)))

    def _all_callers(self, function: FuncOp) -> list[FuncOp]:
        if function not in self._callers:
            symbol = function.sym_name.data
            candidates = self._mentioning({symbol, *self._signs_of_dispatch[symbol]})
            candidates += self._named(self._originals[symbol])
            self._callers[function] = [f for f in candidates if function in self.callees_of(f)]
        return self._callers[function]

    @cached_property
    def _signs_of_dispatch(self) -> defaultdict[str, set[str]]:
        """For a function in a table, texts of which each of its indirect callers has one."""
        found = defaultdict[str, set[str]](set)
        for key, entries in self._table_entries.items():
            name = key.rpartition(".")[2] if isinstance(key, str) else key[0]
            # SIL has other spellings for these types, and lacks the reader's numbers.
            sign = "" if name in ("Array", "Dictionary", "Optional") else name.partition("$")[0]
            for entry in entries:
                if entry.function:
                    found[entry.function.string_value()].add(sign)
        return found

    @cached_property
    def _originals(self) -> defaultdict[str, list[str]]:
        """For a derivative, the functions that it is registered for."""
        found = defaultdict[str, list[str]](list)
        for original, witnesses in self._source.witnesses.items():
            for derivative in (r for w in witnesses for r in (w.jvp, w.vjp) if r):
                found[derivative.string_value()].append(original)
        return found

    @cached_property
    def _table_entries(self) -> defaultdict[str | tuple[str, str], list[MethodEntryOp]]:
        """By the member's name and accessor; those of a conformance also by the type's name."""
        found = defaultdict[str | tuple[str, str], list[MethodEntryOp]](list)
        for table in (op for op in self._source.module.ops if isinstance(op, Table)):
            conforming = table.properties.get("type")
            for entry in table.methods:
                found[entry.member.identifier, entry.member.accessor].append(entry)
                if isinstance(conforming, NominalType):
                    found[conforming.path].append(entry)
        return found

    def ops_of(self, function: FuncOp) -> list[Operation]:
        if function not in self._ops:
            try:
                self._ops[function] = list(function.body.walk())
            except CompileError:
                # What cannot be read cannot have been called.
                self._ops[function] = []
        return self._ops[function]

    def ops_from(self, functions: Iterable[FuncOp]) -> list[Operation]:
        """The instructions of these functions, and of all that they may run."""
        reached = sorted(reachable(functions, self.callees_of), key=lambda f: f.sym_name.data)
        return [op for function in reached for op in self.ops_of(function)]

    def callees_of(self, function: FuncOp) -> set[FuncOp]:
        if function not in self._callees:
            witnesses = self._source.witnesses.get(function.sym_name.data, ())
            names = (r.string_value() for w in witnesses for r in (w.jvp, w.vjp) if r)
            found = {f for op in self.ops_of(function) for f in self.referenced_by(op)}
            self._callees[function] = found | set(self._named(names))
        return self._callees[function]

    def referenced_by(self, op: Operation) -> Iterator[FuncOp]:
        entries: list[MethodEntryOp] = []
        match op:
            case literals.FunctionReference():
                return self._named([op.callee.string_value()])
            case literals.KeypathOp():
                parts = op.pattern.components
                return self._named(name for part in parts for name in part.functions.values())
            case calls.WitnessMethodOp() if self._is_value_type(op.lookup_type):
                entries = list(self._conformances([op.lookup_type]))
            case calls.ClassMethodOp() | calls.SuperMethodOp() | calls.WitnessMethodOp():
                entries = self._table_entries[op.member.identifier, op.member.accessor]
            case calls.CallInstruction():
                # The library calls back through the conformances of its generic arguments.
                entries = list(self._conformances(op.generic_arguments))
            case _:
                pass
        return self._named(entry.function.string_value() for entry in entries if entry.function)

    def _is_value_type(self, type: SwiftType) -> bool:
        """Whether it is known in full, and so cannot have inherited a conformance."""
        return type.is_concrete and self._source.context.kind(type) in ("struct", "enum")

    def _conformances(self, types: Iterable[SwiftType]) -> Iterator[MethodEntryOp]:
        """The witnesses of these types and of those within them, but not of those around them."""
        for type in types:
            if isinstance(type, NominalType):
                yield from self._table_entries[type.path]
                yield from self._conformances(type.substitutions.values())
            else:
                yield from self._conformances(type.children)

    def _named(self, symbols: Iterable[str]) -> Iterator[FuncOp]:
        functions = self._source.functions
        return (functions[symbol] for symbol in symbols if symbol in functions)
