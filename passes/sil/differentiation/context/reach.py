"""Which functions a derivative may run, and which can have made the closures that it meets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from xdsl.ir import Operation

from sil_dialect.ops.calls import ApplyOp, BeginApplyOp, TryApplyOp
from sil_dialect.ops.literals import GlobalAddrOp, KeypathOp
from sil_dialect.ops.symbols import AssociatedTypeEntryOp, FuncOp, MethodEntryOp, WitnessTableOp
from sil_dialect.types import (
    AddressType,
    BoxType,
    BuiltinType,
    MetatypeType,
    NominalType,
    SwiftType,
)
from sil_dialect.types.attributes import TypeList
from sil_dialect.types.functions import FormalFunctionType, FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.index import is_standard, is_standard_type
from silad.passes.analysis.reachability import reachable
from silad.passes.sil.differentiation.context.state import TransformState


def _is_called_by_library(entry: MethodEntryOp) -> bool:
    table = entry.parent_op()
    is_witness = isinstance(table, WitnessTableOp) and is_standard(table.protocol.data)
    return is_witness or entry.member.identifier == "deinit"


def _is_only_called(op: Operation) -> bool:
    direct = ApplyOp | TryApplyOp | BeginApplyOp
    return all(isinstance(use.operation, direct) and not use.index for use in op.results[0].uses)


def _paths_in(types: Iterable[SwiftType]) -> Iterator[str]:
    parts = (part for type in types for part in type.walk())
    return (part.path for part in parts if isinstance(part, NominalType))


class Reach:
    def __init__(self, state: TransformState):
        self._state, self._types = state, state.types

    def _named_in(self, op: Operation) -> Iterator[FuncOp]:
        functions = self._state.functions
        yield from self._state.callees.referenced_by(op)
        if isinstance(op, KeypathOp):
            names = (name for part in op.pattern.components for name in part.functions.values())
            yield from (functions[name] for name in names if name in functions)

    def _named_by(self, function: FuncOp) -> Iterator[FuncOp]:
        for op in function.body.walk():
            yield from self._named_in(op)

    def _run_by_library(self) -> Iterator[FuncOp]:
        entries = (entry for listed in self._state.methods.values() for entry in listed)
        implicit = map(self._state.callees.function_in, filter(_is_called_by_library, entries))
        return filter(None, implicit)

    @cached_property
    def _users(self) -> Mapping[FuncOp, list[FuncOp]]:
        users = defaultdict[FuncOp, list[FuncOp]](list)
        for function in self._state.functions.values():
            for named in self._named_by(function):
                users[named].append(function)
        return users

    def _parts(self, type: SwiftType) -> list[SwiftType] | None:
        """None for a type that is, or may hide, a closure or a key path."""
        if isinstance(type, AddressType | BoxType):
            return [type.children[0]]
        if isinstance(type, MetatypeType | BuiltinType):
            return []
        if isinstance(type, FunctionType | FormalFunctionType):
            return None
        if isinstance(type, NominalType) and type.path.endswith("KeyPath"):
            return None
        if isinstance(type, NominalType) and type.substitutions and is_standard(type.path):
            return list(type.substitutions.values())
        declared = self._types.declaration(type)
        if declared and declared.kind == "class" and declared.op and "final" in declared.op.flags:
            if not self._types.superclass(type):
                return [field.type for field in self._types.fields(type)]
        parts = self._types.parts(type)
        return None if parts is None else list(parts)

    def _may_hold_code(self, type: SwiftType) -> bool:
        inside = reachable([type], lambda part: self._parts(part) or ())
        return any(self._parts(part) is None for part in inside)

    def _is_given_code(self, function: FuncOp) -> bool:
        slots = self._types.body_type(function.function_type).parameters
        return any(self._may_hold_code(slot.type) for slot in slots)

    def _types_in(self, function: FuncOp) -> Iterator[SwiftType]:
        yield function.function_type
        for op in function.body.walk():
            yield from map(type_of, op.results)
            for value in op.properties.values():
                if isinstance(value, SwiftType | TypeList):
                    yield from value.types if isinstance(value, TypeList) else [value]

    @cached_property
    def _conformances(self) -> Mapping[str, list[WitnessTableOp]]:
        """Those of the module's own types, by path."""
        tables = defaultdict[str, list[WitnessTableOp]](list)
        for op in self._state.module.ops:
            if isinstance(op, WitnessTableOp) and isinstance(op.type, NominalType):
                if not is_standard_type(op.type):
                    tables[op.type.path].append(op)
        return tables

    def _implied_types(self, path: str) -> Iterator[str]:
        """The types that generic code can get to from one, without naming them."""
        declared = self._types.index.find(path)
        implied = self._types.ancestors(declared.type) if declared else []
        for table in self._conformances.get(path, ()):
            implied += [op.type for op in table.walk() if isinstance(op, AssociatedTypeEntryOp)]
        return _paths_in(implied)

    def _run_from(self, roots: Iterable[FuncOp]) -> set[FuncOp]:
        """Without the witnesses of a type that none of these functions uses."""
        owners = {
            self._state.callees.function_in(entry): path
            for path, tables in self._conformances.items()
            for table in tables
            for entry in table.methods
        }
        found, used, pending = set[FuncOp](), set[str](), list(roots)
        waiting = defaultdict[str, list[FuncOp]](list)
        while pending:
            if (function := pending.pop()) in found:
                continue
            found.add(function)
            named = set(_paths_in(set(self._types_in(function)))) - used
            for path in reachable(named, self._implied_types):
                used.add(path)
                pending += waiting.pop(path, ())
            for callee in self._named_by(function):
                owner = owners.get(callee)
                (pending if owner is None or owner in used else waiting[owner]).append(callee)
        return found

    def in_derivatives(self) -> set[FuncOp]:
        """What has a witness or is used as a value, and so may be bundled, and all that it runs."""
        functions, roots = self._state.functions, list(self._run_by_library())
        for witness in (each for listed in self._state.witnesses.values() for each in listed):
            symbols = filter(None, (witness.original, witness.jvp, witness.vjp))
            roots += (functions[symbol.string_value()] for symbol in symbols)
        for op in (op for function in functions.values() for op in function.body.walk()):
            if op.results and not _is_only_called(op):
                roots += self._named_in(op)
        return reachable(roots, self._named_by)

    def suppliers(self, function: FuncOp) -> set[FuncOp] | None:
        """What it runs, and what may pass it something. None if that can be any function."""
        roots = reachable([function], lambda f: self._users[f] if self._is_given_code(f) else ())
        for root in filter(self._is_given_code, roots):
            if root.linkage.data.startswith(("public", "package")) or not self._users[root]:
                return None
        found = self._run_from([*roots, *self._run_by_library()])
        for op in (op for each in found for op in each.body.walk()):
            if isinstance(op, GlobalAddrOp) and self._may_hold_code(type_of(op.results[0])):
                return None
        return found
