"""How long a loop may run, which decides where it polls for an interrupt."""

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import IndexType, MemRefType, NoneAttr
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.emit import constant_value
from ad_dialect.lanes import BRIEF
from silad.passes.analysis.nesting import nested_ops

SHORT = 256
"""A loop of so few iterations is not worth a poll."""

_ACCESSES = ("memref.load", "memref.store", "vector.load", "vector.store")


def short_span(op: scf.ForOp) -> int | None:
    """The distance between the bounds, if they are constants and it is short."""
    start, stop = constant_value(op.lb), constant_value(op.ub)
    if start is None or stop is None or stop - start > SHORT:
        return None
    return max(0, int(stop - start))


def is_long_loop(op: Operation) -> bool:
    if isinstance(op, scf.ForOp):
        return short_span(op) is None and BRIEF not in op.attributes
    return isinstance(op, scf.WhileOp)


def unpolled_work(op: Operation) -> int:
    """The iterations of the short loops in an op. Other loops account for themselves."""
    if isinstance(op, func.CallOp):
        return SHORT
    inner = sum(unpolled_work(x) for r in op.regions for block in r.blocks for x in block.ops)
    if not isinstance(op, scf.ForOp):
        return inner
    return (short_span(op) or 0) * max(1, inner)


def _moves_on(op: Operation, moving: set[SSAValue], loop: scf.ForOp) -> bool:
    """Whether the result differs in each iteration, as the values in `moving` do."""
    if type(op) not in (arith.IndexCastOp, arith.AddiOp, arith.SubiOp, arith.MuliOp):
        return False
    others = [operand for operand in op.operands if operand not in moving]
    if len(others) != len(op.operands) - 1:
        return False
    if type(op) is arith.MuliOp:
        return bool(constant_value(others[0]))
    return all(constant_value(x) is not None or not loop.is_ancestor(x.owner) for x in others)


def _indices(op: Operation) -> list[SSAValue]:
    """The last of an access, if another index is another cell."""
    if type(op) is rt.LoadOp or type(op) is rt.StoreOp:
        return [op.offset]
    if op.name in _ACCESSES:
        types = (operand.type for operand in op.operands)
        if any(isa(type, MemRefType) and isinstance(type.layout, NoneAttr) for type in types):
            return [operand for operand in op.operands[-1:] if isinstance(operand.type, IndexType)]
    return []


def walks_an_array(loop: scf.ForOp) -> bool:
    """Whether it has no loops or calls, and reaches a new cell each time, so that it ends soon."""
    ops = nested_ops(loop.regions)
    if any(type(op) in (scf.ForOp, scf.WhileOp, func.CallOp) for op in ops):
        return False
    moving: set[SSAValue] = {loop.body.block.args[0]}
    for op in loop.body.block.ops:
        if _moves_on(op, moving, loop):
            moving.add(op.results[0])
        elif not moving.isdisjoint(op.operands) and not moving.isdisjoint(_indices(op)):
            return True
    return False
