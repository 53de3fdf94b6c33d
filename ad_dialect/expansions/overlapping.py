"""
A `linalg` op on buffers that overlap, or that repeat a cell, means its loops in the order written.

The rules and the lowering of `linalg` take all elements to be apart, so such an op must be restated
before either sees it.
"""

from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation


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


def _order(module: ModuleOp, ops: list[Operation]) -> None:
    # Other programs do not pay for importing `linalg`.
    from xdsl.dialects.linalg.ops import GenericOp

    from ad_dialect.expansions.generic import GENERALIZE, accesses, once_each
    from ad_dialect.expansions.loops import to_loops
    from ad_dialect.expansions.table import replace
    from ad_dialect.support.emit import Emitter
    from ad_dialect.support.layouts import has_distinct_cells, may_repeat_cells
    from ad_dialect.support.overlaps import Overlaps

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
