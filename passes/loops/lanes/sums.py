"""Emits the additions that join partial sums, whose order is free."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from ad_dialect import tangents
from ad_dialect.emit import Emitter, is_float
from silad.passes.analysis.accesses import Buffer, load, store
from silad.passes.loops.lanes.ops import elementwise


def add(emit: Emitter, left: SSAValue, right: SSAValue) -> SSAValue:
    kind = tangents.AddOp if is_float(left.type) else arith.AddiOp
    return elementwise(emit, kind, left, right)


def add_all(emit: Emitter, terms: Sequence[SSAValue]) -> SSAValue:
    total, *others = terms
    for term in others:
        total = add(emit, total, term)
    return total


def add_to_cell(emit: Emitter, buffer: Buffer, indices: Sequence[SSAValue], term: SSAValue) -> None:
    before = load(emit, buffer, indices, term.type)
    store(emit, buffer, indices, add(emit, before, term))
