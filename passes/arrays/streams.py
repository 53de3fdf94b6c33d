"""
Hands the elements that a loop appends, as `filter` does, straight to the one loop that reads them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import yielded
from silad.passes.analysis.constants import integer
from silad.passes.analysis.loops import counter
from silad.passes.analysis.nesting import nested_ops, with_contents
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays.cells import Index, as_sum, cell_at
from silad.passes.arrays.postponing import Postponement
from silad.passes.arrays.temporaries import ops_until
from silad.passes.editing import erase, move_before, replace
from silad.passes.simplify.hoist_copies import Versions

_MOST_COPIED_OPS = 300

Element = dict[int, SSAValue]
"""The value of each field."""


class _Append(NamedTuple):
    end: rt.SetLengthOp
    elements: list[Element]


class _Appends:
    """Checks that a loop does nothing to an array but append whole elements, and lists them."""

    def __init__(self, loop: scf.ForOp, versions: Versions, stride: int):
        self._versions, self._stride = versions, stride
        self.found: list[_Append] = []
        self.ops: list[Operation] = []
        """Those that go with the array."""
        self.are_all = self._visit(loop.body.block, {})

    def _visit(self, block: Block, beyond: dict[SSAValue, int]) -> bool:
        """`beyond` says by how much some values exceed the length."""
        written: dict[int, Element] = {}
        for op in block.ops:
            if op in self._versions.copies:
                self.ops += with_contents([op])
            elif op.regions:
                count, known = len(self.found), beyond if type(op) is scf.IfOp else {}
                blocks = (inner for region in op.regions for inner in region.blocks)
                if not all(self._visit(inner, dict(known)) for inner in blocks):
                    return False
                if len(self.found) > count:
                    beyond = {}
                    if written:
                        return False
            elif type(op) is arith.AddiOp and op.lhs in beyond:
                if (step := integer(op.rhs)) is not None:
                    beyond[op.result] = beyond[op.lhs] + step
            elif op.next_op is not None and any(v in self._versions.values for v in op.operands):
                self.ops.append(op)
                if not self._access(op, beyond, written):
                    return False
        return not written

    def _access(
        self, op: Operation, beyond: dict[SSAValue, int], written: dict[int, Element]
    ) -> bool:
        if type(op) is rt.LengthOp:
            beyond[op.result] = 0
        elif type(op) is rt.StoreOp:
            cell = cell_at(op.offset, self._stride)
            if cell is None or len(cell.element.terms) != 1:
                return False
            ((start, factor),), distance = cell.element
            if factor != 1 or start not in beyond:
                return False
            written.setdefault(beyond[start] + distance, {})[cell.field] = op.value
        elif type(op) is rt.SetLengthOp:
            count = beyond.get(op.length, 0)
            if count <= 0 or len(written) != count or written.keys() != set(range(count)):
                return False
            self.found.append(_Append(op, [written.pop(index) for index in range(count)]))
            beyond.update({value: excess - count for value, excess in beyond.items()})
        else:
            return type(op) in (rt.SizeOp, rt.IsUniqueOp) and self._only_decides_copies(op)
        return True

    def _only_decides_copies(self, op: Operation) -> bool:
        users = [use.operation for result in op.results for use in result.uses]
        return all(
            user in self._versions.copies
            or (type(user) in (arith.CmpiOp, arith.AndIOp) and self._only_decides_copies(user))
            for user in users
        )


class _Reader(NamedTuple):
    loop: scf.ForOp
    stride: int
    fields: dict[rt.LoadOp, int]


def _only_reader(array: SSAValue, producer: scf.ForOp) -> _Reader | None:
    """A loop over all elements in order, before the end of which nothing else needs the length."""
    users = [use.operation for use in array.uses]
    loads = [user for user in users if type(user) is rt.LoadOp]
    lengths = [user for user in users if type(user) is rt.LengthOp]
    releases = [user for user in users if type(user) is rt.ReleaseOp]
    if not loads or len(lengths) != 1 or len(users) != len(loads) + len(releases) + 1:
        return None
    loop, count = loads[0].parent_op(), lengths[0].result
    if type(loop) is not scf.ForOp or loop.parent is not producer.parent or loop.attributes:
        return None
    if (integer(loop.lb), integer(loop.step)) != (0, 1) or loop.ub is not count:
        return None
    early = set(with_contents(ops_until(producer, [loop]) or ()))
    if sum(use.operation in early for use in count.uses) != 1:
        return None
    terms = as_sum(loads[0].offset).terms
    if len(terms) != 1 or (stride := terms[0][1]) <= 0:
        return None
    fields: dict[rt.LoadOp, int] = {}
    for load in loads:
        cell = cell_at(load.offset, stride)
        if cell is None or cell.element != Index.of(counter(loop)) or not loop.is_ancestor(load):
            return None
        fields[load] = cell.field
    return _Reader(loop, stride, fields)


class _Variable:
    """In memory, from which `ad-promote-memory` takes it through the producer's branches."""

    def __init__(self, emit: Emitter, initial: SSAValue):
        self._zero, self._type = emit.i64(0), initial.type
        self._cell = emit.value(rt.AllocOp(self._zero))
        self.set(emit, initial)

    def get(self, emit: Emitter) -> SSAValue:
        return emit.value(rt.LoadOp(self._cell, self._zero, self._type))

    def set(self, emit: Emitter, value: SSAValue) -> None:
        emit.insert(rt.StoreOp(value, self._cell, self._zero))


