"""
A `linalg` op on buffers that overlap, or that repeat a cell, means its loops in the order written.
A copy between such buffers reads all of its source first, and then writes in that order.

The rules and the lowerings of these ops take all elements to be apart, so such an op must be
restated before either sees it.
"""

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ad_dialect.support.emit import Emitter
from ad_dialect.support.layouts import has_distinct_cells, may_repeat_cells
from ad_dialect.support.overlaps import Overlaps


def order_overlapping_ops(module: ModuleOp) -> None:
    order_overlapping_copies(module)
    ops = [
        op
        for op in module.walk()
        if op.name.startswith("linalg.")
        and op.regions
        and any(isinstance(type, MemRefType) for type in op.operand_types)
    ]
    if ops:
        _order(module, ops)


def order_overlapping_copies(module: ModuleOp) -> None:
    copies = [op for op in module.walk() if isinstance(op, memref.CopyOp)]
    if not copies:
        return
    from ad_dialect.expansions.indexing import allocate, copy_into, extents, require_equal

    overlaps = Overlaps(module)
    has_windows = any(map(may_repeat_cells, module.walk()))
    for op in copies:
        source, target, emit = op.source, op.destination, Emitter.before(op)
        if not (isa(source.type, MemRefType) and isa(target.type, MemRefType)):
            continue
        if overlaps.may_overlap(source, target):
            type = MemRefType(source.type.element_type, source.type.shape)
            between = allocate(emit, type, extents(emit, source))
            emit.insert(memref.CopyOp(source, between))
            Emitter.after(op).insert(memref.DeallocOp.get(between))
            op.operands[0] = between
        if has_windows and not has_distinct_cells(target):
            for sizes in zip(extents(emit, op.source), extents(emit, target)):
                require_equal(emit, *sizes, "cannot copy between buffers of different extents")
            copy_into(emit, op.source, target)
            Rewriter.erase_op(op)


def _order(module: ModuleOp, ops: list[Operation]) -> None:
    # Other programs do not pay for importing `linalg`.
    from xdsl.dialects.linalg.ops import GenericOp

    from ad_dialect.expansions.generic import GENERALIZE, accesses, once_each
    from ad_dialect.expansions.loops import to_loops
    from ad_dialect.expansions.table import replace

    overlaps = Overlaps(module)
    has_windows = any(map(may_repeat_cells, module.walk()))

    def repeats_cells(op: Operation) -> bool:
        """An input counts, because its shadow is an output of the pullback."""
        return has_windows and not all(map(has_distinct_cells, op.operands))

    def reads_its_own_writes(op: Operation) -> bool:
        """Other than point for point."""
        inputs, outputs = accesses(op)
        return any(
            isinstance(other.array.type, MemRefType)
            and not (other in inputs and other == output and once_each(output.map))
            and overlaps.may_overlap(other.array, output.array)
            for index, output in enumerate(outputs)
            for other in (*inputs, *outputs[:index])
        )

    for op in [op for op in ops if repeats_cells(op) or reads_its_own_writes(op)]:
        if not isinstance(op, GenericOp):
            GENERALIZE[type(op)](op, Emitter.before(op))
            named, op = op, op.prev_op
            replace(named, ())
        assert isinstance(op, GenericOp)
        to_loops(op, Emitter.before(op), as_written=True)
        replace(op, ())
