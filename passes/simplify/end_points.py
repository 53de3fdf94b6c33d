"""
Checks on values that are affine in a loop's counter. Such a value lies between what it is in the
first and in the last iteration, so it is enough to check those two, before the loop.

An index whose arithmetic wraps at 64 bits is affine too, modulo 2^64. If it is in range at both
ends, and the way from one to the other does not overflow, it is in range all the way.
"""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis import integers
from silad.passes.analysis.constants import integer
from silad.passes.simplify.loop_entry import LoopEntry

_LONGEST_FORMULA = 24
_ARITHMETIC = (arith.AddiOp, arith.SubiOp, arith.MuliOp)

_Slope = int | SSAValue


class EndPoints:
    def __init__(self, entry: LoopEntry):
        self._entry = entry
        self._affine: dict[SSAValue, int] = {}
        """Each affine value, with the length of its formula."""
        self._modular: dict[SSAValue, int] = {}
        """The same, and the values that are affine modulo 2^64."""
        self._convex: dict[SSAValue, int] = {}
        """Conditions that hold in every iteration between two in which they hold."""
        self._wrapping: dict[SSAValue, SSAValue] = {}
        """Conditions that are convex if this index does not overflow on its way."""
        self._ends: tuple[dict[SSAValue, SSAValue], ...] = ()
        if type(entry.loop) is scf.ForOp:
            self._affine[entry.body.args[0]] = self._modular[entry.body.args[0]] = 0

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

    def can_check(self, check: Operation) -> bool:
        """Whether the end points decide an `rt.check` or a `cf.assert`."""
        condition = check.operands[0]
        if condition in self._wrapping:
            # Code that only asserts may go back to upstream MLIR, which has no `rt.checked`.
            return type(check) is rt.CheckOp
        return condition in self._convex or self._entry.is_invariant(condition)

    def note(self, op: Operation) -> None:
        """Classifies a pure op that stays in the loop."""
        kind = type(op)
        if (integers.exact_kind(op) is not None or _is_lossless_cast(op)) and self.is_affine(op):
            length = self._length(op, self._affine) or 0
            self._affine[op.results[0]] = self._modular[op.results[0]] = length
        elif kind in _ARITHMETIC or kind is arith.IndexCastOp:
            self._note_modular(op)
        elif kind is arith.CmpiOp and self._is_interval(op):
            if (length := self._length(op, self._affine)) is not None:
                self._convex[op.results[0]] = length
            elif integers.predicate(op) in ("ult", "ule") and op.operands[0] in self._modular:
                self._wrapping[op.results[0]] = op.operands[0]
        elif kind is arith.AndIOp and (length := self._length(op, self._convex)) is not None:
            self._convex[op.results[0]] = length

    def _note_modular(self, op: Operation) -> None:
        types = (*op.operand_types, *op.result_types)
        if not self._modular or not all(
            integers.is_scalar_integer(t) and integers.width(t) == 64 for t in types
        ):
            return
        if type(op) is arith.MuliOp and not any(map(self._entry.is_invariant, op.operands)):
            return
        if (length := self._length(op, self._modular)) is not None:
            self._modular[op.results[0]] = length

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
        copies = [self._copy(op, values) for values in self._ends]
        if (index := self._wrapping.get(op.operands[0])) is not None:
            copies += self._overflow_checks(index, op)
        return copies

    def _overflow_checks(self, index: SSAValue, check: Operation) -> list[Operation]:
        """They trap if the index goes 2^63 or further between the two ends."""
        emit, counter = self._entry.emitter(), self._entry.body.args[0]
        slope = self._slope(emit, index, {counter: 1})
        least, greatest = integers.bounds(counter)
        if isinstance(slope, int) and abs(slope) * (greatest - least) < 2**63:
            return []
        first, last = (_widened(emit, values[counter]) for values in self._ends)
        checks: list[Operation] = []
        distance = last
        if integer(self._ends[0][counter]) != 0:
            checks.append(difference := rt.CheckedOp(rt.Checked.SSUB, last, first))
            distance = difference.result
        if slope not in (1, -1):
            factor = emit.i64(slope) if isinstance(slope, int) else slope
            checks.append(rt.CheckedOp(rt.Checked.SMUL, distance, factor))
        for op in checks:
            op.location = check.location
        return checks

    def _slope(self, emit: Emitter, value: SSAValue, known: dict[SSAValue, _Slope]) -> _Slope:
        """What one more on the counter adds to an affine value, modulo 2^64."""
        if value in known:
            return known[value]
        if self._entry.is_invariant(value):
            return 0
        op = value.owner
        assert isinstance(op, Operation)
        slopes = [self._slope(emit, operand, known) for operand in op.operands]
        if type(op) is arith.MuliOp:
            position = int(self._entry.is_invariant(op.rhs))
            factor = op.operands[position]
            slopes[position] = integer(factor) or _widened(emit, factor)
        known[value] = slopes[0] if len(slopes) == 1 else _combined(emit, type(op), *slopes)
        return known[value]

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


def _widened(emit: Emitter, value: SSAValue) -> SSAValue:
    if integers.width(value.type) < 64:
        return emit.value(arith.ExtSIOp(value, i64))
    return emit.index_cast(value, i64)


def _combined(emit: Emitter, kind: type[Operation], lhs: _Slope, rhs: _Slope) -> _Slope:
    if isinstance(lhs, int) and isinstance(rhs, int):
        return integers.signed(integers.combine(kind, (lhs, lhs), (rhs, rhs))[0], i64)
    operands = [emit.i64(slope) if isinstance(slope, int) else slope for slope in (lhs, rhs)]
    return emit(operands[0]).apply(kind, operands[1]).value


def _is_lossless_cast(op: Operation) -> bool:
    if type(op) not in (arith.IndexCastOp, arith.ExtSIOp):
        return False
    source, target = op.operands[0].type, op.results[0].type
    return integers.is_scalar_integer(source) and integers.width(source) <= integers.width(target)


def _is_extent(value: SSAValue) -> bool:
    return integers.is_scalar_integer(value.type) and integers.bounds(value)[0] >= 0
