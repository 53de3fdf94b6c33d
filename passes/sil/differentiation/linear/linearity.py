"""
A proof that a SIL function is linear in some of its parameters, and that its pullback at zero is
the one that it has anywhere.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from sil_dialect.mangling.symbol import Symbol, readable_name
from sil_dialect.ops import aggregates, calls, control, literals, memory
from sil_dialect.ops.instruction import mnemonic
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.derivatives import differentiable_signature
from silad.passes.sil.differentiation.context.addresses import root_of, written_by
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.linear_parts import linear_part
from silad.passes.sil.differentiation.context.origins import origin_of, producing_call
from silad.passes.sil.differentiation.context.state import Demand, TransformState
from silad.passes.sil.differentiation.linear.linear_operations import (
    FACTORS,
    SIZES,
    has_one_shape,
    library_symbol,
    takes_terms,
)
from silad.passes.sil.differentiation.linear.linearization import Linearization
from silad.passes.sil.differentiation.linear.linearized_copy import linearized_copy
from silad.passes.sil.differentiation.linear.memory_rules import MEMORY_RULES
from silad.passes.sil.differentiation.linear.value_rules import VALUE_RULES
from silad.passes.sil.differentiation.linear.zeros import Zeros
from silad.passes.sil.editing.builder import function_type
from silad.passes.sil.editing.cursor import erase

_MOVING = VALUE_RULES | MEMORY_RULES
_COMBINING = (
    aggregates.StructOp,
    aggregates.TupleOp,
    memory.Storing,
    memory.Copying,
    memory.StoreBorrowOp,
    memory.TupleAddrConstructorOp,
)

_CONSTANT = "this adds a constant that is not known to be zero"
_LOOKS = "this call is given a value that varies, and passes no derivative on"
_SHAPE = "this depends on a size, a case or a property that the argument's zero need not share"


class _Claim(NamedTuple):
    """That a function is linear."""

    function: FuncOp
    config: Config
    zeros: tuple[int, ...]
    """The other parameters that are given zero."""


class Linearity:
    def __init__(self, state: TransformState, demand: Demand):
        self.state = state
        self.demand = demand
        """Why the function that is being read must be linear."""
        self.relied_on: dict[str, FuncOp] = {}
        """The functions whose bodies the proof has read."""
        self.is_shape_known = True
        """Whether all sizes and cases are the same at zero as for any other argument."""
        self._pending: list[tuple[_Claim, Demand]] = []
        self._seen: set[_Claim] = set()

    def require(self, function: SSAValue, config: Config, where: Operation) -> None:
        """Refuses a product of varied values, a constant term, and any other use of one."""
        types = self.state.types
        slots = types.instantiate(function_type(function)).parameters
        self.is_shape_known = all(has_one_shape(types, slots[i].type) for i in config.parameters)
        self.claim(function, config, (), where, self.demand)
        while self._pending:
            claim, self.demand = self._pending.pop()
            self._check(claim)

    def _source_of(self, closure: SSAValue) -> SSAValue:
        """Its origin, also within the functions that return it."""
        followed: set[FuncOp] = set()
        while True:
            # A thunk may return the tuple of its callee whole.
            is_closure = isinstance(closure.type, FunctionType)
            closure = origin_of(self.state, closure).value if is_closure else closure
            found = producing_call(self.state, closure)
            if found is None or linear_part(self.state, closure):
                return closure
            if (callee := found[1]) in followed:
                return closure
            followed.add(callee)
            self.relied_on[callee.sym_name.data] = callee
            exits = [op for op in callee.body.walk() if isinstance(op, control.ReturnOp)]
            if len(exits) != 1:
                return closure
            closure = exits[0].operand
            if isinstance(closure.owner, aggregates.TupleOp):
                closure = closure.owner.elements[-1]

    def claim(
        self,
        callee: SSAValue,
        config: Config,
        zeros: tuple[int, ...],
        where: Operation,
        demand: Demand,
    ) -> None:
        source = self._source_of(callee)
        if part := linear_part(self.state, source):
            if not {*config.parameters} <= {*part.parameters}:
                raise self.error(where, "this varies a parameter that is '@noDerivative'")
            if not {*part.parameters} <= {*config.parameters, *zeros}:
                raise self.error(where, _CONSTANT)
            return
        if not isinstance(reference := source.owner, literals.FunctionRefOp):
            raise self.error(where, "this function value is not '@differentiable(_linear)'")
        name = reference.callee.string_value()
        function = self.state.functions.get(name)
        if function is None or function.is_declaration:
            raise self.error(where, f"'{readable_name(name)}' has no body")
        self.relied_on[name] = function
        if (claim := _Claim(function, config, zeros)) not in self._seen:
            self._seen.add(claim)
            self._pending.append((claim, demand))

    def error(self, where: Operation, reason: str) -> Exception:
        return self.demand.error(where, f"the function is not known to be linear: {reason}")

    def _check(self, claim: _Claim) -> None:
        state, (function, config, _) = self.state, claim
        type = function.function_type.constrained(
            differentiable_signature(state.types, function.function_type, *config)
        )
        copy = FuncOp(
            sym_name="", function_type=type, linkage="private", flags=function.ownership_flags
        )
        copy.location = function.location
        state.module.body.block.add_op(copy)
        try:
            lin = linearized_copy(state, function, copy, type, config, self.demand)
            if lin.errors:
                raise lin.errors[0]
            _BodyCheck(self, lin, claim).run()
        finally:
            erase(copy)


def _is_writable(slot: Slot) -> bool:
    return slot.is_inout or (slot.is_indirect and slot.is_consumed)


class _BodyCheck:
    """Each method gives the reason why an op is not linear, or None."""

    def __init__(self, proof: Linearity, lin: Linearization, claim: _Claim):
        self.proof, self.lin, self.is_varied = proof, lin, lin.activity.is_varied
        parameters = lin.function.inputs
        self.constants = [
            value for index, value in enumerate(parameters) if index not in claim.config.parameters
        ]
        # What is given as zero need not stay so if it can be written.
        slots = lin.type.parameters
        fixed = (parameters[index] for index in claim.zeros if not _is_writable(slots[index]))
        self.zeros = Zeros(proof.state, fixed)
        self.active = {call.op: call.config for call in lin.calls}

    def run(self) -> None:
        if any(map(self.is_varied, self.constants)):
            reason = "it changes a variable that is not among its linear parameters"
            raise self.proof.error(self.lin.function, reason)
        for block in self.lin.blocks:
            for op in block.ops:
                if reason := self._op(op):
                    raise self.proof.error(op, reason)

    def _terms(self, values: Sequence[SSAValue]) -> str | None:
        def is_term(value: SSAValue) -> bool:
            has_tangent = self.lin.tangent_type(type_of(value)) is not None
            return not has_tangent or self.is_varied(value) or value in self.zeros

        return None if all(map(is_term, values)) else _CONSTANT

    def _is_output(self, values: Sequence[SSAValue]) -> bool:
        lin = self.lin
        return any(lin.is_active(value) or root_of(value) in lin.outputs for value in values)

    def _op(self, op: Operation) -> str | None:
        if isinstance(op, calls.ApplyOp | calls.TryApplyOp):
            return self._call(op)
        if isinstance(op, control.ReturnOp):
            # The elements of a tuple are checked where it is made.
            if isinstance(op.operand.owner, aggregates.TupleOp) or not self._is_output(op.operands):
                return None
            return self._terms(op.operands)
        if isinstance(op, control.BrOp):
            pairs = zip(op.arguments, op.target.args)
            return self._terms([value for value, argument in pairs if self.lin.is_active(argument)])
        if isinstance(op, _COMBINING):
            outputs = (*op.results, *written_by(op))
            inputs = [value for value in op.operands if value not in outputs]
            return self._terms(inputs) if self._is_output(outputs) else None
        return self._reading(op) if any(map(self.is_varied, op.operands)) else None

    def _reading(self, op: Operation) -> str | None:
        if not (op.results or op.successors):
            return None
        if type(op) not in _MOVING:
            return f"'{mnemonic(op)}' is given a value that varies"
        sees_shape = bool(op.successors) or not all(map(self.is_varied, op.results))
        return _SHAPE if sees_shape and not self.proof.is_shape_known else None

    def _call(self, op: calls.ApplyOp | calls.TryApplyOp) -> str | None:
        arguments, symbol = op.inputs, library_symbol(op)
        if not any(map(self.is_varied, (op.callee, *arguments))):
            is_term = self._is_output(written_by(op))
            return _CONSTANT if is_term and not self.zeros.are_given_by(op) else None
        if symbol is not None:
            return self._library_call(op, symbol)
        if (config := self.active.get(op)) is None:
            return _LOOKS
        others = (index for index in range(len(arguments)) if index not in config.parameters)
        zeros = tuple(index for index in others if arguments[index] in self.zeros)
        demand = Demand(op.location, "when transposing this call", self.proof.demand)
        self.proof.claim(op.callee, config, zeros, op, demand)
        return None

    def _library_call(self, op: calls.ApplyOp | calls.TryApplyOp, symbol: Symbol) -> str | None:
        arguments = op.inputs
        varied = {index for index, value in enumerate(arguments) if self.is_varied(value)}
        types = (type_of(arguments[index]).object_type for index in varied)
        if not (self.proof.is_shape_known or all(has_one_shape(self.lin.types, t) for t in types)):
            return _SHAPE
        if symbol.name in SIZES:
            return None
        if not any(map(self.is_varied, (*op.results, *written_by(op)))):
            return _LOOKS
        if symbol.base_name in FACTORS:
            if not varied <= FACTORS[symbol.base_name]:
                return "this divides by a value that varies"
            return None if len(varied) == 1 else "both factors of this product vary"
        # The library's `+=` calls the type's own `+`, which only for a tangent must be a sum.
        is_foreign_sum = symbol.context == ("AdditiveArithmetic",) and any(
            self.lin.tangent_type(type) is not type for type in op.generic_arguments
        )
        if is_foreign_sum or not takes_terms(op, symbol):
            return f"'{symbol.name}' is given a value that varies"
        return self._terms(arguments) if op in self.active else None
