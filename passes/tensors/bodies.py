"""Emits the ops of formulas."""

from collections.abc import Callable, Sequence

from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from silad.passes.tensors.formulas import Applied, Formula, Outer, Position, parts_of
from silad.passes.tensors.subscripts import Subscript


class BodyWriter:
    """Emits each formula once. `known` has to hold the elements and running values in it."""

    def __init__(self, emit: Emitter, outer: Callable[[SSAValue], SSAValue] = lambda value: value):
        self._emit, self._outer = emit, outer
        self.counters: dict[int, SSAValue] = {}
        """Of the loops. Any other is a `linalg.index`."""
        self.known: dict[Formula, SSAValue] = {}

    def values(self, formulas: Sequence[Formula]) -> list[SSAValue]:
        for part in parts_of(formulas):
            if part not in self.known:
                self.known[part] = self._value(part)
        return [self.known[formula] for formula in formulas]

    def forget_running(self) -> None:
        """For the outputs of another nest, which have the same numbers."""
        self.known = {part: value for part, value in self.known.items() if not part.running}

    def _value(self, formula: Formula) -> SSAValue:
        if isinstance(formula, Outer):
            return self._outer(formula.value)
        if isinstance(formula, Position):
            return self.position(formula.subscript)
        assert isinstance(formula, Applied)
        model = formula.model
        op = model.create(
            operands=[self.known[operand] for operand in formula.operands],
            result_types=[formula.type],
            properties=dict(model.properties),
            attributes=dict(model.attributes),
        )
        op.location = model.location
        return self._emit.value(op)

    def position(self, subscript: Subscript) -> SSAValue:
        emit = self._emit
        total = (
            emit(emit.index(subscript.offset)) if subscript.offset or not subscript.terms else None
        )
        for loop, slope in subscript.terms:
            if loop not in self.counters:
                self.counters[loop] = emit.value(linalg.IndexOp(loop))
            term = emit(self.counters[loop])
            if slope != 1:
                term *= slope
            total = term if total is None else total + term
        assert total is not None
        return total.value
