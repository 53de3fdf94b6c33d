"""
Bytes that are written through one `memref.view` and read through another as something else.

The shadow of such bytes means nothing. So a derivative needs each read to be shown to find whole
numbers of its own type: by the places of the views, by the order of the accesses, or by an
assertion where only a run can tell.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import prod

from xdsl.dialects import cf, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, ComplexType, MemRefType, VectorType, i8
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter, constant_value, is_float
from ad_dialect.traits import allocates, is_view
from silad.passes.analysis.fills import Allocation, filling_nest, replaces_all_of
from silad.passes.analysis.layouts import bytes_of
from silad.passes.analysis.order import Order
from silad.passes.analysis.views import underlying, view_chain
from silad.passes.autodiff.engine.activity import Activity
from silad.passes.autodiff.engine.facts import (
    Everything,
    Facts,
    Flow,
    Junction,
    MemoryClass,
    MemoryUse,
)
from silad.passes.expansions.addresses import are_apart, base_address

_REASON = "differentiated memory is read as another type than was written, or at another shift"


def _number_type(buffer: SSAValue) -> Attribute:
    """That of the scalars in a buffer, be they cells, lanes or parts of complex numbers."""
    type = buffer.type.element_type if isa(buffer.type, MemRefType) else buffer.type
    while isa(type, VectorType | ComplexType):
        type = type.element_type
    return type


@dataclass(frozen=True)
class _Window:
    """The bytes that a view shows, counted from the start of their allocation."""

    view: memref.ViewOp | None
    """`None` stands for the buffer of bytes itself."""
    number: Attribute
    start: int | None
    length: int | None

    def is_plainly_apart(self, other: "_Window") -> bool:
        if self.view and other.view:
            first, second = underlying(self.view.source), underlying(other.view.source)
            if first is not second and allocates(first.owner) and allocates(second.owner):
                return True
        return self._ends_before(other) or other._ends_before(self)

    def _ends_before(self, other: "_Window") -> bool:
        if self.start is None or self.length is None or other.start is None:
            return False
        return self.start + self.length <= other.start


_BYTES = _Window(None, i8, 0, None)
_Pair = tuple[_Window, _Window]


@dataclass(frozen=True)
class _Touch:
    """A read or a write, and the buffer that it goes through."""

    op: Operation
    buffer: SSAValue


class _Arena:
    """One class of memory that has views of bytes."""

    def __init__(self, facts: Facts, memory: MemoryClass, views: list[Operation]):
        self._facts, self._memory = facts, memory
        self._has_shifted_bytes = any(
            _number_type(view.results[0]) == i8 and not isinstance(view, memref.CastOp)
            for view in views
        )
        self._windows = {v: self._window(v) for v in views if isinstance(v, memref.ViewOp)}
        self._order = cache(Order)
        self._after = cache(self._test_for_later_ops)
        self._reads, self._writes = map(self._touches, (facts.read, facts.written))
        self.punned: dict[Operation, None] = {}
        """The ops that may read what was written as something else."""
        self.mixes_bits = False
        self.assumptions: dict[_Pair, list[Operation]] = defaultdict(list)
        """The windows that a run must find apart or in step, and the reads that rely on that."""
        for written, read in product(self._writes, self._reads):
            if not written.is_plainly_apart(read) and not self._in_step(written, read):
                self._judge(written, read)

    def _starts_at_zero(self, source: SSAValue) -> bool:
        return not self._has_shifted_bytes or isinstance(source.owner, Allocation)

    def _window(self, view: memref.ViewOp) -> _Window:
        type, shift = view.result.type, constant_value(view.byte_shift)
        start = int(shift) if shift is not None and self._starts_at_zero(view.source) else None
        shape = type.get_shape()
        length = None if DYNAMIC_INDEX in shape else prod(shape) * bytes_of(type.element_type)
        return _Window(view, _number_type(view.result), start, length)

    def _windows_of(self, buffer: SSAValue) -> list[_Window]:
        for value in view_chain(buffer):
            if isinstance(value.owner, memref.ViewOp):
                return [self._windows[value.owner]]
        return [w for w in (_BYTES, *self._windows.values()) if w.number == _number_type(buffer)]

    def _touches(self, accesses: list[MemoryUse]) -> dict[_Window, list[_Touch]]:
        found: dict[_Window, list[_Touch]] = defaultdict(list)
        for op, reference, _ in accesses:
            buffer = reference.value if isinstance(reference, Everything) else reference
            if self._facts.memory(buffer) is self._memory:
                for window in self._windows_of(buffer):
                    found[window].append(_Touch(op, buffer))
        return found

    def _runs_once(self, window: _Window) -> bool:
        """Whether a window is made just once in each life of the memory."""
        allocation, root = self._memory.local_allocation, self._facts.root
        if window.view is None:
            return False
        if allocation is not None and window.view.parent is allocation.parent:
            return True
        return window.view.parent is root.region.block and not root.callers

    def _in_step(self, first: _Window, second: _Window) -> bool:
        """Whether a number of one is never a part of a number of the other."""
        if first.number != second.number:
            return False
        size = bytes_of(first.number)
        if first.start is None or second.start is None:
            return size == 1 or (first is second and self._runs_once(first))
        return (first.start - second.start) % size == 0

    def _can_be_asserted(self, first: _Window, second: _Window) -> bool:
        """Whether a run can tell what compiling cannot: that the two are apart, or in step."""
        if first.number == second.number:
            return first.start is None or second.start is None
        is_known = None not in (first.start, first.length, second.start, second.length)
        are_fixed = self._runs_once(first) and self._runs_once(second)
        return not is_known and are_fixed and _parent(first) is _parent(second)

    def _judge(self, written: _Window, read: _Window) -> None:
        """For windows that may meet out of step: notes each read that may follow a write."""
        for write, load in product(self._writes[written], self._reads[read]):
            if not self._may_precede(write.op, load.op) or self._is_rewritten(write, load, read):
                continue
            if not is_float(written.number) and self._is_before_all_numbers(write.op):
                # These bits have a shadow of zeros, which is right unless they are varied.
                self.mixes_bits = True
            elif self._can_be_asserted(written, read):
                self.assumptions[written, read].append(load.op)
            else:
                self.mixes_bits = True
                self.punned[load.op] = None

    def _test_for_later_ops(self, op: Operation) -> Callable[[Operation], bool]:
        body, allocation = self._facts.body_of[op], self._memory.local_allocation
        assert body.region.parent is not None
        if allocation is not None:
            return self._order(body.region.parent).after(op, allocation.results[0])
        if body is not self._facts.root or body.callers:
            return lambda _: True
        may_follow = self._order(body.region.parent).after(op)
        calls_later = any(map(may_follow, self._facts.calls))
        return lambda other: (
            may_follow(other) if self._facts.body_of[other] is body else calls_later
        )

    def _may_precede(self, first: Operation, second: Operation) -> bool:
        return first is second or self._after(first)(second)

    def _is_before_all_numbers(self, op: Operation) -> bool:
        numbers = (t for w, touches in self._writes.items() if is_float(w.number) for t in touches)
        return not any(self._may_precede(touch.op, op) for touch in numbers)

    def _is_rewritten(self, write: _Touch, load: _Touch, window: _Window) -> bool:
        """Whether all that `load` reads is always written again between the two."""
        for other in self._writes.get(window, ()):
            if other.buffer is load.buffer and (first := _covering(other, load)) is not None:
                between = list(_from_to(first, load.op))
                may_call = self._memory.travels and any(op in self._facts.calls for op in between)
                if between and write.op not in between and not may_call:
                    return True
        return False

    def emit_assertion(self, first: _Window, second: _Window) -> None:
        assert first.view is not None
        assert second.view is not None
        if first.number != second.number:
            later = second.view if first.view.is_before_in_block(second.view) else first.view
            emit = Emitter.after(later)
            is_apart = are_apart(emit, first.view.result, second.view.result)
            emit.insert(cf.AssertOp(is_apart.value, _REASON))
            return
        for view in dict.fromkeys((first.view, second.view)):
            emit, is_direct = Emitter.after(view), not self._has_shifted_bytes
            start = emit(view.byte_shift) if is_direct else base_address(emit, view.result)
            is_aligned = (start & (bytes_of(first.number) - 1)).eq(0)
            emit.insert(cf.AssertOp(is_aligned.value, _REASON))


def _parent(window: _Window) -> object:
    return window.view and window.view.parent


def _covering(write: _Touch, load: _Touch) -> Operation | None:
    """The write itself, or the loops around it, if that replaces all that `load` reads."""
    store, view = write.op, write.buffer.owner
    if not isinstance(store, memref.StoreOp):
        return store if replaces_all_of(store, write.buffer) else None
    if isinstance(load.op, memref.LoadOp) and tuple(load.op.indices) == tuple(store.indices):
        return store
    return filling_nest(store, view) if isinstance(view, memref.ViewOp) else None


def _from_to(first: Operation, last: Operation) -> Iterator[Operation]:
    """All that may run from `first` until `last`, if `first` comes earlier in a block around it."""
    assert first.parent is not None
    end = first.parent.find_ancestor_op_in_block(last)
    op = first if end is not None and first.is_before_in_block(end) else None
    while op is not None:
        yield from op.walk()
        op = None if op is end else op.next_op


class Punning:
    """Made before the activity analysis, which it tells where bits may turn into numbers."""

    def __init__(self, facts: Facts):
        views: defaultdict[MemoryClass, list[Operation]] = defaultdict(list)
        for op in facts.body_of:
            if is_view(op):
                views[facts.memory(op.results[0])].append(op)
        self._arenas: list[_Arena] = []
        for memory, ops in views.items():
            if view := next((op for op in ops if isinstance(op, memref.ViewOp)), None):
                self._arenas.append(arena := _Arena(facts, memory, ops))
                if arena.mixes_bits or arena.assumptions:
                    junction = Junction()
                    facts.flows.append(Flow(view.result, junction, view, None))
                    facts.flows.append(Flow(junction, view.result, view, None))

    def rule_out(self, activity: Activity) -> bool:
        """Refuses the active reads that may be punned, or guards them. Tells if it added ops."""

        def is_active(op: Operation) -> bool:
            if op.results:
                return any(map(activity.is_active, op.results))
            return activity.needs_linearizing(op)

        changed = False
        for arena in self._arenas:
            for op in filter(is_active, arena.punned):
                raise not_differentiable(op, _REASON)
            for pair, reads in arena.assumptions.items():
                if any(map(is_active, reads)):
                    arena.emit_assertion(*pair)
                    changed = True
        return changed
