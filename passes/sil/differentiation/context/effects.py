"""
What a call may do that its type does not show. A derivative in Swift's convention knows only of
parameters and results, so a varied value must not get into a global, an object or a capture, nor be
read as bits.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeVar

from xdsl.ir import BlockArgument, Operation, SSAValue

from ad_dialect.functions import DifferentiableFunctionOp
from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops import calls, casts, lifetimes
from sil_dialect.ops.literals import FunctionReference, KeypathOp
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


class _Summary(NamedTuple):
    problem: tuple[Operation, str] | None
    callees: list[FuncOp]


class HiddenEffects:
    def __init__(
        self,
        types: TypeContext,
        functions: Mapping[str, FuncOp],
        methods: Mapping[str, Sequence[MethodEntryOp]],
    ):
        self._types, self._functions, self._methods = types, functions, methods
        self._carries: dict[SwiftType, bool] = {}
        self._harmless: set[FuncOp] = set()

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

    def _all(self, kind: type[_Op]) -> Iterator[_Op]:
        for function in list(self._functions.values()):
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
    def _closures(self) -> list[FuncOp]:
        """All that an unknown function value may be."""
        made = (*self._all(calls.PartialApplyOp), *self._all(casts.ThinToThickFunctionOp))
        owners = (op.operands[0].owner for op in made)
        found = [f for op in owners if isinstance(op, Operation) for f in self.referenced_by(op)]
        pointers = (f for f in self._functions.values() if f.function_type.representation == "c")
        return found + [f for f in pointers if not f.is_declaration]

    def reabstracts(self, op: calls.PartialApplyOp) -> bool:
        """Whether it only wraps its one argument in a thunk with other conventions."""
        callee = self._functions.get(called_symbol(op) or "")
        if callee is None or moves_self(op):
            return False
        return "reabstraction_thunk" in callee.flags and len(op.arguments) == 1

    def _candidates(self, value: SSAValue) -> list[FuncOp]:
        found: list[FuncOp] = []
        while isinstance(value.owner, _SAME_FUNCTION):
            if isinstance(value.owner, calls.PartialApplyOp) and self.reabstracts(value.owner):
                value = value.owner.arguments[0]
                continue
            for captured in value.owner.operands[1:]:
                if isinstance(captured.type, FunctionType):
                    found += self._closures
            value = value.owner.operands[0]
        # The derivative of a bundle's function was made, or refused, with the bundle. That tells
        # nothing of what it does with a `@noDerivative` parameter.
        if isinstance(value.type, FunctionType) and value.type.differentiability:
            return self._bundled_with_constants if self._takes_constant(value.type) else []
        if isinstance(value.owner, FunctionReference | calls.MethodLookup | calls.WitnessMethodOp):
            return [*found, *self.referenced_by(value.owner)]
        return self._closures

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

    def _callees(self, call: calls.CallInstruction) -> list[FuncOp]:
        functions, found = [call.callee], list[FuncOp]()
        name = called_symbol(call)
        if name and name in self._functions and self._functions[name].is_declaration:
            # A function of the library calls what it is passed.
            passed = (value for value in call.arguments if isinstance(value.type, FunctionType))
            functions += passed
            found = self._called_back(call)
        return found + [callee for value in functions for callee in self._candidates(value)]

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

    def _stores_outside(self, op: Operation, function: FuncOp) -> bool:
        symbol = try_demangle(function.sym_name.data)
        for address in written_at_once_by(op):
            root = root_of(address)
            if not self.carries(type_of(address)):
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

    def _summarize(self, function: FuncOp) -> _Summary:
        callees = self._deinitializers(function)
        for op in function.body.walk():
            if problem := self._own_problem(op):
                return _Summary((op, problem), [])
            if self._stores_outside(op, function):
                return _Summary((op, "it may be kept in a global, an object or a capture here"), [])
            if isinstance(op, calls.CallInstruction) and not isinstance(op, calls.PartialApplyOp):
                if any(self.carries(type_of(value)) for value in op.operands):
                    callees += self._callees(op)
        return _Summary(None, callees)

    def problem_with(self, op: Operation) -> tuple[Operation, str] | None:
        """Where and how a varied operand of this op could go where no derivative follows."""
        if problem := self._own_problem(op):
            return op, problem
        if not isinstance(op, calls.CallInstruction) or isinstance(op, calls.PartialApplyOp):
            return None
        pending = list(dict.fromkeys(self._callees(op)))
        seen = set(pending)
        for function in pending:
            if function not in self._harmless:
                summary = self._summarize(function)
                if summary.problem:
                    return summary.problem
                fresh = [f for f in dict.fromkeys(summary.callees) if f not in seen]
                pending += fresh
                seen.update(fresh)
        self._harmless |= seen
        return None
