"""
A `linalg` op on buffers that overlap, or that repeat a cell, means its loops in the order written.
A copy between such buffers reads all of its source first, and then writes in that order.

The rules and the lowerings of these ops take all elements to be apart, so such an op must be
restated before either sees it. If only a caller outside the module could make the buffers of a
`linalg` op overlap, the op keeps its structure and asserts that they do not.
"""

from xdsl.dialects import cf, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp, NoneAttr
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.passes.analysis.layouts import has_distinct_cells, may_repeat_cells
from silad.passes.analysis.module_aliasing import ModuleAliases
from silad.passes.expansions.addresses import are_apart

_OVERLAP = "an output overlaps another operand, which only a call within the module may cause"


def order_overlapping_ops(module: ModuleOp) -> None:
    ops = [
        op
        for op in module.walk()
        if op.name.startswith("linalg.")
        and op.regions
        and any(isinstance(type, MemRefType) for type in op.operand_types)
    ]
    if ops:
        _order(module, ops)


def _is_contiguous(op: memref.CopyOp) -> bool:
    return all(isa(t, MemRefType) and isinstance(t.layout, NoneAttr) for t in op.operand_types)


def order_overlapping_copies(module: ModuleOp, *, contiguous: bool = False) -> None:
    """
    With `contiguous`, also the copies between buffers of the default layout. The back end moves
    those safely, so only a derivative needs it.
    """
    copies = [op for op in module.walk() if isinstance(op, memref.CopyOp)]
    copies = [op for op in copies if contiguous or not _is_contiguous(op)]
    if not copies:
        return
    from silad.passes.expansions.indexing import allocate, copy_into, extents, require_equal

    overlaps = ModuleAliases(module, from_outside=True)
    has_windows = any(map(may_repeat_cells, module.walk()))
    for op in copies:
        source, target, emit = op.source, op.destination, Emitter.before(op)
        if not (isa(source.type, MemRefType) and isa(target.type, MemRefType)):
            continue
        if overlaps.may_be_same(source, target):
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

    from silad.mlir_dialects.facts.indexing_maps import once_each
    from silad.passes.analysis.linalg_operands import accesses
    from silad.passes.expansions.generic import GENERALIZE
    from silad.passes.expansions.loops import to_loops
    from silad.passes.expansions.table import replace

    within_module, from_outside = ModuleAliases(module), ModuleAliases(module, from_outside=True)
    has_windows = any(map(may_repeat_cells, module.walk()))

    def repeats_cells(op: Operation) -> bool:
        """An input counts, because its shadow is an output of the pullback."""
        return has_windows and not all(map(has_distinct_cells, op.operands))

    def rivals(op: Operation) -> list[tuple[SSAValue, SSAValue]]:
        """The outputs, each with an operand that it must not meet other than point for point."""
        inputs, outputs = accesses(op)
        return [
            (other.array, output.array)
            for index, output in enumerate(outputs)
            for other in (*inputs, *outputs[:index])
            if isinstance(other.array.type, MemRefType)
            and not (other in inputs and other == output and once_each(output.map))
        ]

    unordered: list[Operation] = []
    for op in ops:
        pairs = dict.fromkeys(rivals(op))
        if repeats_cells(op) or any(within_module.may_be_same(*pair) for pair in pairs):
            unordered.append(op)
            continue
        emit = Emitter.before(op)
        for pair in pairs:
            if from_outside.may_be_same(*pair):
                emit.insert(cf.AssertOp(are_apart(emit, *pair).value, _OVERLAP))

    for op in unordered:
        if not isinstance(op, GenericOp):
            named = op
            GENERALIZE[type(named)](named, Emitter.before(named))
            op = named.prev_op  # On buffers it has no results by which to find the new op.
            replace(named, ())
        assert isinstance(op, GenericOp)
        to_loops(op, Emitter.before(op), as_written=True)
        replace(op, ())
