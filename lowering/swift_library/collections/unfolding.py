"""The sequences of `sequence(first:next:)` and `sequence(state:next:)`."""

from collections.abc import Mapping

from sil_dialect.types.functions import FormalFunctionType, Slot
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value


@representation("UnfoldSequence")
def unfolding(types: Types, element: Type, state: Type) -> Mapping[str, Type]:
    """Only one of the two closures is set. With `successor`, the state is (element?, is first)."""

    def closure(parameter: Slot) -> Type:
        formal = FormalFunctionType((parameter,), element.optional.swift)
        return types.of(types.context.lower(formal, opaque=True))

    return {
        "state": state,
        "step": closure(Slot(state.swift, "inout")),
        "successor": closure(Slot(element.swift)),
        "has_step": types.bool,
        "is_done": types.bool,
    }


@function("sequence(first:next:)")
def from_first(c: Context, first: Value, successor: Value) -> object:
    return c.b.case(first.type.optional, "some", first), True, c.b.null, successor, False, False


@function("sequence(state:next:)")
def from_state(c: Context, state: Value, step: Value) -> object:
    return state, step, c.b.null, True, False


@function("makeIterator()", on="UnfoldSequence")
def iterate(c: Context, sequence: Value) -> Value:
    return sequence


def _succeed(c: Context, sequence: Place) -> Value:
    current, is_first = sequence["state"][0], sequence["state"][1]
    with c.unless(is_first.load()):
        current.assign(c.apply(sequence["successor"].load(), current.load()["some"]))
    is_first.assign(False)
    return current.load()


@function("next()", on="UnfoldSequence")
def next_element(c: Context, sequence: Place) -> Value:
    def step() -> Value:
        return c.apply(sequence["step"].load(), sequence["state"])

    with c.when(sequence["is_done"].load()):
        c.returns(c.b.case(c.result, "none"))
    if sequence["state"].type is c.types.tuple(c.result, c.types.bool):
        found = c.choose(sequence["has_step"].load(), c.result, step, lambda: _succeed(c, sequence))
    else:
        found = step()
    sequence["is_done"].assign(c.is_case(found, "none"))
    return found
