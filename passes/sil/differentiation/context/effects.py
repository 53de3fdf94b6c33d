"""
What a call may do that its type does not show. A derivative in Swift's convention knows only of
parameters and results, so a varied value must not get into a global, an object or a capture, nor be
read as bits.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeVar

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ad_dialect.functions import DifferentiableFunctionExtractOp, DifferentiableFunctionOp
from sil_dialect.mangling.labels import labels_of
from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops import aggregates, calls, casts, lifetimes
from sil_dialect.ops.literals import FunctionReference, FunctionRefOp, KeypathOp
from sil_dialect.ops.symbols import FuncOp, MethodEntryOp, WitnessTableOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.self_order import moves_self
from sil_dialect.types import (
    AddressType,
    BoxType,
    BuiltinType,
    MetatypeType,
    NominalType,
    SwiftType,
)
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from sil_dialect.typesystem.index import is_standard
from silad.passes.sil.differentiation.context.addresses import (
    is_field_of_self,
    is_shared,
    root_of,
    written_at_once_by,
)
from silad.passes.sil.differentiation.context.objects import Objects
from silad.passes.sil.editing.builder import function_type

_Op = TypeVar("_Op", bound=Operation)

_READS_BITS = frozenset(
    {"bitPattern", "significandBitPattern", "exponentBitPattern", "unsafeBitCast"}
)
_SAME_FUNCTION = (casts.FunctionConversion, lifetimes.Identity, calls.PartialApplyOp)


def _writes_by_key_path(op: Operation) -> bool:
    name = called_symbol(op) or ""
    return name.startswith("swift_") and name.endswith("WritableKeyPath")


def _leads_into_object(path: KeypathOp) -> bool:
    type = path.result.type
    return isinstance(type, NominalType) and type.path == "ReferenceWritableKeyPath"


class _Visit(NamedTuple):
    function: FuncOp
    private: frozenset[int] = frozenset()
    """The arguments that are objects to which only the caller refers."""


class _Summary(NamedTuple):
    problem: tuple[Operation, str] | None
    callees: list[_Visit]


class HiddenEffects:
    def __init__(
        self,
        types: TypeContext,
        functions: Mapping[str, FuncOp],
        methods: Mapping[str, Sequence[MethodEntryOp]],
        suppliers: Container[FuncOp] | None = None,
    ):
        """Unknown closures and key paths are those of the `suppliers`, or of any function."""
        self._suppliers = suppliers
        self._types, self._functions, self._methods = types, functions, methods
        self._carries: dict[SwiftType, bool] = {}
        self._harmless: set[_Visit] = set()
        self._opaque: dict[FunctionType, list[FuncOp]] = {}
        self.objects = Objects(types, self.carries, self.implementations)

    def carries(self, type: SwiftType) -> bool:
        """Whether a value of the type can depend on a real number smoothly. An integer cannot."""
        if type not in self._carries:
            self._carries[type] = True  # For a type that contains itself.
            self._carries[type] = self._may_hold_numbers(type)
        return self._carries[type]

    def _may_hold_numbers(self, type: SwiftType) -> bool:
        match type:
            case AddressType() | BoxType():
                return self.carries(type.children[0])
            case MetatypeType():
                return False
            case FunctionType():
                return type.is_thick
            case BuiltinType():
                return not type.identifier.startswith(("Int", "Word", "SILToken"))
            case NominalType() if type.substitutions and is_standard(type.path.split(".")[0]):
                return any(map(self.carries, type.substitutions.values()))
            case _:
                parts = self._types.parts(type)
                return parts is None or any(map(self.carries, parts))

    def _table_entries(self, op: Operation) -> Iterator[FuncOp]:
        if isinstance(op, calls.MethodLookup | calls.WitnessMethodOp):
            for entry in self._methods.get(op.member.identifier, ()):
                same = (entry.member.accessor, entry.member.derivative) == (
                    op.member.accessor,
                    op.member.derivative,
                )
                if same and entry.function and entry.function.string_value() in self._functions:
                    yield self._functions[entry.function.string_value()]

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
            and entry.formal_type in (None, op.formal_type)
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
    def _key_paths(self) -> list[KeypathOp]:
        return list(self._all(KeypathOp))

    def _takes_constant(self, bundle: SwiftType) -> bool:
        slots = bundle.parameters if isinstance(bundle, FunctionType) else ()
        return any(slot.no_derivative and self.carries(slot.type) for slot in slots)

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
    def _closures(self) -> set[FuncOp]:
        owners = (op.operands[0].owner for op in self._closure_makers)
        return {f for op in owners if isinstance(op, Operation) for f in self.referenced_by(op)}

    @cached_property
    def _thin(self) -> list[FuncOp]:
        """All that an unknown function without a context may be."""
        pointers = (f for f in self._functions.values() if f.function_type.representation == "c")
        return [f for f in pointers if not f.is_declaration]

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
        first, second = self._types.instantiate(source), self._types.instantiate(target)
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
                    thin = (f for f in self._thin if self._may_be_converted(f.function_type, each))
                    found.update(dict.fromkeys(thin))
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
                if is_used and is_standard(table.protocol.data):
                    path = table.type.path if isinstance(table.type, NominalType) else ""
                    found.setdefault(path, []).append(entry.function.string_value())
        return found

    def _called_back(self, call: calls.CallInstruction) -> list[FuncOp]:
        """What a function of the library reaches through conformances and key paths."""
        types = (part for type in call.generic_arguments for part in type.walk())
        paths = (type.path for type in types if isinstance(type, NominalType))
        names = [name for path in paths for name in self._standard_witnesses.get(path, ())]
        if _writes_by_key_path(call):
            components = (part for path in self._key_paths for part in path.pattern.components)
            names += (name for part in components for name in part.functions.values())
        return [self._functions[name] for name in names if name in self._functions]

    def _callees(
        self, call: calls.CallInstruction, private: Container[SSAValue], is_callee: bool
    ) -> list[_Visit]:
        # A function is taken to call what it is passed.
        functions = [call.callee, *(v for v in call.arguments if isinstance(v.type, FunctionType))]
        found = [f for value in functions for f in self._candidates(value, is_callee)]
        name = called_symbol(call)
        if name and name in self._functions and self._functions[name].is_declaration:
            found += self._called_back(call)
        direct = self.implementations(call.callee)
        passed = frozenset(i for i, value in enumerate(call.arguments) if value in private)
        return [_Visit(f, passed) if f in direct else _Visit(f) for f in found]

    def _own_problem(self, op: Operation) -> str | None:
        if isinstance(op, casts.UncheckedTrivialBitCastOp | casts.UncheckedBitwiseCastOp):
            source = type_of(op.operand)
            if self._types.is_trivial(source) and self.carries(source):
                return "it is read as bits here"
        if _writes_by_key_path(op) and any(map(_leads_into_object, self._key_paths)):
            return "a key path may put it in an object here"
        symbol = try_demangle(called_symbol(op) or "")
        if symbol and symbol.module == "Swift":
            if symbol.base_name in _READS_BITS:
                return "it is read as bits here"
            if (
                symbol.context
                and symbol.context[0].startswith("UnsafeMutable")
                and symbol.kind is SymbolKind.FUNCTION
            ):
                return "it is written through a pointer here"
        return None

    def _owner_of(self, root: SSAValue) -> SSAValue | None:
        """The object with a property here. An accessor that yields other memory is found out."""
        op = root.owner
        if isinstance(op, calls.BeginApplyOp) and self.implementations(op.callee):
            return op.arguments[-1] if op.arguments else None
        return op.operand if isinstance(op, aggregates.RefElementAddrOp) else None

    def _stores_outside(
        self, op: Operation, function: FuncOp, private: Container[SSAValue]
    ) -> bool:
        symbol = try_demangle(function.sym_name.data)
        for address in written_at_once_by(op):
            root = root_of(address)
            if not self.carries(type_of(address)):
                continue
            if self._owner_of(root) in private:
                continue
            if isinstance(root, BlockArgument) and root.block is function.body.first_block:
                slot = function.function_type.argument_slots[root.index]
                # A local function that is called directly shows its captures as `inout`.
                if slot.convention == "inout_aliasable" and function in self._closures:
                    return True
            initializes = symbol is not None and symbol.kind is SymbolKind.NONALLOCATING_INIT
            if is_shared(root) and not (initializes and is_field_of_self(root)):
                return True
        return False

    def _deinitializers(self, function: FuncOp) -> list[FuncOp]:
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

    def _summarize(self, visit: _Visit) -> _Summary:
        function = visit.function
        self.objects.settle(function)
        changed = self.objects.changed_in(function, function.sym_name.data)
        passed = (self.objects.parameter(function, index) for index in visit.private)
        changed += [traced for traced in passed if traced and not traced.escapes]
        private = {reference for traced in changed for reference in traced.references}
        makers = {traced.maker for traced in changed}
        callees = list(map(_Visit, self._deinitializers(function)))
        for op in function.body.walk():
            if problem := self._own_problem(op):
                return _Summary((op, problem), [])
            if self._stores_outside(op, function, private):
                return _Summary((op, "it may be kept in a global, an object or a capture here"), [])
            if isinstance(op, calls.CallInstruction) and not isinstance(op, calls.PartialApplyOp):
                if op in makers or any(self.carries(type_of(value)) for value in op.operands):
                    callees += self._callees(op, private, is_callee=True)
        return _Summary(None, callees)

    def problem_with(
        self, op: Operation, private: Container[SSAValue] = ()
    ) -> tuple[Operation, str] | None:
        """
        Where and how a varied operand of this op could go where no derivative follows. The op may
        change the `private` objects.
        """
        if problem := self._own_problem(op):
            return op, problem
        if not isinstance(op, calls.CallInstruction) or isinstance(op, calls.PartialApplyOp):
            return None
        pending = list(dict.fromkeys(self._callees(op, private, is_callee=False)))
        seen = set(pending)
        for visit in pending:
            if visit not in self._harmless:
                summary = self._summarize(visit)
                if summary.problem:
                    return summary.problem
                fresh = [f for f in dict.fromkeys(summary.callees) if f not in seen]
                pending += fresh
                seen.update(fresh)
        self._harmless |= seen
        return None
