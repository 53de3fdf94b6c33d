"""
The `ad-fold-halos` pass.

xDSL's stencil lowering takes a view only to move the origin of a field. Its loops then reach the
halo by indices outside of that view, which the bounds checks and the analyses do not allow for.
"""

from dataclasses import dataclass
from math import prod

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp, StridedLayoutAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect.emit import Emitter, constant_value
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.expansions.table import replace

_Access = memref.LoadOp | memref.StoreOp


def _accesses(buffer: SSAValue) -> list[_Access]:
    users = (use.operation for use in buffer.uses)
    return [user for user in users if isinstance(user, _Access) and user.memref is buffer]


def _first_value(index: SSAValue) -> int | None:
    """Of a loop's counter plus a constant, if that is known."""
    owner = index.owner
    if isinstance(owner, Block):
        loop = owner.parent_op()
        if not isinstance(loop, scf.ForOp) or index is not owner.args[0]:
            return None
        start = constant_value(loop.lb)
        return None if start is None else int(start)
    if isinstance(owner, arith.AddiOp) and (shift := constant_value(owner.rhs)) is not None:
        start = _first_value(owner.lhs)
        return None if start is None else start + int(shift)
    return None


def _is_of_a_stencil(access: _Access) -> bool:
    """It is in an `scf.parallel`, or in a loop that was one and plainly starts below zero."""
    parent = access.parent_op()
    while parent is not None and not isinstance(parent, scf.ParallelOp):
        parent = parent.parent_op()
    return parent is not None or any((_first_value(index) or 0) < 0 for index in access.indices)


def _redirect(access: _Access, buffer: SSAValue, indices: list[SSAValue]) -> None:
    stored = access.operands[:1] if isinstance(access, memref.StoreOp) else ()
    access.operands = [*stored, buffer, *indices]


def _fold_view(view: memref.SubviewOp) -> None:
    whole, offsets = shape_of(view.source.type), view.static_offsets.get_values()
    only_shifts = (
        len(view.operands) == 1
        and set(view.static_strides.get_values()) == {1}
        and len(shape_of(view.result.type)) == len(whole)
    )
    accesses = _accesses(view.result)
    if not only_shifts or not any(map(_is_of_a_stencil, accesses)):
        return
    for access in accesses:
        emit = Emitter.before(access)
        indices = [(emit(index) + offset).value for index, offset in zip(access.indices, offsets)]
        _redirect(access, view.source, indices)
    if not view.result.uses:
        view.detach()
        view.erase()


def _fold_allocation(allocation: memref.AllocOp) -> None:
    """The offset does not tell how far the origin moved along each axis, so the axes are joined."""
    type, buffer = allocation.memref.type, allocation.memref
    layout, shape = type.layout, type.get_shape()
    if not isinstance(layout, StridedLayoutAttr) or allocation.operands:
        return
    strides = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    if not (offset := layout.get_offset()) or list(layout.get_strides()) != strides:
        return
    accesses = _accesses(buffer)
    frees = [use.operation for use in buffer.uses if isinstance(use.operation, memref.DeallocOp)]
    if len(accesses) + len(frees) < buffer.uses.get_length():
        return
    if not any(map(_is_of_a_stencil, accesses)):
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
    # The view of a view goes first.
    for op in reversed(found):
        if isinstance(op, memref.SubviewOp):
            _fold_view(op)
        elif isinstance(op, memref.AllocOp):
            _fold_allocation(op)


@dataclass(frozen=True)
class FoldHalosPass(ModulePass):
    """
    Has the loads and stores of a stencil's loops go to the buffer behind a view with constant
    offsets, so that they may leave the view but not the buffer. It runs where `ad-decompose` does.
    """

    name = "ad-fold-halos"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        fold_halos(op)
