"""An active SIL call becomes a call of the callee's derivative, whose linear map is a step."""

from xdsl.ir import Block, SSAValue

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops.calls import ApplyOp, BeginApplyOp, CallInstruction, PartialApplyOp, TryApplyOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types.values import type_of
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.sil.differentiation.context.addresses import written_by
from silad.passes.sil.differentiation.context.config import Config, Port
from silad.passes.sil.differentiation.context.objects import is_initializer
from silad.passes.sil.differentiation.linear.linearization import (
    ActiveCall,
    Linearization,
    RuleTable,
    SILRule,
)
from silad.passes.sil.differentiation.linear.steps import Apply, Move, TangentPlace

CALL_RULES = RuleTable()


_Call = ApplyOp | TryApplyOp


def _returned(op: _Call) -> SSAValue:
    return op.result if isinstance(op, ApplyOp) else op.normal.args[0]


def _updated(op: _Call) -> list[SSAValue]:
    """The `inout` arguments of a function that is not the accessor of a property."""
    symbol = try_demangle(called_symbol(op) or "")
    slots = zip(op.inputs, op.callee_type.parameters)
    is_function = symbol is not None and symbol.kind is SymbolKind.FUNCTION
    return [value for value, slot in slots if slot.is_inout and is_function]


def _rounds_in_place(op: _Call) -> bool:
    """Whether it is what an inlined `rounded` calls for a rule that it does not know."""
    symbol = try_demangle(called_symbol(op) or "")
    return symbol is not None and (symbol.module, symbol.base_name) == ("Swift", "_roundSlowPath")


@CALL_RULES.register(ApplyOp, TryApplyOp)
class _Apply(SILRule[_Call]):
    def _stops_derivatives(self, op: _Call) -> bool:
        name = called_symbol(op) or ""
        symbol, callee = try_demangle(name), self.state.functions.get(name)
        if symbol and (symbol.module, symbol.base_name) == (
            "_Differentiation",
            "withoutDerivative",
        ):
            return True
        return callee is not None and "autodiff.nonvarying" in callee.semantics

    def describe(self, op: _Call, facts: Facts) -> None:
        for address in (written := written_by(op)):
            facts.writes(address)
        if not self._stops_derivatives(op):
            arriving = [argument for block in op.successors for argument in block.args]
            outputs = self.carrying(*op.results, *arriving, *written)
            facts.flows_between(self.carrying(op.callee, *op.inputs), outputs)

    def _results(self, op: _Call, lin: Linearization) -> dict[Port, TangentPlace]:
        type, places = op.callee_type, dict[Port, TangentPlace]()
        indirect, direct = iter(op.arguments), iter(range(len(type.results)))
        for index, slot in enumerate(type.results):
            if slot.is_indirect:
                place = lin.place(next(indirect))
            else:
                place = lin.result_place(_returned(op), len(type.direct_results), next(direct))
            if place:
                places[Port(True, index)] = place
        return places

    def derive(self, op: _Call, lin: Linearization) -> None:
        block: Block | None = op.parent if isinstance(op, ApplyOp) else op.normal
        assert block is not None
        if isinstance(op, TryApplyOp):
            self._check_error_path(op, lin)
        if block not in lin.on_path:
            return
        if lin.is_active(op.callee):
            lin.refuse(
                "the closure that is called here has captured a value that is differentiated"
            )
        if _rounds_in_place(op):
            lin.add(Move(lin.new_place(op.arguments[-1]), None))
            return
        initializes = is_initializer(called_symbol(op))
        if initializes and self._leaves_tangent_alone(op, lin):
            return
        results = self._results(op, lin)
        # As in Swift, a call that changes something active is differentiated after all.
        is_stopped = self._stops_derivatives(op) and not any(map(lin.is_active, _updated(op)))
        parameters = {
            Port(False, index): lin.new_place(value)
            for index, value in enumerate(op.inputs)
            if lin.is_active(value) and not is_stopped
        }
        if initializes:
            # An object has no tangent before it is initialized.
            parameters.pop(Port(False, len(op.callee_type.parameters) - 1), None)
        slots = op.callee_type.parameters
        inouts = [Port(False, index) for index, slot in enumerate(slots) if slot.is_inout]
        indices = [port.position for port in results]
        first = len(op.callee_type.results)
        indices += [first + index for index, port in enumerate(inouts) if port in parameters]
        if not parameters or not indices:
            for place in results.values():
                lin.add(Move(place, None), block)
            return
        config = Config(tuple(port.position for port in parameters), tuple(indices))
        lin.add(step := Apply(parameters | results), block)
        lin.calls.append(ActiveCall(op, config, step, block))

    def _leaves_tangent_alone(self, op: _Call, lin: Linearization) -> bool:
        """The initializer of a superclass that is not Differentiable, if it runs no override."""
        if _returned(op) not in lin.objects.origins or lin.tangent_type(type_of(_returned(op))):
            return False
        traced = self.state.effects.objects.parameter(
            self.state.functions[called_symbol(op) or ""], -1
        )
        return traced is not None and not any(isinstance(w, CallInstruction) for w in traced.writes)

    def _check_error_path(self, op: TryApplyOp, lin: Linearization) -> None:
        """A callee that throws gives no linear map."""
        if op.error in lin.on_path:
            slots = zip(op.arguments, op.callee_type.argument_slots)
            changed = [
                v for v, slot in slots if slot.is_inout or slot.convention == "error_indirect"
            ]
            for value in filter(lin.is_active, (*op.error.args, *changed)):
                lin.refuse(
                    f"a '{type_of(value).object_type.spelling}' that a call leaves behind "
                    "when it throws has no derivative"
                )


@CALL_RULES.register(BeginApplyOp)
class _Coroutine(SILRule[BeginApplyOp]):
    """One that was not inlined. What is written where it yields, is written to its `inout`s."""

    def describe(self, op: BeginApplyOp, facts: Facts) -> None:
        super().describe(op, facts)
        yielded = [v for v, slot in zip(op.yielded, op.callee_type.yields) if slot.is_inout]
        facts.flows_between(self.carrying(*yielded), self.carrying(*written_by(op)))

    def derive(self, op: BeginApplyOp, lin: Linearization) -> None:
        lin.refuse("this access in place has no derivative")


@CALL_RULES.register(PartialApplyOp)
class _Closure(SILRule[PartialApplyOp]):
    def describe(self, op: PartialApplyOp, facts: Facts) -> None:
        for captured in op.operands:
            self.connect(facts, captured, op.result)

    def derive(self, op: PartialApplyOp, lin: Linearization) -> None:
        lin.refuse("this closure captures a value that is differentiated")
