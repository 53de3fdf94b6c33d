"""
Reads the loops that gather and scatter as formulas, so that they fuse with their neighbours.

StableHLO's scatters are such loops, and so are the derivatives of all gathers.
"""

from collections.abc import Sequence

from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import IndexType, ShapedType
from xdsl.ir import Operation, SSAValue

from ad_dialect.runtime import CheckOp
from silad.mlir_dialects.facts.shaped import element_of, shape_of
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.constants import integer
from silad.passes.analysis.nesting import nested_ops
from silad.passes.editing import drop_arguments, drop_results
from silad.passes.expansions.indexing import is_tensor
from silad.passes.tensors.formulas import Formula, Outer, Position, Running, parts_of
from silad.passes.tensors.graph import Computed, Graph, Nest
from silad.passes.tensors.kinds import is_pure, only_reads
from silad.passes.tensors.operands import Operands
from silad.passes.tensors.subscripts import Index, Subscript, combination, counter_of

_MOST_OPS = 200
_DEEPEST_INDEX = 8
_BELOW = arith.CMPI_COMPARISON_OPERATIONS.index("ult")

_Cell = tuple[Formula, ...]


def _has_plain_shape(value: SSAValue) -> bool:
    shape = shape_of(value.type)
    return is_tensor(value) and bool(shape) and all(size > 1 for size in shape)


class _Body:
    """Runs a perfect nest of loops for one point. Each carried tensor may be used at one cell."""

    def __init__(self, graph: Graph, operands: Operands):
        self.formulas, self.operands = graph.formulas, operands
        self.extents: list[int] = []
        self.cells: dict[int, _Cell] = {}
        self.is_indirect = False
        """Whether some index depends on data."""
        self._counters: dict[SSAValue, Subscript] = {}
        self._values: dict[SSAValue, Formula] = {}
        self._versions: dict[SSAValue, tuple[int, Formula]] = {}
        """For a tensor, which carried one it is, and what it holds in that one's cell."""
        self.reads: dict[int, tensor.ExtractOp] = {}
        """An op that reads the cell of a carried tensor."""

    def _subscript(self, value: SSAValue, depth: int = 0) -> Subscript | None:
        op = value.owner
        if value in self._counters or not isinstance(value.type, IndexType):
            return self._counters.get(value)
        if (number := integer(value)) is not None:
            return Subscript(number)
        if depth == _DEEPEST_INDEX or not isinstance(
            op, arith.AddiOp | arith.SubiOp | arith.MaxSIOp
        ):
            return None
        lhs, rhs = (self._subscript(operand, depth + 1) for operand in op.operands)
        if lhs is None or rhs is None:
            return None
        if isinstance(op, arith.MaxSIOp):
            return None if lhs.terms or rhs.terms else max(lhs, rhs)
        return combination(0, [(lhs, 1), (rhs, 1 if isinstance(op, arith.AddiOp) else -1)])

    def _formula(self, value: SSAValue) -> Formula:
        if (subscript := self._subscript(value)) is not None:
            return self.formulas.position(subscript)
        return self._values.get(value) or self.formulas.outer(value)

    def run(self, loop: scf.ForOp, held: Sequence[Formula]) -> list[Formula] | None:
        """From what the carried tensors hold in their cells to what they hold afterwards."""
        start, stop, step = (self._subscript(bound) for bound in (loop.lb, loop.ub, loop.step))
        if start != Subscript(0) or step != Subscript(1):
            return None
        if stop is None or stop.terms or stop.offset < 2:
            return None
        body = loop.body.block
        self._counters[body.args[0]] = counter_of(len(self.extents))
        self.extents.append(stop.offset)
        self._versions.update(zip(body.args[1:], enumerate(held)))
        *ops, end = body.ops
        if ops and isinstance(inner := ops[-1], scf.ForOp):
            is_perfect = [*inner.iter_args, *inner.results] == [*body.args[1:], *end.operands]
            is_perfect &= all(carried.has_one_use() for carried in body.args[1:])
            if is_perfect and all(self._access(op) or self._on_numbers(op) for op in ops[:-1]):
                return self.run(inner, held)
            return None
        if not all(self._access(op) or self._on_numbers(op) for op in ops):
            return None
        last = [self._versions.get(value, (-1, None)) for value in terminator(body).operands]
        found = [held for at, (number, held) in enumerate(last) if held and number == at]
        return found if len(found) == len(last) else None

    def _on_numbers(self, op: Operation) -> bool:
        if isinstance(op, CheckOp):
            return self._holds(op.condition)
        types = (*op.operand_types, *op.result_types)
        if not is_pure(op) or len(op.results) != 1 or any(isinstance(t, ShapedType) for t in types):
            return False
        operands = list(map(self._formula, op.operands))
        self._values[op.results[0]] = self.formulas.applied(op, op.results[0].type, operands)
        return True

    def _holds(self, condition: SSAValue) -> bool:
        """For the check of an index that the bounds of the loops keep within its axis."""
        test = condition.owner
        if not isinstance(test, arith.CmpiOp) or test.predicate.value.data != _BELOW:
            return False
        index, size = self._subscript(test.lhs), integer(test.rhs)
        return index is not None and size is not None and index.plainly_fits(size, self.extents)

    def direct(self, cell: _Cell, array: SSAValue) -> Index | None:
        """The cell as an index, if it depends on the counters alone and is within the array."""
        index = tuple(part.subscript for part in cell if isinstance(part, Position))
        pairs = zip(index, shape_of(array.type))
        fits = all(subscript.plainly_fits(size, self.extents) for subscript, size in pairs)
        return index if len(index) == len(cell) and fits else None

    def _access(self, op: Operation) -> bool:
        if not isinstance(op, tensor.ExtractOp | tensor.InsertOp):
            return False
        array = op.tensor if isinstance(op, tensor.ExtractOp) else op.dest
        cell = tuple(map(self._formula, op.indices))
        if not _has_plain_shape(array) or any(part.running for part in cell):
            return False
        self.is_indirect |= self.direct(cell, array) is None
        if array not in self._versions:
            if isinstance(op, tensor.ExtractOp):
                self._values[op.result] = self.read(op, array, cell)
            return isinstance(op, tensor.ExtractOp)
        number, held = self._versions[array]
        if isinstance(op, tensor.ExtractOp):
            self._values[op.result], self.reads[number] = held, op
        else:
            self._versions[op.result] = number, self._formula(op.scalar)
        return self.cells.setdefault(number, cell) == cell

    def read(self, model: tensor.ExtractOp, array: SSAValue, cell: _Cell) -> Formula:
        if (index := self.direct(cell, array)) is not None:
            return self.operands.element(array, index)
        operands = (self.formulas.outer(array), *cell)
        return self.formulas.applied(model, element_of(array.type), operands)


