"""
The `ad-peel` pass.

Stencils wrap with `(i + 1) % n`, clamp with `max(i - 1, 0)` or test `i > 0`. Between the ends, each
of these is an affine index or a constant, and the loop's accesses become consecutive.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ad_dialect.emit import Emitter, Expr, constant_value
from silad.passes.analysis import integers
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.inequalities import implies
from silad.passes.analysis.integers import bounds, extreme_of
from silad.passes.analysis.loops import counter
from silad.passes.analysis.memory_areas import is_pointer
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.polynomial import Polynomial, Polynomials, is_wide
from silad.passes.editing import bind, move_body, replace
from silad.passes.simplify.pipeline import simplify

_MOST_PEELED = 8
_MOST_STRAIGHT = 4
"""So many iterations at the ends become straight code, which needs no tape of its own."""
_MOST_OPS = 300
_LOOPS = frozenset(("linalg.generic", "scf.for", "scf.while"))
_LARGEST_QUOTIENT = 2
_LARGEST_COUNT = 2**58
_DEEPEST_MINIMUM = 3
_HOLD_IF_LESS = ("ne", "slt", "sle")
_HOLD_IF_GREATER = ("ne", "sgt", "sge")
_SIGNED_PREDICATES = ("eq", *_HOLD_IF_LESS, *_HOLD_IF_GREATER)


@dataclass(frozen=True)
class _Interior:
    """What an op gives in all iterations but the `first` and the `last` few."""

    value: Polynomial | SSAValue | bool
    first: int = 0
    last: int = 0


class _Line(NamedTuple):
    """An integer that changes by one in each iteration."""

    slope: int
    at_first: Polynomial
    at_last: Polynomial


def _is_count(value: SSAValue) -> bool:
    """Whether it is too small for sums of such values to wrap around."""
    return max(map(abs, bounds(value))) <= _LARGEST_COUNT


class _Ends:
    """Finds the ops that behave differently near the ends of a loop."""

    def __init__(self, loop: scf.ForOp, limit: SSAValue):
        """`limit` is no less than where the loop stops."""
        self.loop = loop
        self.polynomials = Polynomials()
        self.start = self.polynomials[loop.lb]
        self._facts: list[Polynomial] = []
        """What is zero or more if the loop runs."""
        for stop in filter(_is_count, extreme_of(arith.MinSIOp, loop.ub)):
            room = self.polynomials[stop] - self.start - 1
            parts = (part for part in self.polynomials.values(room) if bounds(part)[0] >= 0)
            self._facts += (room, *(self.polynomials[part] for part in parts))
        self.end = self._settled(self.polynomials[limit]) - 1

    def _settled(self, polynomial: Polynomial, depth: int = _DEEPEST_MINIMUM) -> Polynomial:
        """Without the minima that the loop's running decides, as it does `min(1, n)`."""
        for value in self.polynomials.values(polynomial) if depth and self._facts else ():
            op = value.owner
            if not isinstance(op, arith.MinSIOp) or not all(map(_is_count, op.operands)):
                continue
            parts = polynomial.linear_in(self.polynomials.symbol(value))
            a, b = (self._settled(self.polynomials[side], depth - 1) for side in op.operands)
            least = next((x for x, y in ((a, b), (b, a)) if implies(self._facts, y - x)), None)
            if parts is not None and least is not None:
                polynomial = parts[0] * least + parts[1]
        return polynomial

    def _line(self, polynomial: Polynomial) -> _Line | None:
        parts = polynomial.linear_in(self.polynomials.symbol(counter(self.loop)))
        if parts is None:
            return None
        slope, intercept = parts[0].constant, parts[1]
        if slope not in (1, -1) or not self.polynomials.is_invariant(intercept, self.loop):
            return None
        return _Line(slope, self.start * slope + intercept, self.end * slope + intercept)

    def _order(self, left: SSAValue, right: SSAValue) -> _Interior | None:
        """Whether `left < right` in the interior, where the two are never equal."""
        difference = self._settled(self.polynomials[left] - self.polynomials[right])
        if (line := self._line(difference)) is None:
            return None
        slope, first, last = line.slope, line.at_first.constant, line.at_last.constant
        if first is not None and 0 < 1 - slope * first <= _MOST_PEELED:
            return _Interior(slope < 0, first=1 - slope * first)
        if last is not None and 0 < 1 + slope * last <= _MOST_PEELED:
            return _Interior(slope > 0, last=1 + slope * last)
        return None

    def _remainder(self, dividend: Polynomial, divisor: Polynomial) -> _Interior | None:
        """The remainder without a division, where the quotient is the same small number."""
        if not self.polynomials.is_invariant(divisor, self.loop):
            return None
        for quotient in range(_LARGEST_QUOTIENT + 1):
            remainder = dividend - divisor * quotient
            if (line := self._line(remainder)) is None or line.slope != 1:
                return None
            first, last = line.at_first.constant, (line.at_last - divisor).constant
            if first is not None and last is not None and max(-first, last + 1) <= _MOST_PEELED:
                return _Interior(remainder, max(0, -first), max(0, last + 1))
        return None

    def interior(self, op: Operation) -> _Interior | None:
        if len(op.operands) != 2 or not is_wide(op.operands[0]):
            return None
        left, right = op.operands
        if isinstance(op, arith.RemSIOp | arith.RemUIOp):
            return self._remainder(self.polynomials[left], self.polynomials[right])
        if not isinstance(op, arith.CmpiOp | arith.MaxSIOp | arith.MinSIOp):
            return None
        if (less := self._order(left, right)) is None:
            return None
        if not isinstance(op, arith.CmpiOp):
            lesser, greater = (left, right) if less.value else (right, left)
            chosen = lesser if isinstance(op, arith.MinSIOp) else greater
            return _Interior(chosen, less.first, less.last)
        predicate = integers.predicate(op)
        if predicate not in _SIGNED_PREDICATES:
            return None
        holding = _HOLD_IF_LESS if less.value else _HOLD_IF_GREATER
        return _Interior(predicate in holding, less.first, less.last)


