"""
The `ad-localize-arrays` pass.

An array that one iteration makes, fills and drops needs no count, and no shadow that is looked up.
As a `memref` it is known to be private: the reverse sweep can run the iteration again, and vector
code can give the array a dimension of lanes.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX, Emitter
from silad.passes.analysis.constants import integer
from silad.passes.analysis.nesting import loop_around, nested_ops
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import replace
from silad.passes.simplify.cell_offsets import (
    SIZES,
    NumberAccess,
    access_buffer_instead,
    copy_in_a_loop,
    is_multiple,
    quotient,
)
from silad.passes.simplify.fold import fold
from silad.passes.simplify.hoist import hoist
from silad.passes.simplify.promote_memory import promote_memory
from silad.passes.simplify.remove_refcounts import remove_refcounts

_ON_THE_HEADER = (rt.LengthOp, rt.SetLengthOp, rt.RetainOp, rt.ReleaseOp, rt.SizeOp)


def _element_of(user: Operation) -> Attribute | None:
    """The type of the numbers that an op reads or writes, if it only touches whole ones."""
    if type(user) is rt.CopyOp and user.element in SIZES:
        offsets = (user.source_offset, user.target_offset)
        is_aligned = all(is_multiple(offset, SIZES[user.element]) for offset in offsets)
        return user.element if is_aligned else None
    access = NumberAccess.of(user)
    return access.type if access is not None and access.is_aligned else None


def _users(allocation: rt.AllocOp) -> list[Operation]:
    return list(dict.fromkeys(use.operation for use in allocation.result.uses))


def _allocate_buffer(allocation: rt.AllocOp, element: Attribute) -> SSAValue:
    emit, size = Emitter.before(allocation), SIZES[element]
    if (known := integer(allocation.size)) is not None and known >= 0:
        return emit.value(memref.AllocOp.get(element, shape=[known // size]))
    if is_multiple(allocation.size, size):
        count = quotient(allocation.size, size, emit)
    else:
        count = emit.index_cast(emit(allocation.size).apply(arith.DivUIOp, size), INDEX)
    return emit.value(memref.AllocOp.get(element, shape=[DYNAMIC_INDEX], dynamic_sizes=[count]))


def _localize(allocation: rt.AllocOp) -> bool:
    """Moves the payload to a buffer. The header stays behind, for `promote_memory` to remove."""
    block = allocation.parent
    assert block is not None
    accesses = [user for user in _users(allocation) if not isinstance(user, _ON_THE_HEADER)]
    elements = set(map(_element_of, accesses))
    if len(elements) != 1 or (element := elements.pop()) is None:
        return False
    if any(block.find_ancestor_op_in_block(user) is None for user in accesses):
        return False
    for user in accesses:
        if type(user) is rt.CopyOp:
            copy_in_a_loop(user)
    buffer = _allocate_buffer(allocation, element)
    for user in _users(allocation):
        if access := NumberAccess.of(user):
            access_buffer_instead(user, access, buffer)
        elif type(user) is rt.SizeOp:
            replace(user, [allocation.size])
    allocation.operands = [Emitter.before(allocation).i64(0)]
    holders = {block.find_ancestor_op_in_block(use.operation) for use in buffer.uses}
    last: Operation = allocation
    while holders and last.next_op is not None:
        last = last.next_op
        holders.discard(last)
    Emitter.after(last).insert(memref.DeallocOp.get(buffer))
    return True


def localize_arrays(function: func.FuncOp, program: ModuleSummary) -> None:
    changed = False
    for op in nested_ops(function.regions):
        if type(op) is rt.AllocOp and op.destructor is None and loop_around(op) is not None:
            changed |= _localize(op)
    if changed:
        promote_memory(function, program)
        fold(function, program)
        remove_refcounts(function, program)
        hoist(function, program)


@dataclass(frozen=True)
class LocalizeArraysPass(ModulePass):
    """
    Turns an `rt.alloc` in a loop into a `memref.alloc`, if it holds numbers of one type and no
    reference to it is stored or passed on.
    """

    name = "ad-localize-arrays"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(localize_arrays)
