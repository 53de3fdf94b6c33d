"""The identity and the lifetime of instances."""

from ad_dialect import runtime as rt
from ad_dialect.support.emit import Expr
from lowering.swift.context import Context
from lowering.swift.library.numbers import define
from lowering.swift.registry import function
from lowering.swift.values import Value


def _same(c: Context, x: Value, y: Value) -> Expr:
    """The payload of nil is null."""
    return c(rt.SameOp(x["some"].ssa, y["some"].ssa))


function("===(_:_:)")(_same)
define("!==(_:_:)", body=lambda c, x, y: ~_same(c, x, y))


@function("withExtendedLifetime(_:_:)")
def keeping_alive(c: Context, kept: Value, body: Value) -> Value:
    return c.apply(body, *[kept] * len(body.type.function.parameters))
