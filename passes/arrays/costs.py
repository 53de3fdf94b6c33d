"""What it costs to compute an element where it is read, instead of keeping it."""

from collections.abc import Iterable
from enum import Enum, auto
from itertools import permutations
from math import inf

from xdsl.dialects import arith, func, math, scf
from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Block, Operation

from ad_dialect import runtime as rt
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.constants import CONSTANTS, integer
from silad.passes.analysis.effect_flags import TRAPS, own_flags
from silad.passes.analysis.loops import counter
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.polynomial import Polynomial, Polynomials
from silad.passes.analysis.scopes import is_inside
from silad.passes.arrays.cells import as_sum
from silad.passes.arrays.temporaries import Fill, Read

_DEEPEST_SWEEP = 3
_DIVISION = 8
_COSTS: dict[type[Operation], float] = {
    **dict.fromkeys((scf.ForOp, scf.WhileOp, func.CallOp, rt.AllocOp), inf),
    **dict.fromkeys((arith.DivfOp, math.SqrtOp, arith.DivSIOp, arith.RemSIOp), _DIVISION),
    **dict.fromkeys((arith.DivUIOp, arith.RemUIOp), _DIVISION),
    **dict.fromkeys((rt.LoadOp, scf.IfOp, math.AbsFOp, math.FmaOp), 1),
    **dict.fromkeys(CONSTANTS, 0),
}


def cost_of(op: Operation) -> float:
    """In additions of floating-point numbers. What must never be repeated is infinite."""
    if (known := _COSTS.get(type(op))) is not None:
        return known
    if op.dialect_name() == "math" or op.name == "arith.remf":
        return inf
    return any(isinstance(result.type, AnyFloat) for result in op.results)


def total_cost(ops: Iterable[Operation]) -> float:
    return sum(map(cost_of, ops))


def is_free(fill: Fill) -> bool:
    """Whether an element costs no more than its load: it is constant, or lies in another array."""
    for op in nested_ops(fill.loop.regions):
        if type(op) is rt.LoadOp:
            if is_inside(op.object, fill.loop) or not _is_consecutive(op, fill):
                return False
        elif cost_of(op) or type(op) in (rt.RetainOp, rt.ReleaseOp):
            return False
    return True


def _is_consecutive(load: rt.LoadOp, fill: Fill) -> bool:
    loop = fill.loop
    slope = Polynomials().slope(load.offset, counter(loop), lambda v: not is_inside(v, loop))
    return slope is not None and slope.constant is not None and abs(slope.constant) <= fill.stride


def has_cheap_checks(loop: scf.ForOp) -> bool:
    """Whether little of a loop is left if it is only run for its traps."""
    ops = set(nested_ops(loop.regions))
    pending = [op for op in ops if own_flags(op) & TRAPS]
    needed = set(pending)
    while pending:
        op = pending.pop()
        if cost_of(op) == inf:
            return False
        owners = [value.owner for value in op.operands if isinstance(value.owner, Operation)]
        ends = [terminator(block) for o in owners for r in o.regions for block in r.blocks]
        found = ops.intersection((*owners, *ends, op.parent_op())) - needed
        pending += found
        needed |= found
    return True


class Frequency(Enum):
    """How often a read runs."""

    ONCE = auto()
    SWEEP = auto()
    """At most once for each element."""
    REPEATED = auto()


def frequency(read: Read, block: Block) -> Frequency:
    """For one run of a block around it."""
    loops: list[scf.ForOp] = []
    op: Operation | None = read.loads[0]
    while op is not None and op.parent is not block:
        op = op.parent_op()
        if type(op) is scf.ForOp:
            loops.append(op)
        elif type(op) not in (scf.IfOp, scf.IndexSwitchOp):
            return Frequency.REPEATED
    if not loops:
        return Frequency.ONCE
    is_sweep = len(loops) <= _DEEPEST_SWEEP and _never_returns(read, loops)
    return Frequency.SWEEP if is_sweep else Frequency.REPEATED


def _never_returns(read: Read, loops: list[scf.ForOp]) -> bool:
    """Whether the counters are the digits of the index, as in `i * width + j`."""
    polynomials, counters = Polynomials(), [counter(loop) for loop in loops]
    index = Polynomial()
    for value, factor in as_sum(read.loads[0].offset).terms:
        index += polynomials[value] * factor
    if any(is_inside(v, loops[-1]) and v not in counters for v in polynomials.values(index)):
        return False
    digits: list[tuple[Polynomial, Polynomial]] = []
    for loop in loops:
        parts = index.linear_in(polynomials.symbol(counter(loop)))
        if parts is None or (len(loops) > 1 and integer(loop.step) != 1):
            return False
        digits.append((parts[0], polynomials[loop.ub] - polynomials[loop.lb]))
    return any(
        order[0][0].constant
        and all(slope * trips == above for (slope, trips), (above, _) in zip(order, order[1:]))
        for order in permutations(digits)
    )