def _read_element(
    emit: Emitter, reader: _Reader, index: SSAValue, element: Element, state: Sequence[_Variable]
) -> None:
    body = reader.loop.body.block
    values = dict[SSAValue, SSAValue](zip(body.args, (index, *(each.get(emit) for each in state))))
    for op in list(body.ops)[:-1]:
        emit.insert(op.clone(values))
    for variable, value in zip(state, yielded(body)):
        variable.set(emit, values.get(value, value))
    for load, field in reader.fields.items():
        copy = values[load.result].owner
        assert isinstance(copy, Operation)
        replace(copy, [element[field]])


def _stream(producer: scf.ForOp, versions: Versions, appends: _Appends, reader: _Reader) -> None:
    (empty,), (array,) = producer.iter_args, producer.results
    emit = Emitter.before(reader.loop)
    length = _Variable(emit, emit.i64(0))
    state = [_Variable(emit, initial) for initial in reader.loop.iter_args]
    move_before(producer, reader.loop)
    for end, elements in appends.found:
        inner = Emitter.before(end)
        for distance, element in enumerate(elements):
            _read_element(
                inner, reader, (inner(length.get(inner)) + distance).value, element, state
            )
        length.set(inner, end.length)
    for op in versions.lengths:
        if op.results:
            op.results[0].replace_all_uses_with(length.get(Emitter.before(op)))
    for use in list(array.uses):
        if type(use.operation) is rt.LengthOp:
            use.operation.result.replace_all_uses_with(length.get(emit))
    replace(reader.loop, [variable.get(emit) for variable in state])
    # What is left only writes to the first allocation, and so is dead code.
    for value in versions.values:
        value.replace_all_uses_with(empty)
    for branch in versions.copies:
        erase(branch)


def stream_appends(allocation: rt.AllocOp, program: ModuleSummary) -> bool:
    """Tells whether it did. `ad-promote-memory` and `ad-fold` must follow."""
    empty = allocation.result
    producer = empty.get_user_of_unique_use()
    if type(producer) is not scf.ForOp or producer.parent is not allocation.parent:
        return False
    if len(producer.results) != 1 or producer.attributes or allocation.destructor is not None:
        return False
    if (reader := _only_reader(producer.results[0], producer)) is None:
        return False
    versions = Versions(producer, producer.body.block.args[1])
    if not versions.is_private or producer.results[0] not in versions.values:
        return False
    appends = _Appends(producer, versions, reader.stride)
    elements = [element for append in appends.found for element in append.elements]
    size = len(nested_ops(reader.loop.regions))
    if not appends.are_all or size * (len(elements) - 1) > _MOST_COPIED_OPS:
        return False
    for load, field in reader.fields.items():
        if any(field not in each or each[field].type != load.result.type for each in elements):
            return False
    later = Postponement(producer, set(appends.ops), producer.results[0], [reader.loop], program)
    if not later.is_possible or (later.may_trap and later.crosses_output):
        return False
    later.keep_sources_alive()
    _stream(producer, versions, appends, reader)
    return True
