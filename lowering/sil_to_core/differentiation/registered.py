"""A JVP or VJP that is written in SIL, as an `ad.witness` of the core function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, UnitAttr
from xdsl.ir import SSAValue

from ad_dialect.requests import OPAQUE, WitnessOp
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp, FuncOp
from sil_dialect.text.positions import is_generated
from sil_dialect.types import SwiftType
from silad.lowering.sil_to_core.differentiation.configurations import CallConfiguration, Varied
from silad.lowering.sil_to_core.differentiation.derived import add_all, read_all
from silad.lowering.sil_to_core.differentiation.tangent_maps import NoTangent
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Argument, Call
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.existentials import is_instance
from silad.lowering.swift_base.building.outlining import CoreFunction
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.model.leaves import FLOAT_LEAVES, TAPE
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Template, Value, split

CallBody = Callable[[Call, FuncOp, tuple[Type, ...]], None]
"""Emits what a SIL function does at generic arguments, in place."""


def register_derivatives(
    core: CoreFunction, function: FuncOp, generics: tuple[Type, ...], call_body: CallBody
) -> None:
    """Gives `core`, which is `function` at `generics`, each witness that applies to it."""
    program = core.program
    for witness in program.source.derivatives[function.sym_name.data]:
        if not _applies(witness, generics, core):
            continue
        try:
            if core.interface.error:
                raise NoTangent("a derivative that throws is not supported")
            wrappers = _Wrappers(core, function, generics, witness, call_body)
        except NoTangent:
            # The function can still be called; only a derivative of it must be refused.
            core.op.attributes[OPAQUE] = UnitAttr()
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
        roles: list[str] = []
        if witness.jvp:
            roles.append("jvp")
        if witness.vjp:
            roles += ["forward", "pullback"]
        ops = {
            role: program.declare(f"{self.core.symbol}.{role}", (), (), location) for role in roles
        }
        if jvp := witness.jvp:
            program.schedule(lambda: self._jvp(jvp.string_value(), ops["jvp"]), location)
        if vjp := witness.vjp:
            program.schedule(
                lambda: self._vjp(vjp.string_value(), ops["forward"], ops["pullback"]), location
            )
        names = {role: op.sym_name.data for role, op in ops.items()}
        op = WitnessOp(self.core.symbol, *self.varied.listed(self.core.interface), **names)
        op.location = location if is_generated(witness.location) else witness.location
        program.module.body.block.add_op(op)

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
    ) -> tuple[list[SSAValue], Value, list[Value], list[Value]]:
        """The outputs, with new arrays; the linear map; snapshots of what varies. All are owned."""
        derivative, arguments = self.program.source.functions[symbol], self.core.receive(b, values)
        inputs = [e.map.snapshot(b, arguments[e.index].value, False) for e in self.varied.inputs]
        map_type = self._results(derivative)[-1]
        call = Call(b, arguments, b.types.tuple(*self.results, map_type))
        self.call_body(call, derivative, self._generics(derivative))
        *atoms, linear_map = call.merged().atoms
        atoms += [x for a in arguments if isinstance(a.item, Place) for x in a.value.atoms]
        atoms = [b.dynamic(atom) for atom in atoms]
        outputs: list[Value] = []
        triples = zip(self.varied.outputs, self.varied.starts, self.varied.output_values(atoms))
        for entry, start, value in triples:
            outputs.append(snapshot := entry.map.snapshot(b, value, unshared=True))
            fresh = b.copy(entry.map.value(snapshot))
            atoms[start : start + len(value.atoms)] = map(b.dynamic, fresh.atoms)
            b.destroy(value)
        return atoms, Value(map_type, (linear_map,)), inputs, outputs

    def _apply(
        self,
        b: ValueBuilder,
        linear_map: Value,
        takes: Sequence[Varied],
        gives: Sequence[Varied],
        tangents: Sequence[Value],
    ) -> list[Value]:
        """Consumes the tangents and gives owned ones."""
        arguments = [Argument(tangent, owned=True) for tangent in tangents]
        for entry, argument in zip(takes, arguments):
            if entry.is_inout:
                variable = b.variable(argument.type)
                variable.store(argument.take(b))
                argument.item = variable
        types = [entry.map.tangent for entry in gives if not entry.is_inout]
        call = Call(b, arguments, b.types.tuple(*types))
        invoke(call, linear_map)
        results = iter(split(call.merged().atoms, types))
        updated = (argument.value for argument in arguments if isinstance(argument.item, Place))
        return [next(updated if entry.is_inout else results) for entry in gives]

    def _jvp(self, symbol: str, op: func.FuncOp) -> None:
        varied = self.varied
        b, tape, values = self._open(op, self.core.interface.inputs + _direct_leaves(varied.inputs))
        atoms, differential, inputs, outputs = self._run(b, symbol, values)
        given = read_all(b, tape, varied.inputs, inputs, values)
        tangents = self._apply(b, differential, varied.inputs, varied.outputs, given)
        direct = add_all(b, tape, varied.outputs, outputs, tangents)
        for value in (differential, *inputs, *outputs, *tangents):
            b.destroy(value)
        self._close(b, op, [*atoms, *direct])

    def _vjp(self, symbol: str, forward: func.FuncOp, pullback: func.FuncOp) -> None:
        varied = self.varied
        b, _, values = self._open(forward, self.core.interface.inputs)
        atoms, linear_map, inputs, outputs = self._run(b, symbol, values)
        residuals: list[SSAValue] = []
        template = Template.of(linear_map, residuals)
        # A tangent needs the arrays and the cases of its value, but not the numbers.
        snapshots = [entry.map.snapshot_type for entry in varied.inputs + varied.outputs]
        leaves = [leaf for type in snapshots for leaf in type.leaves]
        saved = zip(leaves, (atom for value in inputs + outputs for atom in value.atoms))
        residuals += [b.dynamic(atom) for leaf, atom in saved if leaf not in FLOAT_LEAVES]
        self._close(b, forward, [*atoms, *residuals])

        kept = [leaf for leaf in leaves if leaf not in FLOAT_LEAVES]
        b, tape, values = self._open(
            pullback, template.leaves + kept + _direct_leaves(varied.outputs)
        )
        linear_map = template.fill(values)
        restored = split(
            [b.zero(x) if x in FLOAT_LEAVES else next(values) for x in leaves], snapshots
        )
        inputs, outputs = restored[: len(inputs)], restored[len(inputs) :]
        seeds = read_all(b, tape, varied.outputs, outputs, values)
        adjoints = self._apply(b, linear_map, varied.outputs, varied.inputs, seeds)
        direct = add_all(b, tape, varied.inputs, inputs, adjoints)
        for adjoint in adjoints:
            b.destroy(adjoint)
        self._close(b, pullback, direct)
