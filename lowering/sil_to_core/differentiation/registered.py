"""A JVP or VJP that is written in SIL, as an `ad.witness` of the core function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import SSAValue

from ad_dialect.functions import FOR_BUNDLES
from ad_dialect.requests import ON_MANIFOLD, OPAQUE, WitnessOp
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp
from sil_dialect.text.positions import is_generated
from sil_dialect.types import SwiftType
from silad.lowering.abi.shapes import REF
from silad.lowering.sil_to_core.differentiation.configurations import CallConfiguration, Varied
from silad.lowering.sil_to_core.differentiation.linear_maps import (
    apply_map,
    apply_transposed,
    transposed,
)
from silad.lowering.sil_to_core.differentiation.requests import add_all, read_all
from silad.lowering.sil_to_core.differentiation.tangent_maps import TangentMap
from silad.lowering.sil_to_core.differentiation.tangents.parts import NoTangent, TangentSite, scope
from silad.lowering.sil_to_core.differentiation.thrown import passed_on, require_unchanged
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.existentials import is_instance
from silad.lowering.swift_base.building.flow import Label
from silad.lowering.swift_base.building.outlining import CoreFunction
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.boundary import holds_floats
from silad.lowering.swift_base.model.leaves import FLOAT_LEAVES, TAPE
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Atom, Template, Value, split

CallBody = Callable[[Call, FuncOp, tuple[Type, ...]], None]
"""Emits what a SIL function does at generic arguments, in place."""


def register_derivatives(
    core: CoreFunction, function: FuncOp, generics: tuple[Type, ...], call_body: CallBody
) -> None:
    """Gives `core`, which is `function` at `generics`, each witness that applies to it."""
    program = core.program
    for witness in program.source.derivatives[function.sym_name.data]:
        if FOR_BUNDLES in witness.attributes or not _applies(witness, generics, core):
            continue
        try:
            wrappers = _Wrappers(core, function, generics, witness, call_body)
        except NoTangent as error:
            # The function can still be called; only a derivative of it must be refused.
            core.op.attributes[OPAQUE] = StringAttr(str(error))
            program.doubts.of_witnesses = True
        else:
            wrappers.register()


def _applies(
    witness: DifferentiabilityWitnessOp, generics: Sequence[Type], core: CoreFunction
) -> bool:
    if witness.signature is None:
        return True
    types = core.program.types
    bindings = dict[SwiftType, Type](zip(witness.signature.parameters, generics))
    for requirement in witness.signature.requirements:
        subject = types.substitute(requirement.subject, bindings)
        constraint = types.substitute(requirement.constraint, bindings)
        if requirement.relation == "==" and subject is not constraint:
            return False
        if requirement.relation == ":" and constraint.name and not is_instance(subject, constraint):
            return False
    return True


def _direct_leaves(varied: Sequence[Varied]) -> list[str]:
    return [entry.type.leaves[leaf] for entry in varied for leaf in entry.map.direct]


def _with_plain_objects(listed: Sequence[int], types: Sequence[Type]) -> list[int]:
    leaves = enumerate(leaf for type in types for leaf in type.leaf_types)
    plain = (i for i, type in leaves if type.leaves == (REF,) and not holds_floats(type))
    return sorted({*listed, *plain})


class _Exit(NamedTuple):
    """One way out of a registered derivative. All that it holds is owned."""

    atoms: list[SSAValue]
    """The outputs of the core function, with new arrays."""
    linear_map: Value | None
    """None if it has thrown."""
    outputs: list[Value]
    """Snapshots of those that vary. After an error, only of the `inout` ones."""


class _Wrappers:
    """The functions that an `ad.witness` names, which call the derivatives of one SIL witness."""

    def __init__(
        self,
        core: CoreFunction,
        function: FuncOp,
        generics: tuple[Type, ...],
        witness: DifferentiabilityWitnessOp,
        call_body: CallBody,
    ):
        self.core = core
        self.program = core.program
        self.function = function
        self.generics = generics
        self.witness = witness
        self.call_body = call_body
        self.results = self._results(function)
        parameters = [(p.template.type, p.is_inout) for p in core.interface.parameters]
        indices = witness.parameter_indices.data, witness.result_indices.data
        self.varied = CallConfiguration.of(parameters, self.results, *indices)
        self.tape = [TAPE] if self.varied.uses_shadows else []

    def _generics(self, function: FuncOp) -> tuple[Type, ...]:
        return self.generics if function.function_type.signature else ()

    def _results(self, function: FuncOp) -> list[Type]:
        arguments = tuple(type.swift for type in self._generics(function))
        type = self.program.source.context.instantiate(function.function_type, arguments)
        return [self.program.types.of(slot.type) for slot in type.results]

    def register(self) -> None:
        program, witness, location = self.program, self.witness, self.core.op.location
        maps = self.varied.maps
        charts = (chart for entry in self.varied.inputs for chart in entry.map.charts)
        is_on_manifold = any(chart.is_constrained for chart in charts)
        if is_on_manifold and program.charts.varies_storage:
            return
        program.doubts.of_witnesses |= any(map.has_own_numbers for map in maps)
        if any(map.charts for map in maps):
            program.charts.dependents.add(self.core.symbol)
        roles: list[str] = []
        if witness.jvp:
            roles.append("jvp")
        if witness.vjp:
            roles += ["forward", "pullback"]
        ops = {
            role: program.declare(f"{self.core.symbol}.{role}", (), (), location) for role in roles
        }
        if "forward" in ops and (erasure := program.source.erasure.of(self.function)):
            # What the body has lost, so has the VJP's copy of it, which a second derivative needs.
            ops["forward"].attributes[OPAQUE] = StringAttr(erasure)
        if jvp := witness.jvp:
            program.schedule(lambda: self._jvp(jvp.string_value(), ops["jvp"]), location)
        if vjp := witness.vjp:
            program.schedule(
                lambda: self._vjp(vjp.string_value(), ops["forward"], ops["pullback"]), location
            )
        names = {role: op.sym_name.data for role, op in ops.items()}
        op = WitnessOp(self.core.symbol, *self._listed(), **names)
        op.location = location if is_generated(witness.location) else witness.location
        if is_on_manifold:
            op.attributes[ON_MANIFOLD] = UnitAttr()
        program.module.body.block.add_op(op)
        if self.tape and not witness.jvp:
            program.forward_mode.then(lambda: self._register_transpose(op))

    def _listed(self) -> tuple[list[int], list[int]]:
        """
        The engine takes all objects of a call to be related. Those that hold no numbers are listed
        too, or else the witness would not cover a call that is given the keys of a dictionary.
        """
        interface = self.core.interface
        wrt, of = self.varied.listed(interface)
        if not self.tape:
            return wrt, of
        parameters = [parameter.template.type for parameter in interface.parameters]
        return _with_plain_objects(wrt, parameters), _with_plain_objects(of, interface.returned)

    def _register_transpose(self, op: WitnessOp) -> None:
        """The engine itself transposes only a pullback of numbers."""
        try:
            for map in self.varied.maps:
                TangentMap(map.tangent)
        except NoTangent:
            return
        vjp, location = self.witness.vjp, self.core.op.location
        assert vjp is not None
        jvp = self.program.declare(f"{self.core.symbol}.jvp", (), (), location)
        self.program.schedule(lambda: self._jvp(vjp.string_value(), jvp), location)
        op.jvp = SymbolRefAttr(jvp.sym_name)

    def _open(
        self, op: func.FuncOp, leaves: Sequence[str]
    ) -> tuple[ValueBuilder, SSAValue | None, Iterator[SSAValue]]:
        b = ValueBuilder(self.program, op.body, [*self.tape, *leaves], op.location)
        values = iter(b.parameters)
        return b, next(values) if self.tape else None, values

    def _close(self, b: ValueBuilder, op: func.FuncOp, outputs: Sequence[SSAValue]) -> None:
        op.function_type = FunctionType.from_lists(
            [value.type for value in b.parameters], [value.type for value in outputs]
        )
        b.terminate(func.ReturnOp(*outputs))
        b.finish()

    def _run(
        self, b: ValueBuilder, symbol: str, values: Iterator[SSAValue]
    ) -> tuple[list[Value], Iterator[_Exit]]:
        """Owned snapshots of the inputs that vary, and the exits, which must be left in turn."""
        derivative, arguments = self.program.source.functions[symbol], self.core.receive(b, values)
        inputs = [e.map.snapshot(b, arguments[e.index].value, False) for e in self.varied.inputs]
        map_type, error = self._results(derivative)[-1], self.core.interface.error
        call = Call(b, arguments, b.types.tuple(*self.results, map_type), error)
        self.call_body(call, derivative, self._generics(derivative))

        def updated() -> list[Atom]:
            return [x for a in arguments if isinstance(a.item, Place) for x in a.value.atoms]

        def exits() -> Iterator[_Exit]:
            *atoms, linear_map = call.merged().atoms
            no_error = [b.boolean(False), *b.zeros(error).atoms] if error else []
            yield self._exit(b, [*atoms, *updated(), *no_error], Value(map_type, (linear_map,)))
            for thrown in call.each_throw():
                require_unchanged(b, self.varied, inputs, arguments)
                no_result = b.zeros(self.core.interface.result).atoms
                yield self._exit(b, [*no_result, *updated(), b.boolean(True), *thrown.atoms], None)

        return inputs, exits()

    def _exit(self, b: ValueBuilder, returned: Sequence[Atom], linear_map: Value | None) -> _Exit:
        atoms = [b.dynamic(atom) for atom in returned]
        outputs: list[Value] = []
        triples = zip(self.varied.outputs, self.varied.starts, self.varied.output_values(atoms))
        for entry, start, value in triples:
            if linear_map is None and not entry.is_inout:
                outputs.append(b.zeros(entry.map.snapshot_type))
                continue
            outputs.append(snapshot := entry.map.snapshot(b, value, unshared=True))
            fresh = b.copy(entry.map.value(snapshot))
            atoms[start : start + len(value.atoms)] = map(b.dynamic, fresh.atoms)
            b.destroy(value)
        return _Exit(atoms, linear_map, outputs)

    def _linear_map(
        self,
        site: TangentSite,
        linear_map: Value | None,
        inputs: Sequence[Value],
        outputs: Sequence[Value],
        numbers: Sequence[SSAValue],
    ) -> list[SSAValue]:
        """Applies it to the shadows and the direct derivatives of one side, for the other side."""
        sides = [(self.varied.inputs, inputs), (self.varied.outputs, outputs)]
        (takes, taken), (gives, given) = reversed(sides) if site.is_reverse else sides
        if linear_map is None:
            return passed_on(site, takes, taken, gives, given, numbers)
        tangents = read_all(site, takes, taken, numbers)
        if site.is_reverse or self.witness.jvp:
            tangents = apply_map(site.b, linear_map, takes, gives, tangents)
        else:
            differential = transposed(site.b, linear_map, self.varied, outputs, must_prove=True)
            tangents = apply_transposed(site.b, differential, self.varied, tangents)
            site.b.destroy(differential)
        direct = add_all(site, gives, given, tangents)
        site.b.destroy(*tangents)
        return direct

    def _jvp(self, symbol: str, op: func.FuncOp) -> None:
        varied, interface = self.varied, self.core.interface
        b, tape, values = self._open(op, interface.inputs + _direct_leaves(varied.inputs))
        inputs, exits = self._run(b, symbol, values)
        site, numbers = TangentSite(b, tape, is_reverse=False), list(values)
        end = Label(interface.outputs + _direct_leaves(varied.outputs))
        for atoms, differential, outputs in exits:
            direct = self._linear_map(site, differential, inputs, outputs, numbers)
            b.destroy(*filter(None, [differential]), *inputs, *outputs)
            b.jump(end, [*atoms, *direct])
        self._close(b, op, list(map(b.dynamic, b.enter(end))))

    def _vjp(self, symbol: str, forward: func.FuncOp, pullback: func.FuncOp) -> None:
        varied, interface = self.varied, self.core.interface
        # Most tangents need the arrays and the cases of their value, but not the numbers.
        is_saved = [
            map.needs_numbers or leaf not in FLOAT_LEAVES
            for map in varied.maps
            for leaf in map.snapshot_type.leaves
        ]
        snapshots = [map.snapshot_type for map in varied.maps]
        leaves = [leaf for type in snapshots for leaf in type.leaves]
        kept = [*compress(leaves, is_saved), *(["i1"] if interface.error else [])]

        b, _, values = self._open(forward, interface.inputs)
        inputs, exits = self._run(b, symbol, values)
        first = next(exits)
        assert first.linear_map is not None
        captures: list[SSAValue] = []
        template = Template.of(first.linear_map, captures)
        end = Label(interface.outputs + template.leaves + kept)
        for atoms, linear_map, outputs in chain([first], exits):
            saved = compress((x for value in inputs + outputs for x in value.atoms), is_saved)
            held = captures if linear_map else map(b.zero, template.leaves)
            has_thrown = [b.boolean(linear_map is None)] if interface.error else []
            b.jump(end, [*atoms, *held, *saved, *has_thrown])
        self._close(b, forward, list(map(b.dynamic, b.enter(end))))

        direct = _direct_leaves(varied.outputs)
        b, tape, values = self._open(pullback, template.leaves + kept + direct)
        linear_map = template.fill(values)
        atoms = [next(values) if saved else b.zero(x) for x, saved in zip(leaves, is_saved)]
        restored = split(atoms, snapshots)
        inputs, outputs = restored[: len(inputs)], restored[len(inputs) :]
        site, end = TangentSite(b, tape, is_reverse=True), Label(_direct_leaves(varied.inputs))
        has_thrown, seeds = next(values) if interface.error else None, list(values)
        if has_thrown:
            with scope(b) as c, c.when(has_thrown):
                b.jump(end, self._linear_map(site, None, inputs, outputs, seeds))
        b.jump(end, self._linear_map(site, linear_map, inputs, outputs, seeds))
        self._close(b, pullback, list(map(b.dynamic, b.enter(end))))
