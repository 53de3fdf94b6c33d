"""
Calls whose callee only a run decides.

Each goes to a function that compares a tag with those of all the closures or types that the program
makes. Such a function stays open, and gains a case whenever another is met.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

from xdsl.ir import SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import constant_value
from sil_dialect import types as sil
from sil_dialect.types.functions import FormalFunctionType, FunctionType
from silad.lowering.abi.shapes import TAG
from silad.lowering.swift_base.building.builder import PAYLOAD
from silad.lowering.swift_base.building.calls import Argument, Call, call_static
from silad.lowering.swift_base.building.outlining import (
    CoreFunction,
    Interface,
    call_outlined,
    outlined,
    pass_arguments,
)
from silad.lowering.swift_base.building.program import Tags
from silad.lowering.swift_base.model.leaves import CORE_TYPES, pack
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static, Template, Value

T = TypeVar("T")
Body = Callable[[Call], None]
"""Emits a callee, which must finish the call that it is given."""


def _fail(error: Unsupported, call: Call) -> None:
    raise error


class Dispatcher:
    """Emits the body of one such function, whose first parameter is the tag."""

    def __init__(
        self,
        function: CoreFunction,
        tags: Tags[Any],
        case: Callable[[Any], Body | None],
        default: Body | None,
    ):
        self._function = function
        self._tags = tags
        self._case = case
        self._default = default
        self._call = function.open()
        self._rest = self._call.with_arguments(self._call.arguments[1:])
        self._lineage = function.program.lineage
        self._seen = 0

    def schedule_new_cases(self) -> None:
        if self._seen < len(self._tags.tagged):
            self._function.program.lineage = self._lineage
            self._function.program.schedule(self._add_cases, self._function.op.location)

    def _body(self, tagged: object) -> Body | None:
        """A case that is not supported fails when it is emitted, and so becomes a trap."""
        try:
            return self._case(tagged)
        except Unsupported as error:
            return partial(_fail, error)

    def _add_cases(self) -> None:
        b = self._call.b
        first, self._seen = self._seen, len(self._tags.tagged)
        for tag in range(first, self._seen):
            if body := self._body(self._tags.tagged[tag]):
                b.location = self._function.op.location
                chosen, otherwise = b.fork(b.equals(self._call.arguments[0].value.ssa, tag))
                b.resume(chosen)
                # A function of its own is complete, with all its closures tagged, before this one.
                call_outlined(self._rest, (self, tag), "swift.case", body)
                b.resume(otherwise)

    def close(self) -> None:
        if self._default:
            self._default(self._rest)
        else:
            self._call.b.terminate(rt.UnreachableOp())
        self._function.close(self._call)


def dispatch(
    call: Call,
    key: Hashable,
    tag: SSAValue,
    tags: Tags[T],
    case: Callable[[T], Body | None],
    default: Body | None = None,
) -> None:
    """`case` gives the callee for a tagged thing, or None if that cannot occur."""
    b = call.b
    if not b.reachable:
        return
    if (known := constant_value(tag)) is not None and (body := case(tags.tagged[int(known)])):
        return body(call)
    if call.is_coroutine:
        raise Unsupported("a coroutine that is chosen at run time is not supported")
    arguments = [Argument(Value(b.types.raw(TAG), (tag,))), *call.arguments]
    parameters, operands = pass_arguments(b, arguments)
    interface = Interface(parameters, call.result, call.error)
    function, is_new = outlined(b, key, "swift.dispatch", interface)
    if is_new:
        b.program.dispatchers.append(Dispatcher(function, tags, case, default))
    function.emit_call(call, operands)


def with_static(
    call: Call,
    value: Value,
    key: Hashable,
    accepts: Callable[[Static], bool],
    action: Callable[[Call, Static], None],
) -> None:
    """Emits `action` for what a function value or key path is, statically or by dispatch."""
    if static := value.static:
        return action(call, static)

    def case(template: Template) -> Body | None:
        stored = template.statics[0]
        if stored is None or not accepts(Static(stored.head, stored.type)):
            return None

        def body(inner: Call) -> None:
            b, leaves = inner.b, template.leaves
            object, *rest = inner.arguments
            loads = (
                b.value(rt.LoadOp(object.value.ssa, b.i64(offset), CORE_TYPES[leaf]))
                for leaf, offset in zip(leaves, pack(leaves, PAYLOAD)[0])
            )
            static = template.fill(loads).static
            assert static is not None
            action(inner.with_arguments(rest), static)

        return body

    whole = call.with_arguments([Argument(value), *call.arguments])
    dispatch(whole, key, call.b.tag_of(value.ssa), call.b.program.closures, case)


def invoke(call: Call, function: Value) -> None:
    """Emits a call of a borrowed function value."""
    if static := function.static:
        return call_static(call, static)
    wanted = erased_signature(function.type)
    with_static(
        call,
        function,
        ("call", wanted),
        lambda static: erased_signature(static.type) == wanted,
        call_static,
    )


def erased_signature(type: Type) -> Hashable:
    """What stays the same when a function value is converted without a thunk."""
    if not isinstance(type.swift, FunctionType | FormalFunctionType):
        return None
    of = type.table.of
    slots = type.function.parameters, type.function.results
    return tuple(
        tuple((slot.is_inout, part) for slot in side for part in _erased(of(slot.type)))
        for side in slots
    )


def _erased(type: Type) -> tuple[Hashable, ...]:
    if type.is_tuple:
        return tuple(part for element in type.arguments for part in _erased(element))
    if isinstance(type.swift, FunctionType | FormalFunctionType | sil.MetatypeType):
        return (type.leaves,)
    if type.is_tagged:
        return ("object",)
    return ((type.name, *map(_erased, type.arguments)),)
