"""Patterns that simplify one branch of a control-flow graph."""

from xdsl.dialects import arith, cf
from xdsl.ir import Block, Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect import runtime as rt
from ad_dialect.cfg import edges_into, forwarded
from ad_dialect.emit import Emitter
from silad.passes.analysis.constants import integer
from silad.passes.analysis.effect_flags import TRAPS, WRITES, class_flags
from silad.passes.editing import redirect

UNREACHABLE = "reached code that should be unreachable"
_LOST_IN_A_TRAP = (rt.RetainOp, rt.ReleaseOp)


def only_jumps(op: Operation) -> bool:
    """Whether it is a `cf.br` that is all of its block."""
    block = op.parent
    return type(op) is cf.BranchOp and block is not None and block.first_op is op and not block.args


def _take_edge(op: cf.ConditionalBranchOp, side: int, rewriter: PatternRewriter) -> None:
    jump = cf.BranchOp.create(operands=forwarded(op)[side], successors=[op.successors[side]])
    jump.location = op.location
    rewriter.replace(op, jump)


def _trap_in(block: Block) -> Operation | None:
    """The op that traps, if nothing else of a block can be seen."""
    if type(block.last_op) is not rt.UnreachableOp:
        return None
    for op in block.ops:
        if type(op) is rt.CheckOp and integer(op.condition) == 0 and op.detail is None:
            return op
        if op is block.last_op:
            return op
        visible = op.regions or class_flags(type(op)) & (WRITES | TRAPS)
        if visible and type(op) not in _LOST_IN_A_TRAP:
            break
    return None


class ExpandSwitch(RewritePattern):
    """Turns a `cf.switch` into a chain of comparisons."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: cf.SwitchOp, rewriter: PatternRewriter) -> None:
        region, emit = op.parent_region(), Emitter.before(op)
        assert region is not None
        numbers = () if op.case_values is None else op.case_values.get_values()
        (default, default_values), *cases = zip(op.successors, forwarded(op))
        for number, (target, values) in zip(numbers, cases):
            region.add_block(rest := Block())
            matches = emit(op.flag).eq(number).value
            emit.insert(cf.ConditionalBranchOp(matches, target, values, rest, ()))
            emit = emit.at_end(rest)
        emit.insert(cf.BranchOp(default, *default_values))
        rewriter.erase(op)


class BypassEmptyBlock(RewritePattern):
    """Sends the conditional branches into a block that only jumps straight to where it jumps."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: cf.BranchOp, rewriter: PatternRewriter) -> None:
        block = op.parent
        if block is None or not only_jumps(op) or op.successor is block:
            return
        for branch, side in list(edges_into(block)):
            if type(branch) is cf.ConditionalBranchOp:
                redirect(branch, side, op.successor, tuple(op.operands))
                rewriter.notify_op_modified(branch)


class FoldKnownCondition(RewritePattern):
    """Turns a `cf.cond_br` on a constant into a jump."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: cf.ConditionalBranchOp, rewriter: PatternRewriter) -> None:
        truth = integer(op.operands[0])
        if truth is None:
            return
        _take_edge(op, 0 if truth else 1, rewriter)


class FoldEqualEdges(RewritePattern):
    """Turns a `cf.cond_br` whose edges have one target and the same arguments into a jump."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: cf.ConditionalBranchOp, rewriter: PatternRewriter) -> None:
        if op.successors[0] is not op.successors[1]:
            return
        then_values, else_values = forwarded(op)
        if tuple(then_values) != tuple(else_values):
            return
        _take_edge(op, 0, rewriter)


class TurnTrapIntoCheck(RewritePattern):
    """Turns a `cf.cond_br` of which one side only traps into an `rt.check` and a jump."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: cf.ConditionalBranchOp, rewriter: PatternRewriter) -> None:
        traps_if_false = _trap_in(op.successors[1])
        trap = traps_if_false or _trap_in(op.successors[0])
        if trap is None:
            return
        emit, condition = Emitter.before(op), op.operands[0]
        emit.location = trap.location
        if traps_if_false is None:
            condition = emit.value(arith.XOrIOp(condition, emit.boolean(True)))
        message = trap.message.data if type(trap) is rt.CheckOp else UNREACHABLE
        emit.insert(rt.CheckOp(condition, message))
        _take_edge(op, 1 if traps_if_false is None else 0, rewriter)
