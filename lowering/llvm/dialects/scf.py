"""Structured control flow."""

from collections.abc import Sequence

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import UnitAttr, i64
from xdsl.ir import Block, Operation, Region, SSAValue

from ad_dialect.lanes import BRIEF, TUNED
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, lowers
from silad.lowering.llvm.dialects.polling import (
    SHORT,
    is_long_loop,
    short_span,
    unpolled_work,
    walks_an_array,
)
from silad.lowering.llvm.emit import extension
from silad.lowering.llvm.emit.instructions import NO_SIGNED_WRAP
from silad.lowering.llvm.emit.types import bits
from silad.lowering.llvm.runtime import traps
from silad.passes.analysis.nesting import holds_loops

_STRIP = 1 << 16
"""The most iterations that an innermost loop runs between two chances to poll."""


def _merge(c: Conversion, op: Operation, arms: Sequence[tuple[Block, Region]]) -> list[Lowered]:
    after = c.b.new_block(c.parts(op.result_types))
    for block, region in arms:
        c.b.block = block
        c.lower_region(region, (), after)
    c.b.block = after
    return c.join(op.result_types, after.args)


@lowers(scf.YieldOp, memref.AllocaScopeReturnOp)
def yield_(c: Conversion, op: Operation) -> None:
    c.leave_region(op.operands)


@lowers(scf.ExecuteRegionOp, memref.AllocaScopeOp)
def execute_region(c: Conversion, op: Operation) -> list[Lowered]:
    return _merge(c, op, [(c.b.block, op.regions[0])])


@lowers(scf.IfOp)
def if_(c: Conversion, op: scf.IfOp) -> list[Lowered]:
    then, otherwise = c.b.new_block(), c.b.new_block()
    c.b.branch(c[op.cond], then, otherwise)
    return _merge(c, op, [(then, op.true_region), (otherwise, op.false_region)])


@lowers(scf.IndexSwitchOp)
def index_switch(c: Conversion, op: scf.IndexSwitchOp) -> list[Lowered]:
    blocks = [c.b.new_block() for _ in op.regions]
    default, *cases = blocks
    c.b.switch(c[op.arg], default, list(zip(map(int, op.cases.get_values()), cases)))
    return _merge(c, op, list(zip(blocks, op.regions)))


def _lower_iteration(
    c: Conversion, loop: Operation, body: Region, arguments: Sequence[SSAValue], exit: Block
) -> None:
    is_compact = c.b.is_compact
    c.b.is_compact = is_compact and holds_loops(loop)
    c.lower_region(body, arguments, exit)
    c.b.is_compact = is_compact


@lowers(scf.WhileOp)
def while_(c: Conversion, op: scf.WhileOp) -> list[Lowered]:
    b = c.b
    header = b.new_block(c.parts(op.arguments.types))
    body, after = b.new_block(), b.new_block()
    b.jump(header, c.split(op.arguments))
    b.block = header
    condition, *forwarded = c.lower_body(op.before_region.block, header.args).operands
    parts = c.split(forwarded)
    b.branch(c[condition], body, after)
    b.block = body
    traps.spend(b, 1)
    _lower_iteration(c, op, op.after_region, parts, header)
    b.block = after
    return c.join(op.result_types, parts)


def _iterate(
    c: Conversion, op: scf.ForOp, stop: SSAValue, state: Sequence[SSAValue], polls: bool = False
) -> Sequence[SSAValue]:
    """Runs the body at least once. `state` and the result are the counter and what is carried."""
    b, types = c.b, [value.type for value in state]
    header, latch, after = b.new_block(types), b.new_block(types[1:]), b.new_block()
    b.jump(header, state)
    b.block = header
    if polls:
        traps.spend(b, 1)
    _lower_iteration(c, op, op.body, header.args, latch)
    b.block = latch
    counter, step = header.args[0], c[op.step]
    following = b.add(counter, step, NO_SIGNED_WRAP)
    if c.integer(op.step) == 1 or TUNED in op.attributes:
        goes_on, last = b.compare("slt", following, stop), following
    else:
        # The step past the end may overflow, and a branch on poison is undefined.
        goes_on = b.compare("slt", counter, b.apply("ssub.sat", stop, step))
        last = b.apply("sadd.sat", counter, step)
    again = b.edge(header, [following, *latch.args])
    if TUNED in op.attributes and again.last_op is not None:
        again.last_op.attributes[extension.TUNED] = UnitAttr()
    b.branch(goes_on, again, after)
    b.block = after
    return [last, *latch.args]


def _iterate_in_strips(
    c: Conversion, op: scf.ForOp, state: Sequence[SSAValue]
) -> Sequence[SSAValue]:
    """Polls between runs of iterations, so that the inner loop has no call in it."""
    b, stop = c.b, c[op.ub]
    header, after = b.new_block([value.type for value in state]), b.new_block()
    b.jump(header, state)
    b.block = header
    start = header.args[0]
    span = b.apply("umin", b.sub(stop, start), b.constant(_STRIP, start.type))
    traps.spend(b, b.resize(span, i64, signed=False))
    state = _iterate(c, op, b.add(start, span, NO_SIGNED_WRAP), header.args)
    b.branch(b.compare("slt", state[0], stop), b.edge(header, state), after)
    b.block = after
    return state


@lowers(scf.ForOp)
def for_(c: Conversion, op: scf.ForOp) -> list[Lowered]:
    b, start, stop = c.b, c[op.lb], c[op.ub]
    state = [start, *c.split(op.iter_args)]
    entered, after = b.new_block(), b.new_block([value.type for value in state[1:]])
    b.branch(b.compare("slt", start, stop), entered, b.edge(after, state[1:]))
    b.block = entered
    if not isinstance(step := c.integer(op.step), int) or step <= 0:
        c.require(b.compare("sgt", c[op.step], 0), "the step of a loop must be positive")

    if not b.unit.options.interruptible or BRIEF in op.attributes:
        state = _iterate(c, op, stop, state)
    elif short_span(op) is not None:
        if (work := unpolled_work(op)) > SHORT:
            traps.spend(b, min(work, _STRIP))
        state = _iterate(c, op, stop, state)
    elif bits(start.type) < 32 or (c.functions.is_large and walks_an_array(op)):
        traps.spend(b, b.resize(b.sub(stop, start), i64, signed=False))
        state = _iterate(c, op, stop, state)
    elif any(map(is_long_loop, op.body.ops)):
        state = _iterate(c, op, stop, state, polls=True)
    else:
        state = _iterate_in_strips(c, op, state)
    b.jump(after, state[1:])
    b.block = after
    return c.join(op.result_types, after.args)
