"""How an emitter calls on the operating system."""

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context, Number
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.text.strings import string_type


def tell(c: Context, service: rt.Service, *operands: Number | int) -> rt.SystemOp:
    values = [c.b.i64(int(x)) if isinstance(x, int) else c(x).value for x in operands]
    return c.b.insert(rt.SystemOp(service, values))


def ask(c: Context, service: rt.Service, *operands: Number | int) -> Expr:
    return c(tell(c, service, *operands).outputs[0])


def ask_bytes(c: Context, service: rt.Service, *operands: Number | int) -> Value:
    """In a string, though they may not be UTF-8."""
    return c.own(Value(string_type(c), (tell(c, service, *operands).outputs[0],)))
