"""
Reverse mode for `linalg.generic`: one generic for each active operand, which adds to its adjoint.

That is all for maps, sums and contractions. A recurrent output, such as a product, is
first unrolled: one generic notes its running value at every point, and one that runs the other way
notes its adjoint. Nothing divides or compares with the final value, so zeros and ties come out as
they do in a loop.
"""

from collections.abc import Mapping, Sequence

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import MemRefType, StridedLayoutAttr
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Block, SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.tangents import AddOp, ZeroOp
from ad_dialect.tape import OwnOp
from silad.mlir_dialects.facts.indexing_maps import once_each, plain_loops, projection
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.linalg_operands import IndexedOperand
from silad.passes.autodiff.engine.transpose import Transposer
from silad.passes.autodiff.rules.linalg.body import BodyCopy
from silad.passes.autodiff.rules.linalg.forward import active_outputs
from silad.passes.autodiff.rules.linalg.structure import (
    ArrayBuilder,
    Role,
    dense_copy,
    is_array,
    operands_of,
)
from silad.passes.autodiff.rules.tensor import primal_extents, running_adjoint
from silad.passes.expansions.generic import bound_sources, fill, pointwise
from silad.passes.expansions.indexing import (
    as_values,
    dynamic_extents,
    extents,
    is_tensor,
    read,
    shape_of,
)
from silad.passes.expansions.table import inline, replace
from silad.passes.expansions.tensor import extract_slice, sizes_of


def _last_index(emit: Emitter, size: int | SSAValue) -> int | SSAValue:
    return size - 1 if isinstance(size, int) else (emit(size) - 1).value


def _flip(emit: Emitter, access: IndexedOperand, loops: set[int]) -> IndexedOperand:
    """The array with its elements in the opposite order along these loops."""
    array, map = access
    flipped = [not loops.isdisjoint(expr.used_dims()) for expr in map.results]
    if not any(flipped):
        return access
    sizes = sizes_of(emit, array)
    offsets = [_last_index(emit, size) if flip else 0 for size, flip in zip(sizes, flipped)]
    strides = [-1 if flip else 1 for flip in flipped]
    if is_tensor(array):
        return IndexedOperand(
            extract_slice(emit, array, (offsets, sizes, strides), array.type), map
        )
    layout = StridedLayoutAttr([None] * len(sizes), None)
    type = MemRefType(element_of(array.type), shape_of(array.type), layout)
    view = memref.SubviewOp.get(array, offsets, sizes, as_values(emit, strides), type)
    return IndexedOperand(emit.value(view), map)


