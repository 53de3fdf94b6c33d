"""`Result`."""

from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.flow import Label
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Value


@function("init(catching:)", on="Result")
def catching(c: Context, body: Value) -> Value:
    success, failure = c.result.arguments
    call, end = Call(c.b, [], success, failure), Label(c.result.leaves)
    invoke(call, body)
    for value in call.each_return():
        c.b.jump(end, c.b.case(c.result, "success", value).atoms)
    for error in call.each_throw():
        c.b.jump(end, c.b.case(c.result, "failure", error).atoms)
    return c.own(Value(c.result, c.b.enter(end)))


@function("get()", on="Result")
def get(c: Context, result: Value) -> Value:
    with c.when(c.is_case(result, "failure")):
        c.throws(c.b.copy(result["failure"]))
    return result["success"]


def _transforming(name: str, changed: str, kept: str) -> None:
    @function(f"{name}(_:)", on="Result")
    def transform(c: Context, closure: Value, result: Value) -> Value:
        with c.when(c.is_case(result, kept)):
            c.returns(c.b.case(c.result, kept, result[kept]))
        made = c.apply(closure, result[changed])
        return made if name.startswith("flat") else c.b.case(c.result, changed, made)


for _name in ("map", "flatMap"):
    _transforming(_name, "success", "failure")
    _transforming(f"{_name}Error", "failure", "success")
