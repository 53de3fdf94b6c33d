"""
Keeps in memory the numbers that live across many blocks. The adjoint of a value is an argument of
each block that it spans, which for many such values would be quadratic.
"""

from collections import defaultdict

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Attribute, Block, Operation, SSAValue, Use
from xdsl.utils.hints import isa

from ad_dialect.cfg import reverse_post_order
from ad_dialect.emit import Emitter

_FAR = 32
"""In blocks, from a definition to a use."""
_FEW = 32
"""This many values may live for as long as they like."""


def _far_uses(function: func.FuncOp) -> dict[SSAValue, list[Use]]:
    order = reverse_post_order(function.body)
    if len(order) <= _FAR:
        return {}
    found: defaultdict[SSAValue, list[Use]] = defaultdict(list)
    defined: dict[SSAValue, int] = {}
    for position, block in enumerate(order):
        defined.update((argument, position) for argument in block.args)
        for op in block.ops:
            for user in op.walk():
                for index, value in enumerate(user.operands):
                    if position - defined.get(value, position) > _FAR and isa(value.type, AnyFloat):
                        found[value].append(Use(user, index))
            if not isinstance(op, arith.ConstantOp):
                defined.update((result, position) for result in op.results)
    return found


def _after(owner: Operation | Block, cells: Operation) -> Emitter:
    """The first place where both a value of `owner` and the allocation `cells` exist."""
    if owner is cells.parent:
        return Emitter.after(cells)
    return Emitter(owner, owner.first_op) if isinstance(owner, Block) else Emitter.after(owner)


def spill_long_lived(function: func.FuncOp) -> None:
    if len(uses := _far_uses(function)) <= _FEW:
        return
    by_type: defaultdict[Attribute, list[SSAValue]] = defaultdict(list)
    for value in uses:
        by_type[value.type].append(value)
    entry = function.body.blocks[0]
    for type, values in by_type.items():
        start = Emitter(entry, entry.first_op, function.location)
        cells = start.insert(memref.AllocaOp.get(type, shape=[len(values)]))
        for cell, value in enumerate(values):
            emit = _after(value.owner, cells)
            emit.insert(memref.StoreOp.get(value, cells, [emit.index(cell)]))
            for use in uses[value]:
                emit = Emitter.before(use.operation)
                load = memref.LoadOp.get(cells, [emit.index(cell)])
                use.operation.operands[use.index] = emit.value(load)