def _visiting_point(
    index: Index | None, shape: Sequence[int], extents: Sequence[int]
) -> Index | None:
    """If the loops visit each element once, their counters at the element with a given index."""
    point: dict[int, Subscript] = {}
    for axis, (subscript, size) in enumerate(zip(index or (), shape)):
        if len(subscript.terms) != 1:
            return None
        ((loop, slope),) = subscript.terms
        if abs(slope) != 1 or extents[loop] != size:
            return None
        point[loop] = Subscript(subscript.offset, ((axis, slope),))
    is_whole = len(point) == len(extents) == len(shape)
    return tuple(point[loop] for loop in range(len(extents))) if is_whole else None


def _stop_carrying_invariants(loop: scf.ForOp) -> None:
    """A pullback carries the adjoints that it only reads."""
    body, end = loop.body.block, terminator(loop.body.block)
    same = {k for k, value in enumerate(end.operands) if value is body.args[k + 1]}
    if not same or len(same) == len(loop.results):
        return
    for position in same:
        for value in (body.args[position + 1], loop.results[position]):
            value.replace_all_uses_with(loop.iter_args[position])
    kept = [value for k, value in enumerate(loop.iter_args) if k not in same]
    loop.operands = [loop.lb, loop.ub, loop.step, *kept]
    end.operands = [value for k, value in enumerate(end.operands) if k not in same]
    drop_arguments(body, [position + 1 for position in same])
    drop_results(loop, same)


def raise_loop(graph: Graph, operands: Operands, loop: scf.ForOp) -> bool:
    """Whether the graph stands for the loop."""
    _stop_carrying_invariants(loop)
    formulas, initial = graph.formulas, list(loop.iter_args)
    if loop.attributes or not initial or not all(map(_has_plain_shape, initial)):
        return False
    if len(nested_ops(loop.regions)) > _MOST_OPS:
        return False
    body = _Body(graph, operands)
    before = [formulas.running(number) for number in range(len(initial))]
    if (after := body.run(loop, before)) is None or not body.is_indirect:
        return False
    points = {
        number: _visiting_point(
            body.direct(cell, initial[number]), shape_of(initial[number].type), body.extents
        )
        for number, cell in body.cells.items()
    }
    scattered = {n for n, point in points.items() if point is None and after[n] is not before[n]}
    if any(after[n].running & scattered - {n} for n in range(len(initial))):
        return False

    def as_given(leaf: Formula) -> Formula:
        """A cell that no other point writes holds what it did before the loops."""
        if not isinstance(leaf, Running):
            return leaf
        number = leaf.output
        if number in scattered:
            return formulas.running(0)
        return body.read(body.reads[number], initial[number], body.cells[number])

    for number, result in enumerate(loop.results):
        start = operands.tensor(initial[number])
        if after[number] is before[number]:
            operands.define(result, start)
            continue
        (formula,) = formulas.rewritten([after[number]], as_given)
        if (point := points[number]) is not None:
            made = graph.pointwise(
                start.shape, start.element, formulas.at(formula, point), loop.location
            )
        else:
            nest = Nest(tuple(body.extents), loop.location)
            made = Computed(
                start.shape, start.element, nest, (), formula, start, body.cells[number]
            )
            made = graph.only_output(made)
        if isinstance(made, Computed) and _gathers_what_changes(made, loop):
            made.nest.is_kept = True
        operands.define(result, made)
    return True


def _gathers_what_changes(made: Computed, loop: Operation) -> bool:
    """To gather later would have an update in between copy the whole tensor."""
    sources = (part.value for part in parts_of(made.formulas) if isinstance(part, Outer))
    uses = (use for source in filter(is_tensor, sources) for use in source.uses)
    return not all(use.operation is loop or only_reads(use.operation, use.index) for use in uses)
