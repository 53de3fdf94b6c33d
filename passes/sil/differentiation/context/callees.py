"""Which functions a call may run."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TypeVar

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ad_dialect.functions import (
    DifferentiableFunctionExtractOp,
    DifferentiableFunctionOp,
    LinearFunctionExtractOp,
)
from sil_dialect.mangling.labels import labels_of
from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops import calls, casts, lifetimes
from sil_dialect.ops.literals import FunctionReference, FunctionRefOp, KeypathOp
from sil_dialect.ops.symbols import FuncOp, MethodEntryOp, WitnessTableOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.self_order import moves_self
from sil_dialect.types import (
    NominalType,
    SwiftType,
)
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.index import is_standard
from silad.passes.sil.differentiation.context.carriers import Carriers
from silad.passes.sil.editing.builder import function_type

_Op = TypeVar("_Op", bound=Operation)

_SAME_FUNCTION = (casts.FunctionConversion, lifetimes.Identity, calls.PartialApplyOp)


def writes_by_key_path(op: Operation) -> bool:
    name = called_symbol(op) or ""
    return name.startswith("swift_") and name.endswith("WritableKeyPath")


class Callees:
    def __init__(
        self,
        types: TypeContext,
        functions: Mapping[str, FuncOp],
        methods: Mapping[str, Sequence[MethodEntryOp]],
        suppliers: Container[FuncOp] | None = None,
    ):
        """Unknown closures, key paths and methods come from the `suppliers`, or anywhere."""
        self._types, self._functions, self._methods = types, functions, methods
        self._suppliers, self._carries = suppliers, Carriers(types).carries
        self._opaque: dict[FunctionType, list[FuncOp]] = {}

    def _table_entries(self, op: Operation) -> Iterator[FuncOp]:
        if not isinstance(op, calls.MethodLookup | calls.WitnessMethodOp):
            return
        member = op.member
        entries = self._methods.get(member.identifier, ())
        if isinstance(op, calls.ClassMethodOp | calls.WitnessMethodOp):
            # These name the type that first declares the member, as its entries do.
            entries = [entry for entry in entries if entry.member.owner == member.owner] or entries
        for entry in entries:
            kind = entry.member.accessor, entry.member.derivative
            function = self.function_in(entry)
            if function and kind == (member.accessor, member.derivative):
                if self._suppliers is None or function in self._suppliers:
                    yield function

    def referenced_by(self, op: Operation) -> Iterator[FuncOp]:
        """The functions that the op's result may be."""
        if isinstance(op, FunctionReference) and op.callee.string_value() in self._functions:
            yield self._functions[op.callee.string_value()]
        yield from self._table_entries(op)

    def function_in(self, entry: MethodEntryOp) -> FuncOp | None:
        return self._functions.get(entry.function.string_value()) if entry.function else None

    def entries_for(self, op: calls.ClassMethodOp | calls.WitnessMethodOp) -> list[MethodEntryOp]:
        """Those of this very member, without its overloads."""
        labels = op.member.labels
        return [
            entry
            for entry in self._methods.get(op.member.identifier, ())
            if replace(entry.member, labels=labels) is op.member
            and entry.may_have_type(op.formal_type)
            and entry.function
            and labels in ("", labels_of(entry.function.string_value()))
        ]

    def implementations(self, callee: SSAValue) -> list[FuncOp]:
        """All that a function or a class's method may be. Nothing, if that is not known."""
        op = callee.owner
        if not isinstance(op, calls.ClassMethodOp):
            return list(self.referenced_by(op)) if isinstance(op, FunctionRefOp) else []
        declared = self._types.index.find(op.member.owner)
        if declared and declared.op and "open" in declared.op.flags:
            return []
        found = dict.fromkeys(map(self.function_in, self.entries_for(op)))
        return [] if None in found else [function for function in found if function]

    def _all(self, kind: type[_Op]) -> Iterator[_Op]:
        for function in list(self._functions.values()):
            if self._suppliers is None or function in self._suppliers:
                yield from (op for op in function.body.walk() if isinstance(op, kind))

    @cached_property
    def key_paths(self) -> list[KeypathOp]:
        return list(self._all(KeypathOp))

    def _takes_constant(self, bundle: SwiftType) -> bool:
        slots = bundle.parameters if isinstance(bundle, FunctionType) else ()
        return any(slot.no_derivative and self._carries(slot.type) for slot in slots)

    @cached_property
    def _bundled_with_constants(self) -> list[FuncOp]:
        """The functions in bundles that have a `@noDerivative` parameter."""
        found: list[FuncOp] = []
        for bundle in self._all(DifferentiableFunctionOp):
            maker = bundle.original.owner
            while isinstance(maker, _SAME_FUNCTION):
                maker = maker.operands[0].owner
            if isinstance(maker, Operation) and self._takes_constant(type_of(bundle.result)):
                found += self.referenced_by(maker)
        return found

    @cached_property
    def closures(self) -> set[FuncOp]:
        owners = (op.operands[0].owner for op in self._closure_makers)
        return {f for op in owners if isinstance(op, Operation) for f in self.referenced_by(op)}

    def _without_context(self, type: FunctionType) -> Iterator[FuncOp]:
        for function in self._functions.values():
            own = function.function_type
            if own.representation == type.representation and self._may_be_converted(own, type):
                yield function

    def reabstracts(self, op: calls.PartialApplyOp) -> bool:
        """Whether it only wraps its one argument in a thunk with other conventions."""
        callee = self._functions.get(called_symbol(op) or "")
        if callee is None or moves_self(op):
            return False
        return "reabstraction_thunk" in callee.flags and len(op.arguments) == 1

    @cached_property
    def _closure_makers(self) -> list[Operation]:
        return [*self._all(calls.PartialApplyOp), *self._all(casts.ThinToThickFunctionOp)]

    def _may_be_converted(self, source: SwiftType, target: SwiftType) -> bool:
        """Whether a closure of one type can get the other without a thunk."""
        if not (isinstance(source, FunctionType) and isinstance(target, FunctionType)):
            return True
        first, second = self._types.body_type(source), self._types.body_type(target)
        if (len(first.parameters), len(first.results)) != (
            len(second.parameters),
            len(second.results),
        ):
            return False
        slots = zip((*first.parameters, *first.results), (*second.parameters, *second.results))
        return not any(
            self._types.kind(a.type) == self._types.kind(b.type) == "struct"
            and self._types.declaration(a.type) is not self._types.declaration(b.type)
            for a, b in slots
        )

    def _opaque_candidates(self, type: FunctionType) -> list[FuncOp]:
        """All that an unknown function value may be, or may call through its captures."""
        if type not in self._opaque:
            found, wanted = dict[FuncOp, None](), [type]
            for each in wanted:
                for value in (op.results[0] for op in self._closure_makers):
                    if self._may_be_converted(type_of(value), each):
                        known, unknown = self._sources(value)
                        found.update(dict.fromkeys(known))
                        types = dict.fromkeys(map(function_type, unknown))
                        wanted += [other for other in types if other not in wanted]
                if not each.is_thick:
                    found.update(dict.fromkeys(self._without_context(each)))
            self._opaque[type] = list(found)
        return self._opaque[type]

    def _candidates(self, value: SSAValue, is_callee: bool) -> list[FuncOp]:
        """In a callee, the closures among the arguments are the caller's to answer for."""
        found, unknown = self._sources(value)
        for source in unknown:
            is_argument = isinstance(source, BlockArgument) and source.block.prev_block is None
            if not (is_callee and is_argument):
                found += self._opaque_candidates(function_type(source))
        return found

    def _may_capture_numbers(self, op: Operation | Block) -> bool:
        """Whether it bundles a closure, whose derivative is not taken by the captures."""
        if not isinstance(op, DifferentiableFunctionOp):
            return False
        maker = op.original.owner
        while isinstance(maker, casts.FunctionConversion | lifetimes.Identity):
            maker = maker.operands[0].owner
        return isinstance(maker, calls.PartialApplyOp)

    def _sources(self, value: SSAValue) -> tuple[list[FuncOp], list[SSAValue]]:
        """The functions that a function value is or captures, and the unknown values among them."""
        found, unknown, pending = list[FuncOp](), list[SSAValue](), [value]
        seen = {value}
        while pending:
            value = pending.pop()
            op, type = value.owner, function_type(value)
            if isinstance(op, _SAME_FUNCTION) or self._may_capture_numbers(op):
                assert isinstance(op, Operation)
                operands = op.operands if isinstance(op, calls.PartialApplyOp) else op.operands[:1]
                parts = [v for v in operands if isinstance(v.type, FunctionType)]
                pending += [part for part in parts if part not in seen]
                seen.update(parts)
            elif isinstance(op, DifferentiableFunctionExtractOp) and op.part.data == "original":
                pending.append(op.operand)
            elif isinstance(op, LinearFunctionExtractOp):
                pending.append(op.operand)
            elif type.differentiability:
                # The derivative of a bundle's function was made, or refused, with the bundle. That
                # tells nothing of what it does with a `@noDerivative` parameter.
                found += self._bundled_with_constants if self._takes_constant(type) else []
            elif isinstance(op, FunctionReference | calls.MethodLookup | calls.WitnessMethodOp):
                found += self.implementations(value) or self.referenced_by(op)
            else:
                unknown.append(value)
        return found, unknown

    @cached_property
    def _standard_witnesses(self) -> dict[str, list[str]]:
        """By conforming type. Hashes are bits and `move` is a write, but neither hides a number."""
        found: dict[str, list[str]] = {}
        for entry in chain.from_iterable(self._methods.values()):
            table = entry.parent_op()
            if entry.function and isinstance(table, WitnessTableOp):
                is_used = table.protocol.data not in ("Hashable", "Differentiable")
                # Canonical SIL also has tables of the library's own, which hide nothing.
                is_own = table.linkage.data != "public_external"
                if is_used and is_own and is_standard(table.protocol.data):
                    path = table.type.path if isinstance(table.type, NominalType) else ""
                    found.setdefault(path, []).append(entry.function.string_value())
        return found

    def _called_back(self, call: calls.CallInstruction) -> list[FuncOp]:
        """What a function of the library reaches through conformances and key paths."""
        types = (part for type in call.generic_arguments for part in type.walk())
        paths = (type.path for type in types if isinstance(type, NominalType))
        names = [name for path in paths for name in self._standard_witnesses.get(path, ())]
        if writes_by_key_path(call):
            components = (part for path in self.key_paths for part in path.pattern.components)
            names += (name for part in components for name in part.functions.values())
        return [self._functions[name] for name in names if name in self._functions]

    def of(self, call: calls.CallInstruction, is_callee: bool) -> list[FuncOp]:
        """A function is taken to call what it is passed."""
        functions = [call.callee, *(v for v in call.arguments if isinstance(v.type, FunctionType))]
        found = [f for value in functions for f in self._candidates(value, is_callee)]
        name = called_symbol(call)
        if name and name in self._functions and self._functions[name].is_declaration:
            found += self._called_back(call)
        return found

    def deinitializers(self, function: FuncOp) -> list[FuncOp]:
        """What an initializer stores in `self`, the class's `deinit` gets without a call."""
        symbol = try_demangle(function.sym_name.data)
        if symbol is None or symbol.kind is not SymbolKind.NONALLOCATING_INIT:
            return []
        instance = function.function_type.parameters[-1].type
        return [
            self._functions[name]
            for entry in self._methods.get("deinit", ())
            if isinstance(instance, NominalType) and entry.member.owner == instance.source_path
            if entry.function and (name := entry.function.string_value()) in self._functions
        ]
