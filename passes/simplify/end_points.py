"""
Checks on values that are affine in a loop's counter. Such a value lies between what it is in the
first and in the last iteration, so it is enough to check those two, before the loop.
"""

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from passes.simplify import integers
from passes.simplify.editing import integer
from passes.simplify.loop_entry import LoopEntry

_LONGEST_FORMULA = 24


class EndPoints:
    def __init__(self, entry: LoopEntry):
        self._entry = entry
        self._affine: dict[SSAValue, int] = {}
        """Each affine value, with the length of its formula."""
        self._convex: dict[SSAValue, int] = {}
        """Conditions that hold in every iteration between two in which they hold."""
        self._ends: tuple[dict[SSAValue, SSAValue], ...] = ()
        if type(entry.loop) is scf.ForOp:
            self._affine[entry.body.args[0]] = 0

    def _length(self, op: Operation, known: dict[SSAValue, int]) -> int | None:
        varying = [value for value in op.operands if not self._entry.is_invariant(value)]
        length = 1 + max((known.get(value, _LONGEST_FORMULA) for value in varying), default=0)
        return length if length < _LONGEST_FORMULA else None

    def is_affine(self, op: Operation) -> bool:
        """Whether an op's mathematical result is invariant or affine."""
        is_product = integers.exact_kind(op) is arith.MuliOp
        if is_product and not any(map(self._entry.is_invariant, op.operands)):
            return False
        return self._length(op, self._affine) is not None

    def is_convex(self, condition: SSAValue) -> bool:
        return condition in self._convex or self._entry.is_invariant(condition)

    def note(self, op: Operation) -> None:
        """Classifies a pure op that stays in the loop."""
        kind = type(op)
        if integers.exact_kind(op) is not None or _is_lossless_cast(op):
            if self.is_affine(op):
                self._affine[op.results[0]] = self._length(op, self._affine) or 0
        elif kind is arith.CmpiOp and self._is_interval(op):
            if (length := self._length(op, self._affine)) is not None:
                self._convex[op.results[0]] = length
        elif kind is arith.AndIOp and (length := self._length(op, self._convex)) is not None:
            self._convex[op.results[0]] = length

    def _is_interval(self, comparison: Operation) -> bool:
        name, (value, limit) = integers.predicate(comparison), comparison.operands
        if name in ("ugt", "uge"):
            name, limit = integers.SWAPPED[name], value
        if name in ("ult", "ule"):
            return self._entry.is_invariant(limit) and _is_extent(limit)
        return name != "ne"

    def copies(self, op: Operation) -> list[Operation]:
        """New ops that do what this one does in the first and in the last iteration."""
        if all(map(self._entry.is_invariant, op.operands)):
            return [op.clone_without_regions()]
        self._ends = self._ends or self._counter_ends()
        return [self._copy(op, values) for values in self._ends]

    def _copy(self, op: Operation, values: dict[SSAValue, SSAValue]) -> Operation:
        for operand in op.operands:
            if operand not in values and not self._entry.is_invariant(operand):
                assert isinstance(source := operand.owner, Operation)
                self._entry.emitter().insert(self._copy(source, values))
        return op.clone_without_regions(values)

    def _counter_ends(self) -> tuple[dict[SSAValue, SSAValue], ...]:
        emit, counter = self._entry.emitter(), self._entry.body.args[0]
        start, stop, step = self._entry.loop.operands[:3]
        last = emit.value(integers.exact(arith.SubiOp, stop, emit.constant(1, stop.type)))
        if integer(step) != 1:
            stride = emit(step).apply(arith.MaxSIOp, 1) if integer(step) is None else step
            last = (emit(last) - (emit(last) - start).apply(arith.RemUIOp, stride)).value
        return {counter: start}, {counter: last}


def _is_lossless_cast(op: Operation) -> bool:
    if type(op) not in (arith.IndexCastOp, arith.ExtSIOp):
        return False
    source, target = op.operands[0].type, op.results[0].type
    return integers.is_scalar_integer(source) and integers.width(source) <= integers.width(target)


def _is_extent(value: SSAValue) -> bool:
    return integers.is_scalar_integer(value.type) and integers.bounds(value)[0] >= 0
