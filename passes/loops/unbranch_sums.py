"""
The `ad-unbranch-sums` pass.

A sum that must keep its order can only take its terms from lanes if every iteration adds the same
number of them. So `if c { s += x }` becomes `s += c ? x : -0.0`, which gives the same bits.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import AnyFloat, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.reductions import follow
from silad.passes.editing import erase


def _step(value: SSAValue, running: SSAValue) -> Operation | None:
    """The op that gives `value`, if it adds one term to the running sum and has no other use."""
    op = value.owner
    if not isinstance(op, arith.AddfOp | arith.SubfOp) or not value.has_one_use():
        return None
    is_added_to = op.lhs is running or (op.rhs is running and isinstance(op, arith.AddfOp))
    return op if is_added_to and op.lhs is not op.rhs else None


def _take_term(user: Operation, position: int, running: SSAValue) -> None:
    """Makes an operand, which is the running sum with at most one term, that term alone."""
    step, emit = _step(user.operands[position], running), Emitter.before(user)
    if step is None:
        user.operands[position] = emit.constant(-0.0, running.type)
        return
    (term,) = (operand for operand in step.operands if operand is not running)
    user.operands[position] = (-emit(term)).value if isinstance(step, arith.SubfOp) else term
    erase(step)


def _unbranch(choice: SSAValue) -> None:
    """If each side adds at most one term to one sum, chooses the term and adds it afterwards."""
    op = choice.owner
    places: list[tuple[Operation, int]]
    if isinstance(op, scf.IfOp):
        places = [(terminator(region.block), op.results.index(choice)) for region in op.regions]
    elif isinstance(op, arith.SelectOp):
        places = [(op, 1), (op, 2)]
    else:
        return
    sides = [user.operands[position] for user, position in places]
    if sides[0] is sides[1]:
        return
    earlier = sides[0].owner.operands if isinstance(sides[0].owner, Operation) else ()
    for running in (*sides, *earlier):
        if all(side is running or _step(side, running) for side in sides):
            for user, position in places:
                _take_term(user, position, running)
            uses, total = list(choice.uses), Emitter.after(op).value(arith.AddfOp(running, choice))
            for use in uses:
                use.operation.operands[use.index] = total
            return


def unbranch_sums(root: Operation, fastmath: bool) -> None:
    sums: set[SSAValue] = set()
    for loop in nested_ops(root.regions):
        for carried in loop.body.block.args[1:] if isinstance(loop, scf.ForOp) else ():
            chain = follow(carried) if isinstance(carried.type, AnyFloat) else None
            if chain is not None and not chain.is_straight and not chain.may_reorder(fastmath):
                sums |= chain.members
    # Inner choices come first, since each leaves one step for the choice around it.
    for op in list(root.walk(region_first=True)) if sums else ():
        for choice in filter(sums.__contains__, op.results):
            _unbranch(choice)


@dataclass(frozen=True)
class UnbranchSumsPass(ModulePass):
    """
    Has a loop add a negative zero where it adds nothing to a sum whose order is fixed.
    `ad-vectorize` does this first.
    """

    name = "ad-unbranch-sums"

    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        unbranch_sums(op, self.fastmath)
