"""`fatalError` and its kin. Assertions are checked, as in a debug build."""

from dataclasses import dataclass

from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Call, Callee
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.values import Static, Value
from silad.lowering.swift_library.text.strings import empty, known_text


@dataclass(frozen=True)
class _NoMessage(Callee):
    """The autoclosure that stands in for a message that was left out."""

    def call(self, call: Call, this: Static) -> None:
        Context(call).run(empty)


def _no_message(c: Context) -> Static:
    return Static(_NoMessage(), c.result)


def trap_with_text(b: ValueBuilder, heading: str, text: Value) -> None:
    if (known := known_text(text)) is None:
        return b.trap(heading, text.ssa)
    b.trap(f"{heading}: {known}" if known else heading)


def _fail(c: Context, heading: str, message: Value) -> None:
    trap_with_text(c.b, heading, c.apply(message))


def _failure(name: str, heading: str) -> None:
    @function(f"{name}(_:file:line:)")
    def fail(c: Context, message: Value, file: Value, line: Value) -> None:
        _fail(c, heading, message)

    function(f"{name}(_:file:line:).default0")(_no_message)


def _check(name: str, heading: str) -> None:
    @function(f"{name}(_:_:file:line:)")
    def check(c: Context, condition: Value, message: Value, file: Value, line: Value) -> None:
        holds = c.apply(condition)
        with c.unless(holds):
            _fail(c, heading, message)

    function(f"{name}(_:_:file:line:).default1")(_no_message)


_failure("fatalError", "Fatal error")
_failure("preconditionFailure", "Fatal error")
_failure("assertionFailure", "Fatal error")
_check("precondition", "Precondition failed")
_check("assert", "Assertion failed")


@function("_unimplementedInitializer(className:initName:file:line:column:)")
def unimplemented(c: Context, *position: Value) -> None:
    c.b.trap("Fatal error: Use of an unimplemented initializer")


@function("swift_unexpectedError(_:_:_:_:_:)", "swift_unexpectedErrorTyped(_:_:_:_:_:)")
def unexpected_error(c: Context, *details: Value) -> None:
    c.b.trap("Fatal error: 'try!' expression unexpectedly raised an error")


@function("_diagnoseUnexpectedEnumCase(type:)", "_diagnoseUnexpectedEnumCaseValue(type:rawValue:)")
def unexpected_case(c: Context, *details: Value) -> None:
    c.b.trap("Fatal error: Unexpected enum case")
