"""Constant folding and algebraic identities of integers and conditions."""

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from silad.passes.analysis import integers
from silad.passes.analysis.constants import integer
from silad.passes.analysis.integers import is_scalar_integer, width
from silad.passes.simplify.identities import FoldEmitter, Identities

INTEGER_IDENTITIES = Identities()


def _negation(value: SSAValue) -> SSAValue | None:
    """What a condition is the opposite of."""
    op = value.owner
    return op.operands[0] if type(op) is arith.XOrIOp and integer(op.operands[1]) == -1 else None


def _negated(condition: SSAValue, build: FoldEmitter) -> SSAValue:
    return build.value(arith.XOrIOp(condition, build.constant(-1, condition.type)))


@INTEGER_IDENTITIES.of(*integers.EVALUATED)
def _evaluate(op: Operation, build: FoldEmitter) -> SSAValue | None:
    numbers = [number for value in op.operands if (number := integer(value)) is not None]
    if len(numbers) < len(op.operands) or (result := integers.evaluate(op, numbers)) is None:
        return None
    return build.constant(result, op.results[0].type)


_NEUTRAL: dict[type[Operation], int] = {
    **dict.fromkeys((arith.AddiOp, arith.SubiOp, arith.OrIOp, arith.XOrIOp), 0),
    **dict.fromkeys((arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp), 0),
    **dict.fromkeys((arith.MuliOp, arith.DivSIOp, arith.DivUIOp), 1),
    arith.AndIOp: -1,
}
_ABSORBING: dict[type[Operation], int] = {arith.MuliOp: 0, arith.AndIOp: 0, arith.OrIOp: -1}


@INTEGER_IDENTITIES.of(arith.AddiOp, arith.MuliOp, arith.AndIOp, arith.OrIOp, arith.XOrIOp)
def _constant_last(op: Operation, build: FoldEmitter) -> None:
    lhs, rhs = op.operands
    if integer(lhs) is not None:
        op.operands = (rhs, lhs)


@INTEGER_IDENTITIES.of(*_NEUTRAL)
def _trivial_operand(op: Operation, build: FoldEmitter) -> SSAValue | None:
    kind, (lhs, rhs) = type(op), op.operands
    if (number := integer(rhs)) is not None:
        if number == _NEUTRAL[kind]:
            return lhs
        return rhs if number == _ABSORBING.get(kind) else None
    if lhs is rhs and kind in (arith.AndIOp, arith.OrIOp):
        return lhs
    if lhs is rhs and kind in (arith.SubiOp, arith.XOrIOp) and is_scalar_integer(lhs.type):
        return build.constant(0, lhs.type)
    return None


@INTEGER_IDENTITIES.of(arith.MinSIOp, arith.MaxSIOp)
def _repeated_extreme(op: Operation, build: FoldEmitter) -> SSAValue | None:
    """`min(a, a)` is `a`, and `min(a, min(a, b))` is `min(a, b)`, as the counts of zips are."""
    lhs, rhs = op.operands
    left, right = (set(integers.extreme_of(type(op), value)) for value in (lhs, rhs))
    if right <= left:
        return lhs
    return rhs if left <= right else None


@INTEGER_IDENTITIES.of(arith.MinSIOp, arith.MaxSIOp)
def _known_extreme(op: Operation, build: FoldEmitter) -> SSAValue | None:
    lhs, rhs = op.operands
    if not is_scalar_integer(lhs.type):
        return None
    for lesser, greater in ((lhs, rhs), (rhs, lhs)):
        if integers.bounds(lesser)[1] <= integers.bounds(greater)[0]:
            return lesser if type(op) is arith.MinSIOp else greater
    return None


@INTEGER_IDENTITIES.of(arith.MinUIOp)
def _needless_cap(op: arith.MinUIOp, build: FoldEmitter) -> SSAValue | None:
    """The count of `0...i` has one, though a loop's counter cannot reach it."""
    if (cap := integer(op.rhs)) is None:
        return None
    least, greatest = integers.bounds(op.lhs)
    return op.lhs if least >= 0 and greatest <= cap else None


@INTEGER_IDENTITIES.of(arith.AddiOp)
def _merge_offsets(op: arith.AddiOp, build: FoldEmitter) -> SSAValue | None:
    """`(x + a) + b` is `x + (a + b)`, for constants `a` and `b`."""
    inner, last = op.operands[0].owner, integer(op.operands[1])
    if last is None or type(inner) not in (arith.AddiOp, arith.SubiOp):
        return None
    assert isinstance(inner, Operation)
    if (first := integer(inner.operands[1])) is None:
        return None
    root = inner.operands[0]
    total = last + first if type(inner) is arith.AddiOp else last - first
    offset = build.constant(total, root.type)
    if integers.exact_kind(op) and integers.exact_kind(inner) and integer(offset) == total:
        return build.value(integers.exact(arith.AddiOp, root, offset))
    return build.value(arith.AddiOp(root, offset))


