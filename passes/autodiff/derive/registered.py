"""
Calls to functions that have a registered derivative. A missing direction is derived from the other
one, by a request that is refused unless that one is linear.
"""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.diagnostics import compile_error, not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.errors import NotDifferentiableError
from ad_dialect.requests import LINEAR, NO_JVP, VJPOp, WitnessOp
from ad_dialect.tape import TapeType
from silad.passes.analysis.channels import append_results
from silad.passes.analysis.symbols import Symbols, display_name
from silad.passes.autodiff.engine.facts import Everything, Facts
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.buffers import copy_buffer
from silad.passes.autodiff.rules.scf.structured import tangent_types


def describe(op: Operation, facts: Facts) -> None:
    """The results are new. Buffers may be written in place; objects are left as they are."""
    buffers = [value for value in op.operands if facts.rules.has_companion(value.type)]
    numbers = [v for v in (*op.results, *buffers) if facts.rules.is_differentiable(v.type)]
    facts.flows_between(map(Everything, op.operands), map(Everything, numbers))
    for value in filter(facts.is_reference, op.operands):
        facts.reads(value)
        facts.writes(Everything(value), "unknown" if value not in buffers else None)
    for value in filter(facts.is_reference, op.results):
        facts.memory(value).travels = True
        facts.makes(Everything(value))
        facts.writes(Everything(value), "unknown")


class _RegisteredCall:
    """One call, with what the witness says about it."""

    def __init__(
        self,
        symbols: Symbols,
        op: func.CallOp,
        callee: func.FuncOp,
        witness: WitnessOp,
        lin: Linearizer,
    ):
        self.symbols, self.op, self.witness, self.lin = symbols, op, witness, lin
        self.name, type = display_name(callee), callee.function_type
        self.callee = callee.sym_name.data
        self.result_types = type.outputs.data
        self.results = op.results[: len(self.result_types)]
        self.arguments: Sequence[SSAValue] = tuple(op.operands)
        self.before = Emitter.before(op)

    def _chosen(self, values: Sequence[SSAValue], indices: Sequence[int]) -> list[SSAValue]:
        return [values[i] for i in indices if self.lin.rules.tangent_type(values[i].type)]

    @property
    def inputs(self) -> list[SSAValue]:
        return self._chosen(self.arguments, self.witness.parameter_indices)

    @property
    def outputs(self) -> list[SSAValue]:
        return self._chosen(self.results, self.witness.result_indices)

    def by_value(self, values: Sequence[SSAValue]) -> list[SSAValue]:
        return [value for value in values if self.lin.rules.value(value.type) is not None]

    def tangent(self, value: SSAValue) -> SSAValue:
        rule = self.lin.rules.reference(value.type)
        if rule is not None and not self.lin.is_active(value):
            return rule.new_shadow(value, self.before, self.lin.tape)
        return self.lin.tangent(value, self.before)

    def operands_for(
        self,
        symbol: SymbolRefAttr,
        operands: Sequence[SSAValue],
        results: Sequence[Attribute] | None,
    ) -> list[SSAValue]:
        """Adds the tape if the derivative takes one, and checks its type."""
        type = self.symbols.function(symbol.string_value(), self.witness).function_type
        operands = list(operands)
        if len(type.inputs) > len(operands) and isinstance(type.inputs.data[0], TapeType):
            operands.insert(0, self.lin.shadow_tape)
        results = type.outputs.data if results is None else results
        expected = type.from_lists([value.type for value in operands], results)
        if type != expected:
            reason = f"this derivative of '{self.name}' has type {type}, but needs {expected}"
            raise compile_error(self.witness, reason)
        return operands

    def call(
        self,
        emit: Emitter,
        symbol: SymbolRefAttr,
        operands: Sequence[SSAValue],
        results: Sequence[Attribute],
    ) -> Sequence[SSAValue]:
        operands = self.operands_for(symbol, operands, results)
        return emit.insert(func.CallOp(symbol, operands, results)).results

    def redirect(
        self, symbol: SymbolRefAttr, extra: Sequence[SSAValue], more: Sequence[Attribute] | None
    ) -> Sequence[SSAValue]:
        """Calls instead a derivative that starts with the same results, and gives the rest."""
        if more is None:
            type = self.symbols.function(symbol.string_value(), self.witness).function_type
            more = type.outputs.data[len(self.results) :]
        self.op.operands = self.operands_for(
            symbol, [*self.arguments, *extra], [*self.result_types, *more]
        )
        self.op.callee = symbol
        return append_results(self.op, more)

    def transposed(
        self,
        emit: Emitter,
        symbol: SymbolRefAttr,
        fixed: Sequence[SSAValue],
        linear_in: Sequence[SSAValue],
        seeds: Sequence[SSAValue],
        skipped: int = 0,
    ) -> Sequence[SSAValue]:
        """The transpose of a derivative that is linear in the tangents of `linear_in`."""
        wrt = [self.arguments[i] for i in self.witness.parameter_indices]
        of = [self.results[i] for i in self.witness.result_indices]
        if any(self.lin.rules.reference(value.type) for value in (*wrt, *of)):
            missing = "pullback" if self.lin.reverse else "differential"
            reason = f"'{self.name}' has no registered {missing}, and none is derived for memory"
            raise not_differentiable(self.op, reason)
        zeros = [self.lin.rules.zero(emit, value) for value in linear_in]
        operands = self.operands_for(symbol, [*fixed, *zeros], None)
        outputs = self.symbols.function(symbol.string_value(), self.witness).function_type.outputs
        request = VJPOp(
            symbol.string_value(),
            operands,
            range(len(operands) - len(zeros), len(operands)),
            range(skipped, len(outputs)),
            [*outputs, *(zero.type for zero in zeros)],
            seeds=seeds,
        )
        request.attributes[LINEAR] = UnitAttr()
        return emit.insert(request).results[len(outputs) :]

    def residuals(self) -> tuple[SymbolRefAttr, Sequence[SSAValue]] | None:
        """The pullback, and what it takes before the shadows and seeds."""
        witness, lin = self.witness, self.lin
        if witness.forward is not None and witness.pullback is not None:
            saved = self.redirect(witness.forward, (), None)
            for value in saved:
                if value.type == rt.ref:
                    lin.primal.insert(rt.KeepOp(lin.shadow_tape, value))
            return witness.pullback, saved
        if witness.vjp is not None:
            return witness.vjp, [self.saved(value) for value in self.arguments]
        if witness.transpose is not None:
            others = (v for i, v in enumerate(self.arguments) if i not in witness.parameter_indices)
            return witness.transpose, [self.saved(value) for value in others]
        return None

    def saved(self, value: SSAValue) -> SSAValue:
        """An argument as it is before the call, for as long as the tape lives."""
        if isinstance(value.type, MemRefType):
            return copy_buffer(self.before, value, self.lin.tape)
        if value.type == rt.ref:
            self.before.insert(rt.RetainOp(value))
            self.before.insert(rt.KeepOp(self.lin.shadow_tape, value))
        return value