class GenericPullback:
    """Operands are known by their numbers: the inputs, and then the outputs."""

    def __init__(self, op: linalg.GenericOp, tr: Transposer, tape: SSAValue):
        self.op, self.tr, self.tape = op, tr, tape
        self.builder = ArrayBuilder(tr.emit, bool(op.results))
        self.operands = operands_of(op)
        self.first_output = len(op.inputs)
        self.primals = [operand.access for operand in self.operands]
        self.seeds: dict[int, IndexedOperand] = {}
        """By the number of the output."""
        self._as_it_was: dict[SSAValue, SSAValue] = {}
        """For each buffer, itself or a copy with the contents that the op read."""

    def emit(self) -> None:
        op, lin = self.op, self.tr.lin
        for index in active_outputs(op, lin):
            self._take_seed(index)
        if not self.seeds:
            return
        running = [i for i, operand in enumerate(self.operands) if operand.role is Role.RECURRENT]
        if running:
            self._unroll(running)
        for index, (_, element, role) in enumerate(self.operands):
            if role in (Role.INPUT, Role.REPLACED) and lin.is_active(element):
                if self.tr.rules.value(element.type):
                    self._add_adjoint(index)
        self.builder.close()

    def _take_seed(self, index: int) -> None:
        """Finds the adjoint of an output. Only a sum passes it on to the output's old contents."""
        tr = self.tr
        (array, map), element, role = self.operands[self.first_output + index]
        if not self.op.results:
            seed = shadow = tr.lin.tangent(array)
            if role is not Role.SUM:
                seed = self.builder.copy(shadow)
                fill(tr.emit, tr.emit.value(ZeroOp(element.type)), shadow)
        elif role is Role.RECURRENT:
            seed = running_adjoint(tr, self.op.results[index])
        elif (seed := tr.take(self.op.results[index])) is None:
            return
        elif role is Role.SUM:
            tr.accumulate(array, seed)
        self.seeds[index] = IndexedOperand(seed, map)

    def _before_op(self, access: IndexedOperand) -> IndexedOperand:
        """An operand as the op found it. A buffer that changes afterwards is copied beforehand."""
        array, tr = access.array, self.tr
        reads = [read for read in tr.overwrites.reads_of(self.op) if read.reference is array]
        if reads and array not in self._as_it_was:
            if tr.overwrites.stays(reads[0]):
                tr.rereads(array)
                self._as_it_was[array] = array
            else:
                early = Emitter.before(self.op)
                self._as_it_was[array] = dense_copy(early, array)
                early.insert(OwnOp(self.tape, self._as_it_was[array]))
        return IndexedOperand(self._as_it_was.get(array, array), access.map)

    def _at_point(
        self, emit: Emitter, elements: Sequence[SSAValue], seeds: Sequence[int], wrt: Sequence[int]
    ) -> list[SSAValue]:
        """The adjoints of the operands `wrt`. `elements` are of all operands, then of the seeds."""
        count = len(self.operands)
        # A factor that varies is no constant, even while another's adjoint is taken.
        lin, arguments = self.tr.lin, self.op.body.block.args
        varied = [i for i, x in enumerate(arguments) if i in wrt or lin.is_active(x)]
        body = BodyCopy(self.op, lin, varied)
        return body.reverse(emit, elements[:count], dict(zip(seeds, elements[count:])), wrt)

    def _add_adjoint(self, index: int) -> None:
        """Emits the generic that adds to the adjoint of one operand."""
        tr = self.tr
        array, map = self.operands[index].access
        overwrites = False
        if not is_array(array):
            total = fill(tr.emit, tr.rules.zero(tr.emit, array), self.builder.new(array.type, ()))
        elif not is_tensor(array):
            total = tr.lin.tangent(array)
        elif (total := tr.take(array)) is None:
            overwrites = once_each(map)
            sizes = dynamic_extents(array.type, primal_extents(tr, array))
            total = tr.emit.value(
                tensor.EmptyOp(sizes, array.type) if overwrites else ZeroOp(array.type, sizes)
            )

        def body(emit: Emitter, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
            (part,) = self._at_point(emit, elements, list(self.seeds), [index])
            return [part if overwrites else emit.value(AddOp(elements[-1], part))]

        inputs = [*self.primals, *self.seeds.values()]
        (total,) = self.builder.generic(inputs, [IndexedOperand(total, map)], body, self._before_op)
        if not is_array(array):
            tr.accumulate(array, read(tr.emit, total, ()))
        elif is_tensor(array):
            tr.accumulate(array, total)

    def _unroll(self, running: Sequence[int]) -> None:
        """Replaces the recurrent outputs and their seeds with their values at every point."""
        emit, loops = self.tr.emit, self.op.get_num_loops()
        sources = bound_sources(self.primals)
        counts = [self._extents(array)[axis] for array, axis in (sources[d] for d in range(loops))]
        self._note_values(running, counts)
        # The loops that revisit an element of a recurrent output run the other way.
        parallel = [plain_loops(self.operands[index].access.map) for index in running]
        backwards = set(range(loops)) - set(range(loops)).intersection(*parallel)
        carried = [i for i in running if i - self.first_output in self.seeds]
        if not carried:
            return
        finals = [_flip(emit, self.seeds.pop(i - self.first_output), backwards) for i in carried]
        order = [*self.seeds, *(index - self.first_output for index in carried)]

        def body(emit: Emitter, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
            point = elements[: -len(carried)]
            adjoints = self._at_point(emit, point, order, carried)
            _count_backwards(emit.block, {loop: counts[loop] for loop in backwards})
            return [*adjoints, *point[-len(carried) :]]

        results = self.builder.generic(
            [*self.primals, *self.seeds.values()],
            [*finals, *(self._table(element_of(array.type), counts) for array, _ in finals)],
            body,
            lambda access: _flip(emit, self._spread(self._before_op(access), counts), backwards),
        )
        for index, initial, table in zip(carried, results, results[len(carried) :]):
            array, map = self.operands[index].access
            self._add_whole(array, _flip(emit, IndexedOperand(initial, map), backwards).array)
            everywhere = IndexedOperand(table, projection(loops, range(loops)))
            self.seeds[index - self.first_output] = _flip(emit, everywhere, backwards)

    def _extents(self, array: SSAValue) -> Sequence[SSAValue]:
        return primal_extents(self.tr, array) if is_tensor(array) else extents(self.tr.emit, array)

    def _table(self, element: Attribute, counts: Sequence[SSAValue]) -> IndexedOperand:
        """An array with an element for every point."""
        return IndexedOperand(
            self.builder.new(element, counts), projection(len(counts), range(len(counts)))
        )

    def _note_values(self, running: Sequence[int], counts: Sequence[SSAValue]) -> None:
        """Runs the op again, to make a table of each recurrent output before every point."""
        steady = [i for i in range(len(self.operands)) if i not in running]
        starts = [self._before_op(self.primals[index]) for index in running]
        tables = [self._table(element_of(array.type), counts) for array, _ in starts]

        def body(emit: Emitter, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
            known = dict(zip((*steady, *running), elements))
            values = inline(emit, self.op.body.block, [known[i] for i in sorted(known)])
            return [
                *(values[i - self.first_output] for i in running),
                *map(known.__getitem__, running),
            ]

        results = self.builder.generic(
            [self.primals[index] for index in steady],
            [*(IndexedOperand(self.builder.copy(array), map) for array, map in starts), *tables],
            body,
            self._before_op,
        )
        for index, table, filled in zip(running, tables, results[len(running) :]):
            self.primals[index] = IndexedOperand(filled, table.map)

    def _spread(self, access: IndexedOperand, counts: Sequence[SSAValue]) -> IndexedOperand:
        """The same elements, indexed by loops alone."""
        if access.map.is_projected_permutation():
            return access
        table = self._table(element_of(access.array.type), counts)
        (filled,) = self.builder.generic([access], [table], lambda _, elements: elements[:1])
        return IndexedOperand(filled, table.map)

    def _add_whole(self, array: SSAValue, adjoint: SSAValue) -> None:
        if is_tensor(array):
            return self.tr.accumulate(array, adjoint)
        shadow = self.tr.lin.tangent(array)
        pointwise(self.tr.emit, [adjoint], [shadow], lambda emit, x: [emit(AddOp(x[1], x[0]))])


def _count_backwards(body: Block, counts: Mapping[int, SSAValue]) -> None:
    """Makes `linalg.index` give, for these loops, the index before the arrays were flipped."""
    for op in list(body.ops):
        if isinstance(op, linalg.IndexOp) and (loop := op.dim.value.data) in counts:
            emit = Emitter.before(op)
            replace(op, [emit(counts[loop]) - 1 - emit(linalg.IndexOp(loop))])
