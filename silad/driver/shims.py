"""Compiles a derivative for a Swift app, and writes the Swift that registers it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

from xdsl.dialects.builtin import ModuleOp

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import compile_error, not_differentiable
from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp
from sil_dialect.types import (
    DependentMember,
    GenericParameter,
    MetatypeType,
    NominalType,
    SwiftType,
    TupleType,
)
from sil_dialect.typesystem.index import is_standard
from silad.driver.pipeline import merging_if_possible, run_pipeline
from silad.driver.unit import Unit
from silad.frontends.swift_entry import in_fitting_order
from silad.lowering.llvm.target.machine import Machine
from silad.lowering.native.compile import emit_steps
from silad.lowering.native.header import identifier
from silad.lowering.native.shim.declaration import Parameter, SwiftFunction
from silad.lowering.native.shim.registration import Derivative, registration
from silad.lowering.native.shim.source import flag_check, linked_entry, loaded_entry, shim
from silad.lowering.native.shim.spelling import Unspeakable, label, listed, quoted
from silad.lowering.sil_to_core.app.configuration import Configuration
from silad.lowering.sil_to_core.app.entries import AppDerivative, lower_derivative
from silad.lowering.sil_to_core.entry import parameter_names
from silad.lowering.swift_base.building.calls import UNCAUGHT_ERROR
from silad.lowering.swift_base.building.program import Doubts
from silad.lowering.swift_base.source.entities import SILEntities
from silad.passes.sil.definite_init import resolve_initialization
from silad.plans.steps import Pullback, Target, chosen_parameters


@dataclass(frozen=True)
class ShimRequest:
    target: Target

    wrt: tuple[int | str, ...] = ()
    """Positions or names. Without any, all parameters that are `Differentiable`."""

    clauses: tuple[str, ...] = ()
    """Such as `T == Float`: one for each instance of a generic function."""

    chosen_symbol: str | None = None

    is_loaded: bool = False
    """Whether the app opens a library when it runs, rather than linking an object."""

    @property
    def symbol(self) -> str:
        """For C. Overloads and operators differ by a digest, so any shims link together."""
        digest = sha256(repr((self.target.symbol, self.wrt)).encode()).hexdigest()[:8]
        name = self.target.name.partition("(")[0]
        return self.chosen_symbol or identifier(f"{name}_vjp_{digest}")


@dataclass(frozen=True)
class ShimPart:
    symbol: str
    code: bytes
    registration: str
    modules: frozenset[str]
    is_public: bool

    is_declared: bool
    """
    Whether `@differentiable` asks for the same derivative. swiftc then makes its own too, unless it
    compiles the whole module at once, and the two do not link.
    """


def shim_source(
    parts: Sequence[ShimPart], library: str | None = None, conditions: Mapping[str, bool] = {}
) -> str:
    public_last = sorted(parts, key=lambda part: part.is_public)
    modules = {module: part.is_public for part in public_last for module in part.modules}
    registrations = [*map(flag_check, conditions.items()), *(part.registration for part in parts)]
    return shim(registrations, modules, UNCAUGHT_ERROR, library)


def compile_part(unit: Unit, request: ShimRequest, machine: Machine) -> ShimPart:
    op, name = unit.functions[request.target.symbol], request.target.name
    if not isinstance(op, FuncOp):
        raise compile_error(op, f"a Swift shim is for a Swift function, which '{name}' is not")
    with unit.reporting(request.target):
        try:
            return _Compilation(unit, op, request).run(machine)
        except Unspeakable as reason:
            raise compile_error(op, f"cannot write a shim for '{name}': {reason}") from None


class _Compilation:
    def __init__(self, unit: Unit, op: FuncOp, request: ShimRequest) -> None:
        self._unit, self._op, self._request = unit, op, request
        self._function = SwiftFunction(op)
        self._slots = op.function_type.parameters
        self._configuration = Configuration(self._entities(), op, request.clauses)
        self._modules = self._function.modules
        self._witnesses = {
            tuple(each.parameter_indices.data): each
            for each in unit.module.ops
            if isinstance(each, DifferentiabilityWitnessOp)
            if each.original.string_value() == request.target.symbol
        }

    def _entities(self) -> SILEntities:
        return SILEntities(self._unit.module, resolve_initialization, is_part_of_app=True)

    def run(self, machine: Machine) -> ShimPart:
        unit, request, configuration = self._unit, self._request, self._configuration
        wrt = self._varied()
        self._check_results(wrt)
        positions = tuple(parameter.slots.start for parameter in wrt)
        is_declared = self._is_declared(positions)
        requirements = list(self._requirements(positions))
        instances = [self._instance(arguments) for arguments in configuration.instances]
        lowered = self._lower(positions)
        derivative = Derivative(
            self._function,
            request.symbol,
            wrt,
            requirements,
            instances,
            lowered.sweeps,
            lowered.storages,
            prints=any(isinstance(op, rt.PrintOp) for op in lowered.module.walk()),
            changes_globals=lowered.changes_globals,
        )
        entry = loaded_entry if request.is_loaded else linked_entry
        text = registration(derivative, entry(request.symbol))

        def optimize(merge: bool) -> ModuleOp:
            module = (lowered if merge else self._lower(positions)).module
            context, settings = unit.context, unit.settings
            run_pipeline(
                context, module, settings, until="optimized", may_run_twice=False, merge=merge
            )
            return module

        module = merging_if_possible(optimize)
        code = emit_steps(module, lowered.steps, request.symbol, unit.backend_options, machine)
        modules = frozenset({*self._modules, "_Differentiation"})
        is_public = self._op.linkage.data != "hidden"
        return ShimPart(request.symbol, code, text, modules, is_public, is_declared)

    def _is_declared(self, positions: tuple[int, ...]) -> bool:
        witness = self._witnesses.get(positions)
        if witness and witness.vjp:
            raise Unspeakable("it has a registered derivative by these parameters already")
        if witness is None and self._function.can_be_overridden:
            raise Unspeakable(
                "swiftc's code would crash in the derivative of a method that can be overridden; "
                "make it or its class final, or choose a function that calls it"
            )
        return witness is not None

    def _lower(self, positions: Sequence[int]) -> AppDerivative:
        unit, target, instances = self._unit, self._request.target, self._configuration.instances
        step = Pullback(tuple(map(self._numbered().index, positions)))

        def lower(doubts: Doubts | None) -> AppDerivative:
            source = self._entities()
            return lower_derivative(source, target.symbol, instances, positions, doubts or Doubts())

        derived = replace(target, steps=(step,))
        return in_fitting_order(unit.module, derived, unit.settings, Doubts(), lower)

    def _numbered(self) -> list[int]:
        """The SIL parameters that users count, which types are not."""
        return [n for n, slot in enumerate(self._slots) if not isinstance(slot.type, MetatypeType)]

    def _varied(self) -> list[Parameter]:
        function, name = self._function, self._request.target.name
        able = {
            each.slots.start: each
            for each in (*function.parameters, *filter(None, [function.receiver]))
            if len(each.slots) == 1 and not each.is_variadic
            if self._configuration.is_differentiable(self._slots[each.slots.start].type)
        }
        if not self._request.wrt:
            if not able:
                raise not_differentiable(self._op, f"no parameter of '{name}' is Differentiable")
            # Swift prefers the derivative that was declared to one by more parameters.
            declared = (key for key, each in self._witnesses.items() if not each.vjp)
            chosen = next(declared, able) if self._request.is_loaded else able
            return [able[position] for position in chosen]
        numbered, words = self._numbered(), self._request.wrt
        chosen = chosen_parameters(tuple(map(self._number, words)), len(numbered), name)
        for word, number in zip(words, chosen):
            if numbered[number] not in able:
                raise not_differentiable(
                    self._op,
                    f"cannot differentiate '{name}' by parameter {word!r}: Swift asks for its "
                    "type to conform to Differentiable",
                )
        return [able[numbered[number]] for number in sorted(chosen)]

    def _number(self, word: int | str) -> int:
        if isinstance(word, int):
            return word
        numbered, names = self._numbered(), parameter_names(self._op)
        labels = {each.label.strip("`"): each.slots.start for each in self._function.parameters}
        positions = labels | {name: position for position, name in enumerate(names) if name}
        if word == "_" or positions.get(word) not in numbered:
            known = listed(names[position] or str(n) for n, position in enumerate(numbered))
            name = self._request.target.name
            raise compile_error(self._op, f"'{name}' has no parameter {word!r}; it has {known}")
        return numbered.index(positions[word])

    def _check_results(self, wrt: Sequence[Parameter]) -> None:
        results, name = self._op.function_type.results, self._request.target.name
        if not all(self._configuration.is_differentiable(slot.type) for slot in results):
            raise not_differentiable(
                self._op,
                f"cannot differentiate '{name}': Swift asks for its result "
                f"'{self._function.result.replace('Swift.', '')}' to conform to Differentiable",
            )
        if not results and not any(parameter.is_inout for parameter in wrt):
            message = f"'{name}' has no result, and no inout parameter that varies"
            raise not_differentiable(self._op, message)

    def _requirements(self, positions: Sequence[int]) -> Iterator[str]:
        varied = [*(self._slots[n] for n in positions), *self._op.function_type.results]
        needed = self._configuration.requirements([slot.type for slot in varied])
        for type, is_own_tangent in needed.items():
            yield f"{self._spell(type)}: _Differentiation.Differentiable"
            if is_own_tangent:
                yield f"{self._spell(type)}.TangentVector == {self._spell(type)}"

    def _instance(self, arguments: Sequence[SwiftType]) -> list[tuple[str, str]]:
        signature = self._op.function_type.signature
        pairs = zip(signature.parameters if signature else (), arguments)
        return [(self._spell(parameter), self._spell(type)) for parameter, type in pairs]

    def _spell(self, type: SwiftType) -> str:
        match type:
            case GenericParameter():
                return self._function.generic_names[type.depth, type.index]
            case DependentMember():
                return f"{self._spell(type.base)}.{quoted(type.member)}"
            case TupleType():
                labels = [name and f"{label(name)}: " for name in type.labels]
                pairs = zip(labels or [""] * len(type.elements), type.elements)
                return f"({listed(name + self._spell(element) for name, element in pairs)})"
            case NominalType():
                self._import_module_of(type)
                parent = f"{self._spell(type.parent)}." if type.parent else ""
                arguments = (
                    f"<{listed(map(self._spell, type.arguments))}>" if type.arguments else ""
                )
                return parent + quoted(type.source_path.rpartition(".")[2]) + arguments
            case _:
                raise Unspeakable(f"it cannot name the generic argument '{type.spelling}'")

    def _import_module_of(self, type: NominalType) -> None:
        if type.parent is None and not is_standard(type.path):
            symbols = filter(None, map(try_demangle, self._unit.functions))
            homes = {each.context_module for each in symbols if each.context[:1] == (type.path,)}
            self._modules |= homes - {self._function.symbol.module}
