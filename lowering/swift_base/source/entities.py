"""The entities of a SIL module, by name."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from itertools import chain

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation

from ad_dialect.diagnostics import compile_error
from sil_dialect.canonical.contents import is_canonical, is_optimized
from sil_dialect.canonical.erasure import Erasure
from sil_dialect.ops import symbols
from sil_dialect.ops.allocations import AllocStackOp
from sil_dialect.ops.calls import ApplyOp, BeginApplyOp, TryApplyOp
from sil_dialect.ops.literals import AllocGlobalOp, FunctionRefOp
from sil_dialect.ops.memory import BeginAccessOp, Copying, Storing
from sil_dialect.ops.weak import StoreWeakOp
from sil_dialect.ownership.exclusivity import verify_exclusivity
from sil_dialect.types import NominalType, OpaqueType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.lowering.swift_base.source.bodies import BodyAnalysis
from silad.lowering.swift_base.source.imports import imported_symbol
from silad.lowering.swift_base.source.library import LIBRARY_MODULES, LibraryAccess
from silad.lowering.swift_base.source.witnesses import usable_witnesses

Prepare = Callable[[symbols.FuncOp], object]
"""Runs definite initialization on one function."""


class SILEntities:
    def __init__(
        self, module: ModuleOp, prepare: Prepare | None = None, is_part_of_app: bool = False
    ):
        self.module = module
        self.is_part_of_app = is_part_of_app
        """Whether swiftc's code of the module runs too, with globals of its own."""
        self.context = TypeContext.of(module)
        self.library = LibraryAccess(self.context)
        self.functions: dict[str, symbols.FuncOp] = {}
        self.core_functions: dict[str, func.FuncOp] = {}
        self.globals: dict[str, symbols.GlobalOp] = {}
        self.vtables: dict[str, symbols.VTableOp] = {}
        self.conformances = defaultdict[str, list[symbols.WitnessTableOp]](list)
        self.witnesses = defaultdict[str, list[symbols.DifferentiabilityWitnessOp]](list)
        """Those of a function that name a JVP or a VJP."""
        self.is_canonical = is_canonical(module)
        self.is_optimized = is_optimized(module)
        self.erasure = Erasure(module)
        self.values_with_deinit: dict[str, str] = {}
        """The deinitializer of each noncopyable type that has one."""
        self._prepare = prepare
        self._bodies: dict[symbols.FuncOp, BodyAnalysis] = {}
        for op in module.ops:
            match op:
                case symbols.FuncOp():
                    self.functions[op.sym_name.data] = op
                case func.FuncOp():
                    self.core_functions[op.sym_name.data] = op
                case symbols.GlobalOp():
                    self.globals[op.sym_name.data] = op
                case symbols.VTableOp():
                    self.vtables[op.class_name.data] = op
                case symbols.WitnessTableOp() if not _is_librarys(op):
                    self.conformances[op.protocol.data].append(op)
                case symbols.DifferentiabilityWitnessOp() if op.jvp or op.vjp:
                    self.witnesses[op.original.string_value()].append(op)
                case symbols.DeinitOp():
                    self._add_deinit(op)
                case _:
                    pass

    @cached_property
    def derivatives(self) -> dict[str, list[symbols.DifferentiabilityWitnessOp]]:
        """The witnesses by which a function is differentiated, rather than by its body."""
        found: dict[str, list[symbols.DifferentiabilityWitnessOp]] = {}
        filled = chain.from_iterable(self.witnesses.values())
        for witness in usable_witnesses(filled, self.module, self.functions, self.erasure):
            found.setdefault(witness.original.string_value(), []).append(witness)
        return found

    @cached_property
    def mains(self) -> list[symbols.FuncOp]:
        """The entry points. Those of a package's executables are named after their modules."""
        named = (f for name, f in self.functions.items() if re.fullmatch(r"(\w+_)?main", name))
        return [f for f in named if not f.is_declaration and f.function_type.representation == "c"]

    def _add_deinit(self, op: symbols.DeinitOp) -> None:
        """The op leaves out what the type is nested in."""
        symbol = op.function.string_value()
        type = (
            self.functions[symbol].function_type.parameters[-1].type
            if symbol in self.functions
            else None
        )
        self.values_with_deinit[
            type.path if isinstance(type, NominalType) else op.type_name.data
        ] = symbol

    @cached_property
    def script_globals(self) -> dict[str, AllocGlobalOp]:
        """The globals that top-level code initializes."""
        ops = (op for main in self.mains for block in self.body(main).order for op in block.ops)
        return {op.symbol.string_value(): op for op in ops if isinstance(op, AllocGlobalOp)}

    @cached_property
    def imported_by_core(self) -> list[str]:
        """The SIL functions that functions of other dialects call."""
        ops = (op for function in self.core_functions.values() for op in function.walk())
        names = [
            a.string_value()
            for op in ops
            if isinstance(a := op.properties.get("callee"), SymbolRefAttr)
        ]
        names += filter(None, map(imported_symbol, self.core_functions.values()))
        return [n for n in names if n in self.functions and not self.functions[n].is_declaration]

    def deallocator_symbol(self, class_name: str) -> str:
        table = self.vtables[class_name]
        for entry in table.methods:
            if entry.member.identifier == "deinit" and entry.function is not None:
                return entry.function.string_value()
        raise compile_error(table, f"the vtable of '{class_name}' has no deallocator")

    def deinit_symbol(self, class_name: str) -> str:
        """The deinitializer that destroys an instance's fields, and does not free it."""
        # The two symbols differ in their last letter, which is `D` for the one that frees.
        return self.deallocator_symbol(class_name)[:-1] + "d"

    def has_only_deallocator(self, class_name: str) -> bool:
        """As in hand-written SIL, where one function of any name may both destroy and free."""
        return self.deinit_symbol(class_name) not in self.functions

    def has_deinit_body(self, class_name: str) -> bool:
        """Whether the deinitializer does more than destroy fields and call that of a superclass."""
        if class_name not in self.vtables:
            return False
        names = [self.deinit_symbol(class_name)]
        if self.is_optimized or self.has_only_deallocator(class_name):
            names.append(self.deallocator_symbol(class_name))
        functions = (self.functions[name] for name in names if name in self.functions)
        return any(_has_effect(op) for function in functions for op in function.body.walk())

    def revealed(self, type: SwiftType) -> SwiftType:
        """With each `some P` replaced by the type that its function returns."""
        hidden = [inner for inner in type.walk() if isinstance(inner, OpaqueType)]
        found: dict[SwiftType, SwiftType] = {
            opaque: actual for opaque in hidden if (actual := self._underlying(opaque))
        }
        return self.context.substitute(type, found) if found else type

    def _underlying(self, opaque: OpaqueType) -> SwiftType | None:
        # The declaration of a property ends in `p`, and its getter in `g`.
        getter = re.sub(r"p(Z?)$", r"g\1", opaque.symbol)
        function = self.functions.get(opaque.symbol) or self.functions.get(getter)
        if function is None or (entry := function.body.first_block) is None:
            return None
        declared = self.context.body_type(function.function_type).indirect_results
        pairs = [(slot.value_type, type_of(value)) for slot, value in zip(declared, entry.args)]
        for written, actual in pairs:
            if isinstance(written, OpaqueType) and written.index == opaque.index:
                signature = function.function_type.signature
                bindings = signature.bind(opaque.arguments) if signature else {}
                if actual is written:
                    return None
                return self.revealed(self.context.substitute(actual, bindings))
            pairs += zip(written.children, actual.children)
        return None

    @property
    def walked(self) -> Collection[symbols.FuncOp]:
        """The functions whose bodies have been asked for."""
        return self._bodies.keys()

    def body(self, function: symbols.FuncOp) -> BodyAnalysis:
        if function not in self._bodies:
            if not self.library.owns(function):
                if self._prepare:
                    self._prepare(function)
                if not self.is_canonical:
                    verify_exclusivity(function, self.functions)
            self._bodies[function] = BodyAnalysis(function)
        return self._bodies[function]


def _is_librarys(table: symbols.WitnessTableOp) -> bool:
    """Canonical SIL has copies of such tables. The model comes first, as it does without them."""
    return table.linkage.data.endswith("external") and table.module.data in LIBRARY_MODULES


def _has_effect(op: Operation) -> bool:
    """
    Whether an instruction of a deinitializer can be observed. A call of the superclass's, whose
    symbol ends in `fd`, cannot. Nor can a store to the stack, as when Swift frees a linked list.
    """
    if isinstance(op, Storing | Copying):
        address = op.destination.owner
        while isinstance(address, BeginAccessOp):
            address = address.operand.owner
        return not isinstance(address, AllocStackOp)
    if isinstance(op, ApplyOp | BeginApplyOp | TryApplyOp):
        callee = op.callee.owner
        return not (
            isinstance(callee, FunctionRefOp) and callee.callee.string_value().endswith("fd")
        )
    return isinstance(op, StoreWeakOp)
