"""Calls, forks and returns."""

from xdsl.dialects import func
from xdsl.ir import Attribute

from ad_dialect.lanes import ForkOp
from silad.lowering.abi.records import Worker
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, lowers
from silad.lowering.llvm.emit.builder import Prototype
from silad.lowering.llvm.emit.types import offsets_of, ptr
from silad.lowering.llvm.runtime import workers


@lowers(func.CallOp)
def call(c: Conversion, op: func.CallOp) -> list[Lowered]:
    callee = c.functions.find(op.callee.string_value(), op)
    return c.join(op.result_types, c.functions.call(c.b, callee, c.split(op.arguments), op))


def _worker_entry(c: Conversion, op: ForkOp, types: list[Attribute]) -> str:
    """A function that calls the fork's callee with a worker's index and the packed arguments."""
    callee = c.functions.find(op.callee.string_value(), op)
    entry = Prototype(f"silad.fork.{c.functions.prototype(callee, op).name}", (ptr, ptr))
    if entry.name not in c.b.unit.functions:
        with c.b.unit.define(entry, location=op.location) as b:
            packed = zip(types, offsets_of(types))
            parts = [b.load(b.offset(b.arguments[1], offset), type) for type, offset in packed]
            c.functions.call(b, callee, [b.get(b.context, Worker.INDEX), *parts], op)
            b.ret()
    return entry.name


@lowers(ForkOp)
def fork(c: Conversion, op: ForkOp) -> None:
    b, parts = c.b, c.split(op.arguments)
    types = [part.type for part in parts]
    offsets = offsets_of(types)
    packed = b.stack(offsets[-1])
    for part, offset in zip(parts, offsets):
        b.store(b.offset(packed, offset), part)
    workers.fork.run(b, op.count.value.data, b.symbol(_worker_entry(c, op, types)), packed)


@lowers(func.ReturnOp)
def return_(c: Conversion, op: func.ReturnOp) -> None:
    c.leave_region(op.arguments)
