"""
Tensors as contiguous buffers.

An op that changes or passes on a tensor takes over its buffer if this is the tensor's last use, and
copies it otherwise. Parameters, constants and views are only borrowed, so are never written or
freed.
"""

from collections.abc import Callable, Sequence, Set
from typing import Any

from xdsl.dialects import arith, cf, func, memref, scf, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    MemRefType,
    TensorType,
    UnrankedTensorType,
)
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ad_dialect import tape
from ad_dialect.cfg import sort_blocks
from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter
from silad.lowering.structured.constants import ConstantGlobals
from silad.lowering.structured.lifetimes import Lifetimes, split_edges
from silad.lowering.structured.retype import defined_values, retype
from silad.lowering.structured.sharing import RESHAPES, Sharing, is_static, view_type
from silad.mlir_dialects.facts.indexing_maps import once_each
from silad.mlir_dialects.facts.refused import uncompilable_ops
from silad.mlir_dialects.facts.shaped import element_of
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.expansions.generic import GENERIC_OPS
from silad.passes.expansions.indexing import (
    allocate,
    as_values,
    extents,
    mixed,
    read,
    require_equal,
    shape_of,
    write,
)
from silad.passes.expansions.sizes import index_product
from silad.passes.expansions.table import Replacement, replace
from silad.passes.expansions.tensor import window


class _Site:
    """The op being rewritten, and which buffers it may take over."""

    def __init__(
        self, op: Operation, state: "_Bufferization", dying: set[SSAValue], captured: Set[SSAValue]
    ):
        self.emit = Emitter.before(op)
        self.state = state
        self.dying = dying
        """The buffers whose last use this is. Those that are not taken over are freed."""
        self.captured = captured
        """The buffers that the op's regions use."""

    def can_take(self, buffer: SSAValue) -> bool:
        return buffer in self.dying and buffer not in self.captured

    def fresh(self, model: SSAValue) -> SSAValue:
        type = MemRefType(element_of(model.type), shape_of(model.type))
        return allocate(self.emit, type, extents(self.emit, model))

    def copy(self, source: SSAValue) -> SSAValue:
        copy = self.fresh(source)
        self.emit.insert(memref.CopyOp(source, copy))
        return copy

    def take(self, buffer: SSAValue) -> SSAValue:
        """A buffer with these contents that nothing else refers to."""
        if not self.can_take(buffer):
            return self.copy(buffer)
        self.dying.remove(buffer)
        return buffer


def _pass_on(op: Operation, site: _Site) -> Replacement:
    """The op hands its tensors to a block, a region or the caller, which then owns them."""
    op.operands = [site.take(v) if v in site.state.tensors else v for v in op.operands]


def _lend(op: Operation, site: _Site) -> Replacement:
    """The types have changed, and nothing else has to."""


def _constant(op: arith.ConstantOp, site: _Site) -> Replacement:
    return [site.state.constants.buffer(site.emit, op.value, op.result.type)]


def _empty(op: tensor.EmptyOp, site: _Site) -> Replacement:
    allocation = memref.AllocOp(op.dynamic_sizes, (), op.results[0].type)
    allocation.attributes.update(op.attributes)
    return [site.emit(allocation)]


def _dim(op: tensor.DimOp, site: _Site) -> Replacement:
    return [site.emit(memref.DimOp(op.source, op.index))]


def _extract(op: tensor.ExtractOp, site: _Site) -> Replacement:
    return [read(site.emit, op.tensor, op.indices)]


def _insert(op: tensor.InsertOp, site: _Site) -> Replacement:
    return [write(site.emit, op.scalar, site.take(op.dest), op.indices)]


def _subview(
    site: _Site, op: tensor.ExtractSliceOp | tensor.InsertSliceOp, whole: SSAValue, part: SSAValue
) -> SSAValue:
    """It gets its layout later, once that of `whole` is known."""
    offsets, sizes, strides = window(op)
    view = memref.SubviewOp.get(whole, as_values(site.emit, offsets), sizes, strides, part.type)
    site.state.subviews.append(site.emit.insert(view))
    return view.result


def _extract_slice(op: tensor.ExtractSliceOp, site: _Site) -> Replacement:
    whole = site.state.updated.get(op, op.source)
    view = _subview(site, op, whole, op.result)
    return [view if op.result in site.state.borrowed else site.copy(view)]


