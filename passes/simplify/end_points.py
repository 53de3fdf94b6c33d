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
from silad.passes.analysis.loops import emit_last_counter
from silad.passes.analysis.order import comes_before
from silad.passes.analysis.polynomial import Polynomial, Polynomials, is_wide
from silad.passes.simplify.loop_entry import LoopEntry

_LONGEST_FORMULA = 24


class EndPoints:
    """
    A formula is a chain of pure ops from the counter and invariant values, which can be copied to
    before the loop. Each table here gives the length of a value's formula.
    """

    def __init__(self, entry: LoopEntry):
        self._entry = entry
        self._polynomials = Polynomials(is_symbol=entry.is_invariant)
        self._integers: dict[SSAValue, int] = {}
        """Sums, differences, products and casts."""
        self._affine: dict[SSAValue, int] = {}
        """Those of them that are affine, and in which nothing wraps."""
        self._convex: dict[SSAValue, int] = {}
        """Conditions that hold in every iteration between two in which they hold."""
        self._wrapping: dict[SSAValue, Polynomial] = {}
        """Conditions that are convex if an index of this slope does not overflow on its way."""
        self._ends: tuple[dict[SSAValue, SSAValue], ...] = ()
        """The copies of values for the first and for the last iteration."""
        if type(entry.loop) is scf.ForOp:
            self._integers[self._counter] = self._affine[self._counter] = 0

    @property
    def _counter(self) -> SSAValue:
        return self._entry.body.args[0]

    def _length(self, op: Operation, known: dict[SSAValue, int]) -> int | None:
        """Of the formula for an op, if it is short and its varying operands are all `known`."""
        varying = [value for value in op.operands if not self._entry.is_invariant(value)]
        length = 1 + max((known.get(value, _LONGEST_FORMULA) for value in varying), default=0)
        return length if length < _LONGEST_FORMULA else None

    def is_affine(self, op: Operation) -> bool:
        """Whether an op's mathematical result is invariant or affine."""
        is_product = (integers.exact_kind(op) or type(op)) is arith.MuliOp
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
        if kind in integers.ARITHMETIC or integers.is_lossless_cast(op):
            self._note_integer(op)
        elif kind is arith.CmpiOp and self._is_interval(op):
            self._note_comparison(op)
        elif kind is arith.AndIOp and (length := self._length(op, self._convex)) is not None:
            self._convex[op.results[0]] = length

    def _note_integer(self, op: Operation) -> None:
        if (length := self._length(op, self._integers)) is None:
            return
        self._integers[op.results[0]] = length
        if self.is_affine(op) and integers.never_wraps(op):
            self._affine[op.results[0]] = length

    def _note_comparison(self, op: Operation) -> None:
        condition, index = op.results[0], op.operands[0]
        if (length := self._length(op, self._affine)) is not None:
            self._convex[condition] = length
            return
        is_bounds_test = integers.predicate(op) in ("ult", "ule") and is_wide(index)
        if is_bounds_test and index in self._integers:
            slope = self._polynomials.slope(index, self._counter, self._entry.is_invariant)
            if slope is not None:
                self._wrapping[condition] = slope

    def _is_interval(self, comparison: Operation) -> bool:
        """Whether the numbers for which a comparison holds lie side by side, read as signed."""
        name = integers.predicate(comparison)
        value, limit = comparison.operands
        if name in ("ugt", "uge"):
            name, limit = integers.SWAPPED[name], value
        if name in ("ult", "ule"):
            return self._entry.is_invariant(limit) and _is_extent(limit, self._entry.loop)
        return name != "ne"

    def copies(self, op: Operation) -> list[Operation]:
        """New ops that do what this one does in the first and in the last iteration."""
        if all(map(self._entry.is_invariant, op.operands)):
            return [op.clone_without_regions()]
        self._ends = self._ends or self._counter_ends()
        copies = [self._copy(op, values) for values in self._ends]
        if (slope := self._wrapping.get(op.operands[0])) is not None:
            copies += self._overflow_checks(slope, op)
        return copies

    def _overflow_checks(self, slope: Polynomial, check: Operation) -> list[Operation]:
        """They trap if an index of this slope goes 2^63 or further between the two ends."""
        least, greatest = integers.bounds(self._counter)
        if slope.constant is not None and abs(slope.constant) * (greatest - least) < 2**63:
            return []
        emit = self._entry.emitter()
        first, last = (values[self._counter] for values in self._ends)
        checks: list[Operation] = []
        distance = _widened(emit, last)
        if integer(first) != 0:
            difference = rt.CheckedOp(rt.Checked.SSUB, distance, _widened(emit, first))
            checks.append(difference)
            distance = difference.result
        if slope.constant not in (1, -1):
            factor = _widened(emit, self._polynomials.emit(emit, slope))
            checks.append(rt.CheckedOp(rt.Checked.SMUL, distance, factor))
        for op in checks:
            op.location = check.location
        return checks

    def _copy(self, op: Operation, values: dict[SSAValue, SSAValue]) -> Operation:
        for operand in op.operands:
            if operand not in values and not self._entry.is_invariant(operand):
                source = operand.owner
                assert isinstance(source, Operation)
                self._entry.emitter().insert(self._copy(source, values))
        return op.clone_without_regions(values)

    def _counter_ends(self) -> tuple[dict[SSAValue, SSAValue], ...]:
        loop = self._entry.loop
        assert isinstance(loop, scf.ForOp)
        last = emit_last_counter(self._entry.emitter(), loop)
        return {self._counter: loop.lb}, {self._counter: last}


def _widened(emit: Emitter, value: SSAValue) -> SSAValue:
    if integers.width(value.type) < 64:
        return emit.value(arith.ExtSIOp(value, i64))
    return emit.index_cast(value, i64)


def _is_extent(value: SSAValue, loop: Operation) -> bool:
    """Whether it is known not to be negative, if only because a check before the loop says so."""
    if not integers.is_scalar_integer(value.type):
        return False
    if integers.bounds(value)[0] >= 0:
        return True
    tests = (use.operation for use in value.uses if type(use.operation) is arith.CmpiOp)
    return any(
        type(use.operation) is rt.CheckOp and use.index == 0 and comes_before(use.operation, loop)
        for test in tests
        if integers.predicate(test) == "sge" and integer(test.operands[1]) == 0
        for use in test.results[0].uses
    )
