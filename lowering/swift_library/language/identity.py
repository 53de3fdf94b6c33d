"""The identity and the lifetime of instances."""

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import define


def _same(c: Context, x: Value, y: Value) -> Expr:
    """The payload of nil is null."""
    return c(rt.SameOp(x["some"].ssa, y["some"].ssa))


function("===(_:_:)")(_same)
define("!==(_:_:)", body=lambda c, x, y: ~_same(c, x, y))


@function("withExtendedLifetime(_:_:)")
def keeping_alive(c: Context, kept: Value, body: Value) -> Value:
    return c.apply(body, *[kept] * len(body.type.function.parameters))
