"""Has the ops that compute a part of a tensor write it in its place, where that saves a copy."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.indexing_maps import once_each
from silad.mlir_dialects.facts.shaped import shape_of
from silad.passes.analysis.linalg_operands import accesses
from silad.passes.editing import erase, move_before
from silad.passes.expansions.tensor import extract_slice, window

_MOST_INSERTS = 64
"""Windows are compared in pairs."""

_Slice = tensor.ExtractSliceOp | tensor.InsertSliceOp
_Box = Sequence[range]


def _box(op: _Slice) -> _Box | None:
    """The indices along each axis, if they are known and ascend."""
    lists = (each.get_values() for each in (op.static_offsets, op.static_sizes, op.static_strides))
    axes = list(zip(*lists))
    if any(min(offset, size, stride - 1) < 0 for offset, size, stride in axes):
        return None
    return [range(offset, offset + size * stride, stride) for offset, size, stride in axes]


def _are_apart(a: _Box, b: _Box) -> bool:
    return any(not x or not y or x[-1] < y[0] or y[-1] < x[0] for x, y in zip(a, b))


def before_other_inserts(op: tensor.ExtractSliceOp) -> SSAValue:
    """The tensor that has the same elements in the op's window, before any inserts beside it."""
    source, box = op.source, _box(op)
    for _ in range(_MOST_INSERTS):
        insert = source.owner
        if not isinstance(insert, tensor.InsertSliceOp):
            break
        if box is None or (other := _box(insert)) is None or not _are_apart(box, other):
            break
        source = insert.dest
    return source


def _drop_covered_fill(fill: linalg.FillOp) -> None:
    """Inserts may replace every element before any is read."""
    (value,), boxes = fill.results, list[_Box]()
    shape = shape_of(value.type)
    left = prod(shape)
    while left and DYNAMIC_INDEX not in shape and len(boxes) < _MOST_INSERTS:
        insert = value.get_user_of_unique_use()
        if not isinstance(insert, tensor.InsertSliceOp) or insert.dest is not value:
            return
        box = _box(insert)
        if box is None or not all(_are_apart(box, other) for other in boxes):
            return
        if not all(axis and axis[-1] < size for axis, size in zip(box, shape)):
            return
        boxes.append(box)
        value, left = insert.result, left - prod(map(len, box))
    if boxes and not left:
        fill.results[0].replace_all_uses_with(fill.outputs[0])
        erase(fill)


def _makers(end: tensor.InsertSliceOp) -> list[tuple[Operation, int]]:
    """The ops that hand one tensor on to the insert, last first, each with its operand for it."""
    found: list[tuple[Operation, int]] = []
    value = end.source
    while value.has_one_use() and isinstance(op := value.owner, linalg.GenericOp | linalg.FillOp):
        if op.parent is not end.parent:
            break
        found.append((op, len(op.inputs) + op.results.index(value)))
        value = op.operands[found[-1][1]]
    return found


def _write_in_place(end: tensor.InsertSliceOp, place: dict[Operation | Block, int]) -> None:
    makers = _makers(end)
    if not makers or DYNAMIC_INDEX in shape_of(end.source.type):
        return
    first, operand = makers[-1]
    blank = first.operands[operand].owner
    inputs, outputs = accesses(first)
    is_replaced = once_each((*inputs, *outputs)[operand].map)
    if not isinstance(blank, tensor.EmptyOp) or not is_replaced:
        return
    if first.regions[0].block.args[operand].uses:
        return
    old = [
        value
        for value, _ in inputs
        if isinstance(slice := value.owner, tensor.ExtractSliceOp)
        and (slice.source, window(slice), value.type) == (end.dest, window(end), end.source.type)
    ]
    if old:
        first.operands[operand] = old[0]
        return
    if any(place.get(value.owner, -1) >= place[first] for value in end.operands[1:]):
        if any(len(op.results) > 1 for op, _ in makers):
            return
        for op, _ in reversed(makers):
            move_before(op, end)
            place[op] = place[end]
    emit = Emitter.before(first)
    first.operands[operand] = extract_slice(emit, end.dest, window(end), end.source.type)


def write_windows_in_place(block: Block) -> None:
    ops = list(block.ops)
    inserts = [op for op in ops if isinstance(op, tensor.InsertSliceOp)]
    if not inserts:
        return
    place: dict[Operation | Block, int] = {op: number for number, op in enumerate(ops)}
    for op in ops:
        if isinstance(op, linalg.FillOp) and op.results:
            _drop_covered_fill(op)
    for insert in inserts:
        _write_in_place(insert, place)
    for op in ops:
        if isinstance(op, tensor.EmptyOp) and not op.results[0].uses:
            erase(op)
