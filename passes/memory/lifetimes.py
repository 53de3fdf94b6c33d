"""The `ad-check-lifetimes` pass."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref, ub
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, UnitAttr, i1
from xdsl.ir import Block, Operation, SSAValue, Use
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.allocations import KEPT
from ad_dialect.emit import Emitter, Expr
from ad_dialect.requests import RequestOp
from ad_dialect.traits import Inspects, Stores, TakesAddress, allocates, does, does_only, is_view
from silad.passes.analysis.buffer_flow import BufferFlow, only_passes_on
from silad.passes.analysis.call_graph import is_public
from silad.passes.analysis.order import Order
from silad.passes.analysis.views import is_buffer, underlying
from silad.passes.expansions.addresses import are_apart, base_address

_FREED_TWICE = "a buffer is deallocated twice"
_USED_LATE = "a buffer is used after it is deallocated"


def _uses(buffer: SSAValue) -> Iterator[Use]:
    """Those of a buffer and of its views that need its memory to be there."""
    views = [buffer]
    for view in views:
        for use in view.uses:
            if is_view(use.operation):
                views.append(use.operation.results[0])
            elif not does_only(use.operation, use.index, Inspects, TakesAddress):
                yield use


def _after_definition(value: SSAValue) -> Emitter:
    owner = value.owner
    return Emitter(owner, owner.first_op) if isinstance(owner, Block) else Emitter.after(owner)


class _Deallocations:
    """Finds the uses that may follow a `dealloc`, before anything is changed."""

    def __init__(self, module: ModuleOp, flow: BufferFlow):
        self._flow, self._order = flow, Order(module)
        ops = list(module.walk())
        self._has_views_of_bytes = any(isinstance(op, memref.ViewOp) for op in ops)
        on_heap = (op for op in ops if allocates(op) and not isinstance(op, memref.AllocaOp))
        origins: list[SSAValue] = [op.results[0] for op in on_heap]
        origins += (value for op in module.ops if is_public(op) for value in op.args)
        self._names = {origin: flow.everywhere([origin]) for origin in filter(is_buffer, origins)}
        """For each origin, the values that may be it."""
        self._origins: defaultdict[SSAValue, list[SSAValue]] = defaultdict(list)
        for origin, names in self._names.items():
            for name in names:
                self._origins[name].append(origin)
        self._deallocations = [op for op in ops if isinstance(op, memref.DeallocOp)]
        self._dropped = self._freed_while_stored() | self._freed_by_callees()
        """The `dealloc`s that no flag can guard. Their buffers are kept instead."""
        self._hazards = [
            (op, buffer, users)
            for op in self._deallocations
            if op not in self._dropped
            for buffer, users in self._used_after(op, op.memref)
        ]

    def _used_after(
        self, op: Operation, freed: SSAValue
    ) -> Iterator[tuple[SSAValue, list[Operation]]]:
        """Each buffer that may be the freed one, with its users that may run after `op`."""
        names = (name for origin in self._origins[freed] for name in self._names[origin])
        buffers = {underlying(freed), *map(underlying, names)}
        for buffer in sorted(buffers, key=self._order.place_of):
            may_follow = self._order.after(op, buffer)
            if users := [use.operation for use in _uses(buffer) if may_follow(use.operation)]:
                yield buffer, users

    def _freed_while_stored(self) -> set[Operation]:
        """The `dealloc`s whose buffer may be loaded from memory afterwards."""
        if not self._flow.loaded:
            return set()
        return {
            op
            for op in self._deallocations
            for origin in self._origins[op.memref]
            if not self._names[origin].isdisjoint(self._flow.stored)
        }

    def _freed_by_callees(self) -> set[Operation]:
        """The `dealloc`s of a parameter that a caller, or a derivative, may use afterwards."""
        flow = self._flow
        dropped: set[Operation] = set()
        frees: dict[SSAValue, list[Operation]] = {}
        for call, callee in flow.calls:
            for operand, parameter in zip(call.operands, callee.args):
                if parameter not in frees:
                    names = flow.with_callees(parameter) if is_buffer(parameter) else ()
                    users = (use.operation for name in names for use in name.uses)
                    frees[parameter] = [op for op in users if isinstance(op, memref.DeallocOp)]
                if frees[parameter] and (
                    isinstance(call, RequestOp) or any(self._used_after(call, operand))
                ):
                    dropped.update(frees[parameter])
        return dropped

    def _is_same(self, emit: Emitter, freed: SSAValue, buffer: SSAValue) -> Expr:
        if freed is buffer:
            return emit(emit.boolean(True))
        is_same = base_address(emit, freed).eq(base_address(emit, buffer))
        are_ranked = isa(freed.type, MemRefType) and isa(buffer.type, MemRefType)
        if self._has_views_of_bytes and are_ranked:
            is_same |= ~are_apart(emit, freed, buffer)
        return is_same

    def make_safe(self) -> None:
        """A flag beside each buffer at risk says whether it is alive."""
        flags: dict[SSAValue, SSAValue] = {}
        checks: dict[tuple[Operation, SSAValue], None] = {}
        for op, buffer, users in self._hazards:
            if buffer not in flags:
                emit = _after_definition(buffer)
                flags[buffer] = emit.value(memref.AllocaOp.get(i1, shape=[]))
                emit.insert(memref.StoreOp.get(emit.boolean(True), flags[buffer], []))
            emit, flag = Emitter.after(op), flags[buffer]
            is_other = ~self._is_same(emit, underlying(op.memref), buffer)
            is_alive = emit(memref.LoadOp.get(flag, [])) & is_other
            emit.insert(memref.StoreOp.get(is_alive.value, flag, []))
            checks.update(dict.fromkeys((user, flag) for user in users))
        for user, flag in checks:
            emit = Emitter.before(user)
            message = _FREED_TWICE if isinstance(user, memref.DeallocOp) else _USED_LATE
            emit.insert(rt.CheckOp(emit.value(memref.LoadOp.get(flag, [])), message))
        for op in self._deallocations:
            if op in self._dropped:
                for origin in self._origins[op.memref]:
                    if isinstance(origin.owner, Operation):
                        origin.owner.attributes[KEPT] = UnitAttr()
                Rewriter.erase_op(op)
            elif isinstance(underlying(op.memref).owner, memref.AllocaOp | memref.GetGlobalOp):
                Rewriter.erase_op(op)


def _outlives_its_scope(op: memref.AllocaOp, flow: BufferFlow) -> bool:
    if flow.loaded and not flow.with_callees(op.memref).isdisjoint(flow.stored):
        return True
    users = (use.operation for name in flow.within_function(op.memref) for use in name.uses)
    return any(isinstance(user, func.ReturnOp | memref.AllocaScopeReturnOp) for user in users)


def _move_to_heap(op: memref.AllocaOp) -> None:
    on_heap = memref.AllocOp(op.dynamic_sizes, op.symbol_operands, op.memref.type, op.alignment)
    on_heap.attributes.update({**op.attributes, KEPT: UnitAttr()})
    Rewriter.replace_op(op, [], [Emitter.before(op).value(on_heap)])


def _copy_written_constants(module: ModuleOp, flow: BufferFlow) -> None:
    values: defaultdict[str, list[SSAValue]] = defaultdict(list)
    for op in module.walk():
        if isinstance(op, memref.GetGlobalOp):
            values[op.name_.string_value()].append(op.memref)
    for op in module.ops:
        if isinstance(op, memref.GlobalOp) and op.constant is not None:
            if flow.any_is_written(flow.everywhere(values[op.sym_name.data])):
                op.constant = None


def _check_for_null(module: ModuleOp, flow: BufferFlow) -> None:
    """Poison, or a buffer loaded from zeros, has no cells. A type with fixed extents hides that."""
    poison = (op.result for op in module.walk() if isinstance(op, ub.PoisonOp))
    suspects = flow.everywhere((*filter(is_buffer, poison), *flow.loaded))
    checks: dict[Operation, dict[SSAValue, None]] = defaultdict(dict)
    for buffer in suspects:
        is_fixed = isa(buffer.type, MemRefType) and DYNAMIC_INDEX not in buffer.type.get_shape()
        if not is_fixed or underlying(buffer) is not buffer:
            continue
        for use in _uses(buffer):
            op = use.operation
            is_stored = does(op, use.index, Stores)
            if not (only_passes_on(use) or is_stored or op.dialect_name() in ("ad", "func")):
                checks[op][buffer] = None
    for op, buffers in checks.items():
        emit = Emitter.before(op)
        for buffer in map(underlying, op.operands):
            if buffer in buffers:
                is_there = base_address(emit, buffer).ne(0)
                emit.insert(rt.CheckOp(is_there.value, "the buffer was never allocated"))


@dataclass(frozen=True)
class CheckLifetimesPass(ModulePass):
    """
    Traps where a function uses a buffer that it has freed. A buffer that may be used after another
    function has freed it, or through a reference in memory, is kept until the call from outside
    ends, and so is an `alloca` that may outlive its scope. A constant that may be written becomes a
    variable.
    """

    name = "ad-check-lifetimes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        flow = BufferFlow(op)
        _copy_written_constants(op, flow)
        allocas = (alloca for alloca in op.walk() if isinstance(alloca, memref.AllocaOp))
        escaping = [alloca for alloca in allocas if _outlives_its_scope(alloca, flow)]
        deallocations = _Deallocations(op, flow)
        _check_for_null(op, flow)
        deallocations.make_safe()
        for alloca in escaping:
            _move_to_heap(alloca)
