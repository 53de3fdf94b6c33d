"""The state of one run of the transform, and the undoing of one that fails."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from xdsl.dialects.builtin import LocationAttr, ModuleOp, UnitAttr
from xdsl.ir import Attribute, Operation, Region

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.errors import NotDifferentiableError
from sil_dialect.canonical.contents import is_canonical
from sil_dialect.canonical.erasure import Erasure
from sil_dialect.declarations.ops import TypeDeclOp
from sil_dialect.mangling.derivatives import Mangler
from sil_dialect.ops.symbols import (
    DifferentiabilityWitnessOp,
    FuncOp,
    MethodEntryOp,
    Table,
    functions_of,
)
from sil_dialect.types.functions import FunctionType
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.differentiation.context.callees import Callees
from silad.passes.sil.differentiation.context.config import Part
from silad.passes.sil.differentiation.context.effects import HiddenEffects
from silad.passes.sil.differentiation.context.library import is_copy_from_library
from silad.passes.sil.editing.cursor import erase


@dataclass(frozen=True)
class Demand:
    """Why a derivative is wanted. Each is a note under an error, the innermost first."""

    location: LocationAttr
    note: str
    parent: Demand | None = None

    def error(self, where: Operation | Attribute, message: str) -> NotDifferentiableError:
        notes: list[tuple[Attribute, str]] = []
        demand: Demand | None = self
        while demand:
            if demand.note:
                notes.append((demand.location, demand.note))
            demand = demand.parent
        return not_differentiable(where, message, notes)


def _as_seen(function: FuncOp) -> FuncOp:
    """Canonical SIL has bodies for some of the library's functions. They count as declared only."""
    if not is_copy_from_library(function):
        return function
    return FuncOp(
        sym_name=function.sym_name.data,
        function_type=function.function_type,
        linkage="public_external",
        flags=function.flags,
        location=function.location,
    )


