"""
The `ad-split-fields` pass.

In an array of structs, the same field of neighbouring elements lies apart, so a vector of them is
gathered one by one. With an array for each field it is one load, and a field that has no derivative
gets no shadow.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import gcd

from xdsl.context import Context
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import FixedBitwidthType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from silad.passes.analysis.channels import Channel, append_operands, channels
from silad.passes.analysis.constants import integer
from silad.passes.analysis.forwarding import receivers, sources
from silad.passes.analysis.integers import loop_counted_by
from silad.passes.analysis.nesting import STRUCTURED, nested_ops
from silad.passes.analysis.polynomial import Polynomials
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.arrays.cells import as_sum, cell_at
from silad.passes.editing import replace
from silad.passes.simplify.fold import fold

_MOST_FIELDS = 8
_FEWEST_ELEMENTS = 16
_ON_THE_HEADER = (rt.LengthOp, rt.SetLengthOp, rt.RetainOp, rt.ReleaseOp)

Access = rt.LoadOp | rt.StoreOp


class _Family:
    """The allocations that one variable may hold, with all their other names."""

    def __init__(self, first: SSAValue):
        self.values = {first: None}
        self.accesses: list[Access] = []
        self.headers: list[Operation] = []
        self.carriers: dict[Operation, None] = {}
        """The `scf` ops that it passes through."""
        self.is_closed = False
        """Whether these are all the ops that can reach it."""
        pending = [first]
        while pending:
            if (related := self._visit(pending.pop())) is None:
                return
            pending += (value for value in dict.fromkeys(related) if value not in self.values)
            self.values.update(dict.fromkeys(related))
        self.is_closed = True

    def _visit(self, value: SSAValue) -> list[SSAValue] | None:
        owner = value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()
        related: list[SSAValue] = []
        if owner is not None and type(owner) in STRUCTURED:
            self.carriers[owner] = None
            related += sources(value) or ()
        elif type(owner) is not rt.AllocOp or owner.destructor is not None:
            return None
        for use in value.uses:
            user = use.operation
            if type(user) is rt.LoadOp or (type(user) is rt.StoreOp and user.value is not value):
                self.accesses.append(user)
            elif type(user) in _ON_THE_HEADER:
                self.headers.append(user)
            elif (later := receivers(user, use.index)) is not None:
                related += later
            else:
                return None
        return related

    @property
    def allocations(self) -> list[rt.AllocOp]:
        return [value.owner for value in self.values if type(value.owner) is rt.AllocOp]


def _field_sizes(accesses: list[Access], stride: int) -> dict[int, int] | None:
    """By offset, if each field is a number that overlaps no other."""
    sizes: dict[int, int] = {}
    for access in accesses:
        kind = access.result.type if isinstance(access, rt.LoadOp) else access.value.type
        if not isinstance(kind, FixedBitwidthType):
            return None
        if sizes.setdefault(as_sum(access.offset).constant % stride, kind.size) != kind.size:
            return None
    starts = [*sorted(sizes), stride]
    return sizes if all(a + sizes[a] <= b for a, b in pairwise(starts)) else None


def _is_swept(accesses: list[Access]) -> bool:
    """Whether loops go through it in order. Else an element is best in one line of the cache."""
    polynomials = Polynomials()
    symbols = [
        symbol
        for access in accesses
        for value, _ in as_sum(access.offset).terms
        for symbol in polynomials.values(polynomials[value])
    ]
    is_looked_up = any(type(symbol.owner) is rt.LoadOp for symbol in symbols)
    return any(map(loop_counted_by, symbols)) and not is_looked_up


def _capacity(allocation: rt.AllocOp, stride: int) -> SSAValue:
    emit = Emitter.before(allocation)
    if (end := cell_at(allocation.size, stride)) is not None and end.field == 0:
        return end.element.emit(emit)
    return (emit(allocation.size) + (stride - 1)).apply(arith.DivUIOp, stride).value


def _split(family: _Family, stride: int, sizes: dict[int, int]) -> None:
    parts: dict[SSAValue, list[SSAValue]] = {}
    for allocation in family.allocations:
        emit, count = Emitter.before(allocation), _capacity(allocation, stride)
        new = (rt.AllocOp((emit(count) * size).value) for size in sizes.values())
        parts[allocation.result] = [emit.value(op) for op in new]
    handed_on: list[tuple[Channel, list[SSAValue]]] = []
    for channel in (channel for op in family.carriers for channel in channels(op)):
        for inputs, outputs in list(channel.columns()):
            if inputs[0] in family.values:
                added = channel.add_targets([rt.ref] * len(sizes))
                parts.update(zip(outputs, map(list, added)))
                handed_on.append((channel, list(inputs)))
    for channel, inputs in handed_on:
        for (source, _), value in zip(channel.sources, inputs):
            append_operands(source, parts[value])
    for access in family.accesses:
        cell, emit = cell_at(access.offset, stride), Emitter.before(access)
        assert cell is not None
        part = parts[access.object][list(sizes).index(cell.field)]
        offset = (emit(cell.element.emit(emit)) * sizes[cell.field]).value
        replace(access, emit.insert(_moved(access, part, offset)).results)
    for op in family.headers:
        array, emit = op.operands[0], Emitter.before(op)
        copies = [emit.insert(op.clone({array: part})) for part in parts[array]]
        replace(op, copies[0].results)


def _moved(access: Access, array: SSAValue, offset: SSAValue) -> Operation:
    if isinstance(access, rt.LoadOp):
        return rt.LoadOp(array, offset, access.result.type)
    return rt.StoreOp(access.value, array, offset)


def _split_if_it_pays(family: _Family) -> bool:
    accesses = family.accesses
    stride = gcd(*(factor for access in accesses for _, factor in as_sum(access.offset).terms))
    if not stride or (sizes := _field_sizes(accesses, stride)) is None:
        return False
    if not 1 < len(sizes) <= _MOST_FIELDS or not _is_swept(accesses):
        return False
    known = (integer(allocation.size) for allocation in family.allocations)
    if any(size is not None and size < _FEWEST_ELEMENTS * stride for size in known):
        return False
    _split(family, stride, sizes)
    return True


def split_fields(function: func.FuncOp, program: ModuleSummary) -> None:
    seen: set[SSAValue] = set()
    changed = False
    for op in nested_ops(function.regions):
        if type(op) is rt.AllocOp and op.result not in seen:
            family = _Family(op.result)
            seen.update(family.values)
            changed |= family.is_closed and _split_if_it_pays(family)
    if changed:
        fold(function, program)


@dataclass(frozen=True)
class SplitFieldsPass(ModulePass):
    """Turns an array of structs that stays in one function into an array for each field."""

    name = "ad-split-fields"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ModuleSummary(op).for_each(split_fields)
