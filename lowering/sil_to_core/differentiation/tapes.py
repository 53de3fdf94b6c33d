"""Counted objects that own a tape: of a pullback, or the linear map context of a loop."""

from xdsl.dialects import func
from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect.tape import FreeTapeOp, TapeOp, TapeType
from silad.lowering.abi.shapes import REF
from silad.lowering.swift_base.building.bindings import UNBOUND
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.outlining import Interface, Parameter, outlined
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.model.leaves import TAPE, UNCOUNTED
from silad.lowering.swift_base.model.values import Template, Value


def _cells(b: ValueBuilder, owner: SSAValue) -> Memory:
    """The tape, and the first subcontext."""
    return Memory(b, b.types.raw(TAPE, UNCOUNTED), owner)


def new_owner(b: ValueBuilder, tape: SSAValue) -> SSAValue:
    interface = Interface((Parameter(Template.dynamic(b.types.raw(REF))),), b.types.void)
    destructor, is_new = outlined(b, TAPE, "swift.destroy_tape", interface)
    if is_new:
        body = destructor.open().b
        body.insert(FreeTapeOp(body.value(rt.LoadOp(body.parameters[0], body.i64(0), TapeType()))))
        body.terminate(func.ReturnOp())
        body.finish()
    owner = b.value(rt.AllocOp(b.i64(b.types.raw(TAPE, UNCOUNTED).stride), destructor.symbol))
    _cells(b, owner).write(0, tape)
    return owner


def _allocate(b: ValueBuilder, tape: SSAValue, metatype: Value) -> SSAValue:
    """The tape destroys a subcontext, with whatever has not been taken out of it."""
    type = metatype.type.arguments[0]
    object = b.allocate(type.leaves)
    Memory(b, type, object).forget()
    b.insert(rt.KeepOp(tape, object))
    return object


def new_context(b: ValueBuilder, metatype: Value) -> SSAValue:
    tape = b.value(TapeOp())
    owner = new_owner(b, tape)
    _cells(b, owner).write(1, _allocate(b, tape, metatype))
    return owner


def top_level(b: ValueBuilder, context: Value) -> tuple[SSAValue, int, int]:
    return _cells(b, context.ssa).read(1), 0, UNBOUND


def subcontext(b: ValueBuilder, context: Value, metatype: Value) -> tuple[SSAValue, int, int]:
    return _allocate(b, _cells(b, context.ssa).read(0), metatype), 0, UNBOUND