class TransformState:
    def __init__(self, module: ModuleOp):
        self.module = module
        self.types = TypeContext.of(module)
        self.functions = {name: _as_seen(op) for name, op in functions_of(module).items()}
        self.witnesses = defaultdict[str, list[DifferentiabilityWitnessOp]](list)
        self.methods = defaultdict[str, list[MethodEntryOp]](list)
        """The entries of all vtables and witness tables, by the member's identifier."""
        for op in module.ops:
            if isinstance(op, DifferentiabilityWitnessOp):
                self.witnesses[op.original.string_value()].append(op)
            elif isinstance(op, Table):
                for entry in op.methods:
                    self.methods[entry.member.identifier].append(entry)
        self.registered = {
            name
            for name, witnesses in self.witnesses.items()
            if any(witness.jvp or witness.vjp for witness in witnesses)
        }
        """The functions that came with a derivative."""
        self.created: set[DifferentiabilityWitnessOp] = set()
        """The witnesses that this run added."""
        self.generated: set[tuple[DifferentiabilityWitnessOp, Part]] = set()
        """The derivatives that this run entered in witnesses."""
        self.made: set[FuncOp] = set()
        """The functions that this run created."""
        self.derivative_types: dict[tuple[DifferentiabilityWitnessOp, Part], FunctionType] = {}
        self.thunks: dict[Hashable, FuncOp] = {}
        self.callees = Callees(self.types, self.functions, self.methods)
        self.effects = HiddenEffects(self.types, self.callees)
        self.only_parts: Sequence[Part] | None = None
        """If given, no other derivative is made, and a JVP that cannot be made is no trap."""
        self.exported_only = False
        """Whether a library function's derivative must be one that the linker will find."""
        self.errors: list[NotDifferentiableError] = []
        self.demands: dict[FuncOp, Demand] = {}
        """Why each function that may hold requests is wanted."""
        self.unmet = defaultdict[DifferentiabilityWitnessOp, dict[Part, Demand]](dict)
        """The derivatives that are in use, and that no pattern has seen to yet."""
        self.unfilled: deque[DifferentiabilityWitnessOp] = deque()
        """The witnesses with such derivatives, in the order of their demands."""
        self.unvisited: deque[FuncOp] = deque()
        """Functions that are in use, and may contain a bundle without derivatives."""
        self._needed: set[tuple[DifferentiabilityWitnessOp, Part]] = set()
        self._reached: set[FuncOp] = set()
        self._refused: set[DifferentiabilityWitnessOp] = set()
        self._undo: list[Callable[[], object]] = []

    @cached_property
    def mangler(self) -> Mangler:
        return Mangler(self.module)

    @cached_property
    def is_canonical(self) -> bool:
        return is_canonical(self.module)

    @cached_property
    def erasure(self) -> Erasure:
        return Erasure(self.module)

    def need(
        self, witness: DifferentiabilityWitnessOp, parts: Iterable[Part], demand: Demand
    ) -> None:
        """Puts derivatives in demand. Those of a declared witness are made elsewhere."""
        if witness.is_declaration:
            return
        for part in parts:
            is_wanted = self.only_parts is None or part in self.only_parts
            if is_wanted and (witness, part) not in self._needed:
                self._needed.add((witness, part))
                self.unmet[witness][part] = demand
                self.unfilled.append(witness)

    def next_unmet(self, witness: DifferentiabilityWitnessOp) -> Part | None:
        if witness in self._refused:
            return None
        return next(iter(self.unmet[witness]), None)

    def refuse(
        self, witness: DifferentiabilityWitnessOp, errors: Iterable[NotDifferentiableError]
    ) -> None:
        """Its other derivative is not tried, which would only repeat the errors."""
        self._refused.add(witness)
        self.errors += errors

    def reach(self, functions: Iterable[FuncOp], demand: Demand) -> None:
        """Notes that the functions are in use, so that their bundles get derivatives."""
        for function in functions:
            if function not in self._reached:
                self._reached.add(function)
                self.demands[function] = demand
                self.unvisited.append(function)

    def add(self, op: Operation) -> None:
        self.module.body.block.add_op(op)
        self._undo.append(partial(erase, op))

    def declare(self, op: TypeDeclOp) -> None:
        self.add(op)
        self.types.declare(op)

    def unique_type_name(self, name: str) -> str:
        while self.types.index.find(name):
            name += "_"
        return name

    def create(
        self,
        name: str,
        type: FunctionType,
        linkage: str,
        flags: Iterable[str],
        location: LocationAttr,
    ) -> FuncOp:
        """A function with an empty body. A name that is taken gets a suffix."""
        unique, count = name, 0
        while unique in self.functions:
            count += 1
            unique = f"{name}_{count}"
        function = FuncOp(
            sym_name=unique, function_type=type, linkage=linkage, flags=flags, location=location
        )
        self.functions[unique] = function
        self.made.add(function)
        self.add(function)
        return function

    def library_function(self, name: str, type: FunctionType, flags: Iterable[str] = ()) -> FuncOp:
        return self.functions.get(name) or self.create(
            name, type, "public_external", flags, self.module.location
        )

    def set_property(self, op: Operation, name: str, value: Attribute) -> None:
        op.properties[name] = value
        self._undo.append(partial(op.properties.pop, name))

    def remove_property(self, op: Operation, name: str) -> None:
        self._undo.append(partial(op.properties.update, {name: op.properties.pop(name)}))

    def mark(self, op: Operation, name: str) -> None:
        op.attributes[name] = UnitAttr()
        self._undo.append(partial(op.attributes.pop, name))

    def will_change(self, function: FuncOp) -> None:
        """Keeps a copy of the body, to restore if the run fails."""
        self._undo.append(partial(_restore, function, function.body.clone()))

    def roll_back(self) -> None:
        while self._undo:
            self._undo.pop()()


def clear_body(function: FuncOp) -> None:
    for block in list(function.region.blocks):
        function.region.detach_block(block).drop_all_references()


def _restore(function: FuncOp, body: Region) -> None:
    clear_body(function)
    body.move_blocks(function.region)