@INTEGER_IDENTITIES.of(arith.SubiOp)
def _cancel(op: arith.SubiOp, build: FoldEmitter) -> SSAValue | None:
    """`(a + b) - a` is `b`, and so is `a - (a - b)`."""
    total, part = op.operands[0].owner, op.operands[1]
    if type(total) is arith.AddiOp and part in total.operands:
        return total.operands[1 if total.operands[0] is part else 0]
    if type(rest := part.owner) is arith.SubiOp and rest.operands[0] is op.operands[0]:
        return rest.operands[1]
    return None


@INTEGER_IDENTITIES.of(arith.SubiOp)
def _count_down(op: arith.SubiOp, build: FoldEmitter) -> SSAValue | None:
    """`(n - 1) - i` cannot overflow in a loop of `i` from zero to `n`."""
    last, counter = op.operands
    loop, source = integers.loop_counted_by(counter), last.owner
    if loop is None or integers.exact_kind(op) or integers.bounds(counter)[0] < 0:
        return None
    is_last = type(source) is arith.SubiOp and source.lhs is loop.ub and integer(source.rhs) == 1
    if is_last or integers.bounds(last)[0] >= -1:
        return build.value(integers.exact(arith.SubiOp, last, counter))
    return None


@INTEGER_IDENTITIES.of(arith.XOrIOp)
def _not(op: arith.XOrIOp, build: FoldEmitter) -> SSAValue | None:
    if (value := _negation(op.results[0])) is None:
        return None
    if type(test := value.owner) is arith.CmpiOp:
        lhs, rhs = test.operands
        return build.value(arith.CmpiOp(lhs, rhs, integers.NEGATED[integers.predicate(test)]))
    return _negation(value)


@INTEGER_IDENTITIES.of(arith.CmpiOp)
def _compare(op: arith.CmpiOp, build: FoldEmitter) -> SSAValue | None:
    (lhs, rhs), name = op.operands, integers.predicate(op)
    if not is_scalar_integer(lhs.type):
        return None
    if integer(lhs) is not None:
        return build.value(arith.CmpiOp(rhs, lhs, integers.SWAPPED[name]))
    if (outcome := integers.decide(name, lhs, rhs)) is not None:
        return build.constant(outcome, op.results[0].type)
    if (number := integer(rhs)) is None or (choice := _two_valued(lhs)) is None:
        return None
    condition, *options = choice
    then, otherwise = (integers.evaluate(op, [option, number]) or 0 for option in options)
    if then == otherwise:
        return build.constant(then, condition.type)
    return condition if then else _negated(condition, build)


def _two_valued(value: SSAValue) -> tuple[SSAValue, int, int] | None:
    """A condition, and the constants that a value is when that is true and false."""
    op = value.owner
    if width(value.type) == 1:
        return value, -1, 0
    if type(op) is arith.ExtUIOp and width(op.operands[0].type) == 1:
        return op.operands[0], 1, 0
    if type(op) is arith.SelectOp:
        then, otherwise = integer(op.operands[1]), integer(op.operands[2])
        if then is not None and otherwise is not None:
            return op.operands[0], then, otherwise
    return None


@INTEGER_IDENTITIES.of(arith.IndexCastOp, arith.TruncIOp)
def _round_trip(op: Operation, build: FoldEmitter) -> SSAValue | None:
    middle = op.operands[0]
    if type(first := middle.owner) not in (arith.IndexCastOp, arith.ExtUIOp, arith.ExtSIOp):
        return None
    assert isinstance(first, Operation)
    source = first.operands[0]
    lossless = is_scalar_integer(source.type) and width(source.type) <= width(middle.type)
    return source if lossless and source.type == op.results[0].type else None


@INTEGER_IDENTITIES.of(arith.SelectOp)
def _select(op: arith.SelectOp, build: FoldEmitter) -> SSAValue | None:
    condition, then, otherwise = op.operands
    if (truth := integer(condition)) is not None or then is otherwise:
        return then if truth else otherwise
    if (opposite := _negation(condition)) is not None:
        return build.value(arith.SelectOp(opposite, otherwise, then))
    if then.type == condition.type and integer(then) is not None and integer(otherwise) is not None:
        return condition if integer(then) else _negated(condition, build)
    return None


@INTEGER_IDENTITIES.of(rt.CheckedOp)
def _checked(op: rt.CheckedOp, build: FoldEmitter) -> SSAValue | None:
    kind, (lhs, rhs) = integers.PLAIN[op.kind.data], op.operands
    left, right = integers.bounds(lhs), integers.bounds(rhs)
    least, greatest = integers.combine(kind, left, right)
    limit = 1 << (width(lhs.type) - 1)
    floor = -limit if integers.is_signed(op) else 0
    if floor <= min(least, left[0], right[0]) and greatest < limit:
        return build.value(integers.exact(kind, lhs, rhs))
    return None