class RegisteredCalls:
    def __init__(self, symbols: Symbols):
        self._symbols = symbols
        self._sites: dict[Operation, _RegisteredCall] = {}
        self._pullbacks: dict[Operation, tuple[SymbolRefAttr, Sequence[SSAValue]] | None] = {}

    def linearize(
        self, op: func.CallOp, callee: func.FuncOp, witness: WitnessOp, lin: Linearizer
    ) -> None:
        first_direction = op not in self._sites
        site = self._sites.setdefault(op, _RegisteredCall(self._symbols, op, callee, witness, lin))
        site.lin = lin
        if any(lin.rules.has_companion(value.type) for value in site.results):
            if lin.reverse or witness.jvp is None:
                reason = f"the registered derivative of '{site.name}' cannot return a buffer"
                raise not_differentiable(op, reason)
        if lin.reverse:
            return self._reverse(site)
        tangents = self._forward(site, first_direction)
        for value, tangent in zip(site.outputs, tangents):
            lin.set_tangent(value, tangent)

    def _forward(self, site: _RegisteredCall, first_direction: bool) -> Sequence[SSAValue]:
        witness, lin = site.witness, site.lin
        if isinstance(error := witness.attributes.get(NO_JVP), StringAttr):
            raise NotDifferentiableError(error.data)
        tangents, types = [site.tangent(v) for v in site.inputs], tangent_types(lin, site.outputs)
        if witness.jvp is not None and first_direction:
            return site.redirect(witness.jvp, tangents, types)
        writes = any(lin.rules.has_companion(value.type) for value in site.arguments)
        if not first_direction and (writes or rt.ref in site.result_types):
            reason = f"the registered derivative of '{site.name}' takes one direction at a time"
            raise not_differentiable(site.op, reason)
        if witness.jvp is not None:
            operands = [*site.arguments, *tangents]
            results = site.call(lin.primal, witness.jvp, operands, [*site.result_types, *types])
            return results[len(site.results) :]
        if witness.transpose is not None and len(tangents) == len(witness.parameter_indices):
            given = dict(zip(witness.parameter_indices, tangents))
            operands = [given.get(index, value) for index, value in enumerate(site.arguments)]
            results = lin.primal.insert(
                func.CallOp(site.callee, operands, site.result_types)
            ).results
            return [results[index] for index in witness.result_indices]
        if first_direction:
            self._pullbacks[site.op] = site.residuals()
        pullback = self._pullbacks[site.op]
        assert pullback is not None
        return site.transposed(lin.primal, *pullback, site.outputs, tangents)

    def _reverse(self, site: _RegisteredCall) -> None:
        inputs, outputs = site.by_value(site.inputs), site.outputs
        shadows = [site.tangent(value) for value in site.inputs if value not in inputs]
        pullback = site.residuals()
        saved = [site.saved(value) for value in site.arguments] if pullback is None else []

        def step(tr: Transposer) -> None:
            seeds = [tr.take_or_zero(value) for value in outputs]
            if pullback is None:
                assert site.witness.jvp is not None
                adjoints = site.transposed(
                    tr.emit, site.witness.jvp, saved, inputs, seeds, len(site.results)
                )
            else:
                symbol, residuals = pullback
                operands = [*residuals, *shadows, *seeds]
                adjoints = site.call(tr.emit, symbol, operands, tangent_types(tr, inputs))
                # The pullback may look up the shadows of the objects that went in and came out.
                for value in (*site.arguments, *site.results):
                    if value.type == rt.ref:
                        tr.rereads(Everything(value))
            for value, adjoint in zip(inputs, adjoints):
                tr.accumulate(value, adjoint)

        site.lin.in_reverse(step)
