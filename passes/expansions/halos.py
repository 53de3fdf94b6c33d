"""
The `ad-fold-halos` pass.

xDSL's stencil lowering takes a view only to move the origin of a field. Its loops then reach the
halo by indices outside of that view, which the bounds checks and the analyses do not allow for.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import prod

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, StridedLayoutAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from ad_dialect.cfg import blocks_on_cycles
from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.expansions.table import replace

_Access = memref.LoadOp | memref.StoreOp
_Cycles = Callable[[Region], set[Block]]
_LOOPS = (scf.ParallelOp, scf.ForOp, scf.WhileOp)


def _accesses(buffer: SSAValue) -> list[_Access]:
    users = (use.operation for use in buffer.uses)
    return [user for user in users if isinstance(user, _Access) and user.memref is buffer]


def _is_in_loop(op: Operation, cycles: _Cycles) -> bool:
    """Lowering a stencil further leaves nothing else to know it by."""
    while (block := op.parent) is not None and block.parent and (parent := block.parent_op()):
        if isinstance(parent, _LOOPS) or block in cycles(block.parent):
            return True
        op = parent
    return False


def _redirect(access: _Access, buffer: SSAValue, indices: list[SSAValue]) -> None:
    stored = access.operands[:1] if isinstance(access, memref.StoreOp) else ()
    access.operands = [*stored, buffer, *indices]


def _fold_view(view: memref.SubviewOp, cycles: _Cycles) -> None:
    whole, offsets = shape_of(view.source.type), view.static_offsets.get_values()
    only_shifts = (
        len(view.operands) == 1
        and DYNAMIC_INDEX not in whole
        and set(view.static_strides.get_values()) == {1}
        and len(shape_of(view.result.type)) == len(whole)
    )
    accesses = _accesses(view.result)
    if not only_shifts or not any(_is_in_loop(access, cycles) for access in accesses):
        return
    for access in accesses:
        emit = Emitter.before(access)
        indices = [(emit(index) + offset).value for index, offset in zip(access.indices, offsets)]
        _redirect(access, view.source, indices)
    if not view.result.uses:
        view.detach()
        view.erase()


def _fold_allocation(allocation: memref.AllocOp, cycles: _Cycles) -> None:
    """The offset does not tell how far the origin moved along each axis, so the axes are joined."""
    type, buffer = allocation.memref.type, allocation.memref
    layout, shape = type.layout, type.get_shape()
    if not isinstance(layout, StridedLayoutAttr) or allocation.operands:
        return
    strides = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    if (offset := layout.get_offset()) is None or list(layout.get_strides()) != strides:
        return
    accesses = _accesses(buffer)
    frees = [use.operation for use in buffer.uses if isinstance(use.operation, memref.DeallocOp)]
    if len(accesses) + len(frees) < buffer.uses.get_length():
        return
    if not any(_is_in_loop(access, cycles) for access in accesses):
        return
    cells = MemRefType(type.element_type, [prod(shape) + max(offset, 0)])
    flat = Emitter.before(allocation).value(memref.AllocOp((), (), cells, allocation.alignment))
    for access in accesses:
        emit = Emitter.before(access)
        terms = (emit(index) * stride for index, stride in zip(access.indices, strides))
        _redirect(access, flat, [sum(terms, emit(emit.index(offset))).value])
    replace(allocation, [flat])


def fold_halos(module: ModuleOp) -> None:
    found: list[Operation] = [
        op for op in module.walk() if isinstance(op, memref.SubviewOp | memref.AllocOp)
    ]
    cycles = cache(blocks_on_cycles)
    # The view of a view goes first.
    for op in reversed(found):
        if isinstance(op, memref.SubviewOp):
            _fold_view(op, cycles)
        elif isinstance(op, memref.AllocOp):
            _fold_allocation(op, cycles)


@dataclass(frozen=True)
class FoldHalosPass(ModulePass):
    """
    Has the loads and stores of loops go to the buffer of static shape behind a view with constant
    offsets, so that a stencil may leave the view but not the buffer.
    It runs where `ad-decompose` does.
    """

    name = "ad-fold-halos"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        fold_halos(op)