def _insert_slice(op: tensor.InsertSliceOp, site: _Site) -> Replacement:
    sharing = site.state.sharing
    if (update := sharing.updates.get(op)) is not None:
        site.emit = Emitter.before(update.start)
        site.state.updated[update.start] = site.take(op.dest)
        return [site.state.updated[update.start]]
    whole = site.copy(op.dest) if sharing.root(op.source) is op.dest else site.take(op.dest)
    site.emit.insert(memref.CopyOp(op.source, _subview(site, op, whole, op.source)))
    return [whole]


def _new_extents(emit: Emitter, op: Operation, old: Sequence[SSAValue]) -> Sequence[SSAValue]:
    match op:
        case tensor.CollapseShapeOp():
            groups = ([old[axis.value.data] for axis in group] for group in op.reassociation)
            return [index_product(emit, group).value for group in groups]
        case tensor.ExpandShapeOp():
            return as_values(emit, mixed(op.static_output_shape, op.dynamic_output_shape))
        case tensor.ReshapeOp():
            axes = as_values(emit, range(len(shape_of(op.result.type))))
            return [emit.index_cast(read(emit, op.shape, [axis]), axis.type) for axis in axes]
        case _:
            return old


def _reshape(op: Operation, site: _Site) -> Replacement:
    emit, source, result = site.emit, op.operands[0], op.results[0]
    old = extents(emit, source)
    new = _new_extents(emit, op, old)
    shape = shape_of(result.type)
    message = "the tensor does not have the new shape's size"
    require_equal(emit, index_product(emit, old).value, index_product(emit, new).value, message)
    sizes = [size if known == DYNAMIC_INDEX else known for known, size in zip(shape, new)]
    strides: list[int | SSAValue] = []
    stride: int | SSAValue = 1
    for size, actual in zip(reversed(sizes), reversed(new)):
        strides.insert(0, stride)
        if isinstance(size, int):
            require_equal(emit, emit.index(size), actual, message)
        if isinstance(size, int) and isinstance(stride, int):
            stride *= size
        else:
            stride = index_product(emit, as_values(emit, [stride, size])).value
    buffer = source if result in site.state.borrowed else site.take(source)
    return [emit(memref.ReinterpretCastOp.from_dynamic(buffer, [0], sizes, strides, result.type))]


def _destination(
    output: IndexedOperand, is_read: bool, inputs: Sequence[IndexedOperand], site: _Site
) -> SSAValue:
    array, map = output
    if array in site.state.windows:
        return array

    def may_take(buffer: SSAValue) -> bool:
        """It may be an input too, if each element is read just before it is written."""
        reads = (read for read in inputs if site.state.sharing.root(read.array) is buffer)
        return site.can_take(buffer) and all(
            once_each(map) and read == (buffer, map) for read in reads
        )

    is_replaced = once_each(map) and not is_read
    if is_replaced and is_static(array):
        # An input that dies here is in the cache already.
        for input, _ in inputs:
            if input.type == array.type and may_take(input):
                return site.take(input)
    if may_take(array):
        return site.take(array)
    return site.fresh(array) if is_replaced else site.copy(array)


def _generic(op: linalg.GenericOp, site: _Site) -> Replacement:
    if not op.results:
        return None
    inputs, outputs = accesses(op)
    olds = op.body.block.args[len(inputs) :]
    buffers = [_destination(each, bool(old.uses), inputs, site) for each, old in zip(outputs, olds)]
    body = Rewriter.move_region_contents_to_new_regions(op.body)
    generic = linalg.GenericOp(op.inputs, buffers, body, op.indexing_maps, list(op.iterator_types))
    site.state.generics.add(site.emit.insert(generic))
    return buffers


def _write(op: tape.WriteOp, site: _Site) -> Replacement:
    op.operands[0] = site.take(op.value)
    site.emit.insert(tape.OwnOp(op.tape, op.value))


def _read(op: tape.ReadOp, site: _Site) -> Replacement:
    if op.result in site.state.borrowed:
        return None
    return [site.copy(site.emit.value(op.clone()))]


