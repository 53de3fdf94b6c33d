"""A proof that a SIL function is linear in some of its parameters."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from ad_dialect.functions import LinearFunctionExtractOp
from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops import aggregates, calls, control, lifetimes, literals, memory
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.derivatives import differentiable_signature
from silad.passes.sil.differentiation.context.addresses import root_of, written_by
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.origins import origin_of, producing_call
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.linear.linearization import ActiveCall, Linearization
from silad.passes.sil.differentiation.linear.linearized_copy import linearized_copy
from silad.passes.sil.editing.cursor import erase

_SUMS = frozenset({"+", "-", "+=", "-=", "negate"})
_FACTORS = {"*": {0, 1}, "*=": {0, 1}, "/": {0}, "/=": {0}}
"""The operands in which a product is linear while the other is constant."""
_COMBINING = (aggregates.StructOp, aggregates.TupleOp, memory.Storing, memory.Copying)


def _is_zero(value: SSAValue) -> bool:
    while isinstance(op := value.owner, lifetimes.Identity):
        value = op.operand
    symbol = try_demangle(called_symbol(op) or "")
    if not isinstance(op, calls.ApplyOp) or symbol is None:
        return False
    literal = op.arguments[0].owner if op.arguments and symbol.module == "Swift" else None
    if isinstance(literal, literals.IntegerLiteralOp):
        return literal.value.data == 0
    if isinstance(literal, literals.FloatLiteralOp):
        return literal.value == 0
    return symbol.base_name == "zero" and symbol.is_static


class Linearity:
    def __init__(self, state: TransformState, demand: Demand):
        self.state, self.demand = state, demand
        self._pending: list[tuple[FuncOp, Config]] = []
        self._seen: set[tuple[FuncOp, Config]] = set()

    def require(self, function: SSAValue, config: Config, where: Operation) -> None:
        """Refuses a product of varied values, a constant term, and any other use of one."""
        self._enqueue(function, config, where)
        while self._pending:
            self._check(*self._pending.pop())

    def _enqueue(self, value: SSAValue, config: Config, where: Operation) -> None:
        followed: set[FuncOp] = set()
        while True:
            value = origin_of(self.state, value).value
            found = producing_call(self.state, value)
            if found is None:
                break
            _, callee = found
            if callee in followed:
                break
            followed.add(callee)
            exits = [op for op in callee.body.walk() if isinstance(op, control.ReturnOp)]
            value = exits[0].operand if len(exits) == 1 else value
            if isinstance(value.owner, aggregates.TupleOp):
                value = value.owner.elements[-1]
            elif not isinstance(value.type, FunctionType):
                break
        op = value.owner
        if isinstance(op, LinearFunctionExtractOp) or (
            isinstance(value.type, FunctionType) and value.type.bundle_kind() == "linear"
        ):
            return
        name = op.callee.string_value() if isinstance(op, literals.FunctionRefOp) else ""
        function = self.state.functions.get(name)
        if function is None or function.is_declaration:
            raise self.demand.error(where, "this function is not known to be linear")
        if (function, config) not in self._seen:
            self._seen.add((function, config))
            self._pending.append((function, config))

    def _check(self, function: FuncOp, config: Config) -> None:
        state = self.state
        type = function.function_type.constrained(
            differentiable_signature(state.types, function.function_type, *config)
        )
        copy = FuncOp(sym_name="", function_type=type, linkage="private", flags=["ossa"])
        state.module.body.block.add_op(copy)
        try:
            lin = linearized_copy(state, function, copy, type, config, self.demand)
            if lin.errors:
                raise lin.errors[0]
            active = {call.op: call for call in lin.calls}
            for op in (op for block in lin.blocks for op in block.ops):
                if not self._is_linear(
                    op, active.get(op) if isinstance(op, calls.CallInstruction) else None, lin
                ):
                    raise self.demand.error(op, "the function is not linear, because of this")
        finally:
            erase(copy)

    def _is_linear(self, op: Operation, call: ActiveCall | None, lin: Linearization) -> bool:
        def is_term(value: SSAValue) -> bool:
            has_tangent = lin.tangent_type(type_of(value)) is not None
            return not has_tangent or lin.activity.is_varied(value) or _is_zero(value)

        def is_output(values: Sequence[SSAValue]) -> bool:
            return any(lin.is_active(value) or root_of(value) in lin.outputs for value in values)

        if call:
            return self._is_linear_call(call, lin, [is_term(value) for value in call.op.arguments])
        if isinstance(op, calls.ApplyOp | calls.TryApplyOp):
            # It could decide a branch, or put a constant among the terms.
            is_zero = isinstance(op, calls.ApplyOp) and _is_zero(op.result)
            inputs = [value for value in op.operands if value not in written_by(op)]
            return not any(map(lin.activity.is_varied, inputs)) and (
                is_zero or not is_output(written_by(op))
            )
        if isinstance(op, control.ReturnOp):
            return (
                op.operand not in lin.outputs
                or isinstance(op.operand.owner, aggregates.TupleOp)
                or is_term(op.operand)
            )
        if isinstance(op, control.BrOp):
            return all(is_term(v) for v, a in zip(op.arguments, op.target.args) if lin.is_active(a))
        if isinstance(op, _COMBINING):
            outputs = (*op.results, *written_by(op))
            return not is_output(outputs) or all(
                is_term(v) for v in op.operands if v not in outputs
            )
        return True

    def _is_linear_call(self, call: ActiveCall, lin: Linearization, terms: list[bool]) -> bool:
        op, varied = call.op, set(call.config.parameters)
        terms = terms[len(terms) - len(op.callee_type.parameters) :]
        symbol = try_demangle(called_symbol(op) or "")
        if symbol is None or symbol.module not in ("Swift", "_Differentiation"):
            self._enqueue(op.callee, call.config, op)
            return True
        if symbol.base_name in _FACTORS:
            return len(varied) == 1 and varied <= _FACTORS[symbol.base_name]
        converts = symbol.name in ("Double.init(_:)", "Float.init(_:)")
        return (converts or symbol.base_name in _SUMS) and all(terms)