def _run_singly(loop: scf.ForOp, places: Sequence[tuple[Expr, Expr]]) -> None:
    """Replaces a loop by the iterations that it may have, each with the condition that it does."""
    emit, body, carried = Emitter.before(loop), loop.body.block, loop.iter_args
    for place, runs in places:
        copy = loop.body.clone().block
        bind(copy, [place.value, *carried])
        skipped = emit.at_end(Block())
        skipped.insert(scf.YieldOp(*carried))
        ran = emit.at_end(Block())
        ran.insert(scf.YieldOp(*move_body(copy, ran).operands))
        terminator(copy).drop_all_references()
        types = [argument.type for argument in body.args[1:]]
        carried = emit.insert(scf.IfOp(runs.value, types, [ran.block], [skipped.block])).results
    replace(loop, carried)


def _is_in_stepper(loop: scf.ForOp) -> bool:
    """Whether it is in a loop that replaces arrays, whose iterations nothing runs side by side."""
    outer = loop.parent_op()
    return isinstance(outer, scf.ForOp) and any(map(is_pointer, outer.results))


def _peel(loop: scf.ForOp) -> bool:
    found: dict[Operation, tuple[_Interior, _Ends]] = {}
    for limit in dict.fromkeys([loop.ub, *extreme_of(arith.MinSIOp, loop.ub)]):
        ends = _Ends(loop, limit)
        for op in nested_ops(loop.regions):
            if op not in found and (interior := ends.interior(op)):
                found[op] = interior, ends
    if not found:
        return False
    first = max(interior.first for interior, _ in found.values())
    last = max(interior.last for interior, _ in found.values())
    is_straight = _is_in_stepper(loop) and first + last <= _MOST_STRAIGHT
    before, after = Emitter.before(loop), Emitter.after(loop)
    start, stop = loop.lb, loop.ub
    if first:
        start = (before(start) + first).apply(arith.MinSIOp, loop.ub).value
    if last:
        stop = (before(stop) - last).apply(arith.MaxSIOp, start).value
        tail = after.insert(loop.clone())
        for old, new in zip(loop.results, tail.results):
            old.replace_all_uses_with(new)
        tail.operands = [stop, loop.ub, loop.step, *loop.results]
        if is_straight:
            places = [before(loop.ub) - (last - k) for k in range(last)]
            _run_singly(tail, [(at, (at >= stop) & (at < loop.ub)) for at in places])
    initial, head = loop.iter_args, None
    if first:
        head = before.insert(loop.clone())
        head.operands[1] = start
        initial = head.results
    # The unclamped bounds, which are simpler, give the same range or both an empty one.
    between = [(before(loop.lb) + first).value, (before(loop.ub) - last).value]
    loop.operands = [*between, loop.step, *initial]
    if head is not None and is_straight:
        places = [Emitter.before(head)(head.lb) + k for k in range(first)]
        _run_singly(head, [(at, at < head.ub) for at in places])
    for op in reversed(nested_ops(loop.regions)):
        if op not in found:
            continue
        interior, ends = found[op]
        emit, value = Emitter.before(op), interior.value
        if isinstance(value, Polynomial):
            value = emit.index_cast(ends.polynomials.emit(emit, value), op.results[0].type)
        elif isinstance(value, bool):
            value = emit.boolean(value)
        Rewriter.replace_op(op, [], [value])
    return True


def _is_candidate(loop: scf.ForOp) -> bool:
    """A small innermost loop that counts up by one from a constant."""
    if constant_value(loop.step) != 1 or constant_value(loop.lb) is None or not is_wide(loop.step):
        return False
    for count, op in enumerate(loop.body.walk()):
        if count == _MOST_OPS or op.name in _LOOPS:
            return False
    return True


@dataclass(frozen=True)
class PeelPass(ModulePass):
    """
    Peels the first and last iterations off an innermost loop that treats them specially, as a
    stencil does. With `simplify`, runs `ad-simplify` if any loop changed.
    """

    name = "ad-peel"

    simplify: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        changed = False
        for loop in nested_ops(op.regions):
            if isinstance(loop, scf.ForOp) and _is_candidate(loop):
                changed |= _peel(loop)
        if changed and self.simplify:
            simplify(op)