_REWRITES: dict[type[Operation], Callable[[Any, _Site], Replacement]] = {
    arith.ConstantOp: _constant,
    tape.ReadOp: _read,
    tape.WriteOp: _write,
    tensor.DimOp: _dim,
    tensor.EmptyOp: _empty,
    tensor.ExtractOp: _extract,
    tensor.ExtractSliceOp: _extract_slice,
    tensor.InsertOp: _insert,
    tensor.InsertSliceOp: _insert_slice,
    **dict.fromkeys(GENERIC_OPS, _generic),
    **dict.fromkeys(RESHAPES, _reshape),
    **dict.fromkeys((cf.BranchOp, func.ReturnOp, memref.AllocaScopeReturnOp), _pass_on),
    **dict.fromkeys((scf.ConditionOp, scf.ForOp, scf.WhileOp, scf.YieldOp), _pass_on),
    **dict.fromkeys((func.CallOp, memref.AllocaScopeOp), _lend),
    **dict.fromkeys((scf.ExecuteRegionOp, scf.IfOp, scf.IndexSwitchOp), _lend),
}


def _buffer_type(type: Attribute) -> Attribute:
    return MemRefType(type.element_type, type.shape) if isa(type, TensorType) else type


def _regions_that_free_tapes(function: func.FuncOp) -> set[Region]:
    regions: set[Region] = set()
    for op in function.walk():
        if isinstance(op, tape.FreeTapeOp | func.CallOp) and tape.TapeType() in op.operand_types:
            inner: Operation | None = op
            while inner and (region := inner.parent_region()) and region not in regions:
                regions.add(region)
                inner = region.parent
    return regions


class _Bufferization:
    def __init__(self, function: func.FuncOp, constants: ConstantGlobals):
        self.constants = constants
        self.generics: set[Operation] = set()
        self.subviews: list[memref.SubviewOp] = []
        in_order = retype(function, _buffer_type)
        self.tensors = set(in_order)
        self.borrowed = self._find_borrowed(function)
        self.sharing = sharing = Sharing(function, self.borrowed)
        self.windows = {value for update in sharing.updates.values() for value in update.values}
        """What the ops of updates write to."""
        self.updated: dict[Operation, SSAValue] = {}
        """For the first op of an update, the buffer that its last op takes over."""
        self.borrowed |= self.windows | sharing.roots.keys()
        owned = (value for value in in_order if value not in self.borrowed)
        self.lifetimes = Lifetimes(owned, self._rewrite, sharing.roots)

    def _find_borrowed(self, function: func.FuncOp) -> set[SSAValue]:
        borrowed: set[SSAValue] = set()
        if function.body.first_block is not None:
            borrowed.update(function.body.first_block.args)
        freeing = _regions_that_free_tapes(function)
        for op in function.walk():
            is_kept_by_tape = isinstance(op, tape.ReadOp) and op.parent_region() not in freeing
            if isinstance(op, arith.ConstantOp) or is_kept_by_tape:
                borrowed.update(op.results)
        return borrowed

    def _rewrite(self, op: Operation, dying: set[SSAValue], captured: Set[SSAValue]) -> None:
        values = None
        if not self.tensors.isdisjoint((*op.operands, *op.results)):
            if type(op) not in _REWRITES:
                raise uncompilable_ops(op)
            values = _REWRITES[type(op)](op, _Site(op, self, dying, captured))
        self.lifetimes.free(Emitter.after(op) if op.next_op else Emitter.before(op), dying)
        if values is not None:
            replace(op, values)


def bufferize(function: func.FuncOp, constants: ConstantGlobals) -> set[Operation]:
    """Gives the generics that were on tensors."""
    for value in defined_values(function):
        if isinstance(value.type, UnrankedTensorType):
            owner = value.owner if isinstance(value.owner, Operation) else function
            raise compile_error(owner, "cannot lower a tensor of unknown rank")
    for region in [region for op in function.walk() for region in op.regions]:
        if region.first_block is not region.last_block:
            split_edges(region)
            sort_blocks(region)
    state = _Bufferization(function, constants)
    state.lifetimes.region(function.body, set(), set())
    for view in reversed(state.subviews):
        Rewriter.replace_value_with_new_type(view.result, view_type(view))
    return state.generics
