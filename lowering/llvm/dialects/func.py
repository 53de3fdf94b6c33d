"""Calls, forks and returns."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager

from xdsl.dialects import func
from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute

from ad_dialect.lanes import ForkOp
from ad_dialect.members import called_members
from silad.lowering.abi.records import Context, Worker
from silad.lowering.llvm.conversion.walk import Conversion, Lowered, lowers
from silad.lowering.llvm.emit.builder import LLVMBuilder, Prototype
from silad.lowering.llvm.emit.types import offsets_of, ptr
from silad.lowering.llvm.runtime import traps, workers


@contextmanager
def _as_member(b: LLVMBuilder, members: Sequence[int]) -> Generator[None]:
    """Tells a merged callee which of its members it stands for."""
    if not members:
        yield
        return
    outer = b.get(b.context, Context.MEMBER)
    if len(members) == 1:
        b.set(b.context, Context.MEMBER, members[0])
    else:
        entry = traps.by_member(b, [member.to_bytes(4, "little") for member in members])
        b.set(b.context, Context.MEMBER, b.load(entry, i64))
    yield
    b.set(b.context, Context.MEMBER, outer)


@lowers(func.CallOp)
def call(c: Conversion, op: func.CallOp) -> list[Lowered]:
    callee = c.functions.find(op.callee.string_value(), op)
    with _as_member(c.b, called_members(op.location)):
        results = c.functions.call(c.b, callee, c.split(op.arguments), op)
    return c.join(op.result_types, results)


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
