"""Global variables and their initializers."""

from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops import calls, casts, literals
from sil_dialect.ops.symbols import FuncOp
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.sil_to_core.walk.global_guards import global_place, guard_global
from silad.lowering.sil_to_core.walk.library_frame import frame_for
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import UNCAUGHT_ERROR, Call
from silad.lowering.swift_base.building.outlining import call_outlined
from silad.lowering.swift_base.building.places import Borrowed, Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import call_library
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_base.source.bodies import needs_address
from silad.lowering.swift_base.source.constants import addressed_global, initializer


def once(b: ValueBuilder, flag: Place, key: object, body: Callable[[Call], None]) -> None:
    """Calls `body` unless the flag is set."""
    c = Context(Call(b, (), b.types.void))
    with c.when(c(flag.load()).eq(0)):
        flag.assign(1)
        call = Call(b, (), b.types.void)
        call_outlined(call, key, "swift.initialize", body)
        call.merged()


def _run(b: ValueBuilder, steps: Sequence[Operation], symbol: str, place: Place) -> None:
    """Emits the initializer of a global, out of its place."""
    function, location = steps[0].parent_op(), b.location
    assert isinstance(function, FuncOp)
    frame = frame_for(Call(b, (), b.types.void), function, ())
    frame.is_excerpt = True
    for step in steps:
        if isinstance(step, literals.GlobalAddrOp) and step.symbol.string_value() == symbol:
            frame.meanings[step.result] = place
        elif b.reachable:
            frame.lower(step)
            if isinstance(step, calls.TryApplyOp):
                frame.enter(step.error)
                b.trap(UNCAUGHT_ERROR)
                frame.enter(step.normal)
    b.location = location


def constant(b: ValueBuilder, symbol: str) -> Value | None:
    """The value of a global that is a formula over literals."""
    if (steps := b.program.constants.formula(symbol)) is None:
        return None
    type = b.types.of(b.program.source.globals[symbol].type)
    if type.counted:
        return None
    _run(b, steps, symbol, variable := b.variable(type))
    return variable.load()


@lowers(literals.GlobalAddrOp)
def global_addr(frame: Frame, op: literals.GlobalAddrOp) -> Place:
    b, symbol, type = frame.b, op.symbol.string_value(), frame.pointee(op.result)
    source = b.program.source
    declaration = source.globals.get(symbol)
    if declaration is None or declaration.linkage.data.endswith("external"):
        # Such as `stderr`, which the model has as a function without parameters.
        if call_library(call := Call(b, (), type), symbol, ()):
            return Borrowed(b, call.merged())
        raise Unsupported(f"the global '{readable_name(symbol)}' is defined in another module")
    if declaration.initializer.first_block is not None:
        raise Unsupported(f"the static initializer of '{readable_name(symbol)}' is not supported")
    if (allocation := source.script_globals.get(symbol)) is None:
        place = global_place(b, symbol, type)
        if not b.program.changes.initializes(frame.function, symbol):
            guard_global(frame, op.result, symbol, place)
        return place
    is_top_level = frame.function in source.mains and not frame.is_excerpt
    if not is_top_level and not needs_address(op.result) and (value := constant(b, symbol)):
        return Borrowed(b, value)
    if not b.program.runs_main:
        steps = initializer(allocation) if "let" in declaration.flags else None
        if steps is None:
            raise Unsupported(
                f"'{readable_name(symbol)}' is initialized by top-level code, which a call of "
                "one function does not run"
            )

        def initialize(call: Call) -> None:
            _run(call.b, steps, symbol, global_place(call.b, symbol, type))
            call.finish(())

        once(b, global_place(b, f"{symbol}.once", b.types.int), symbol, initialize)
    place = global_place(b, symbol, type)
    guard_global(frame, op.result, symbol, place)
    return place


def addressed_constant(frame: Frame, op: calls.ApplyOp) -> Place | None:
    """For a call that gives a pointer to a constant, which is then only read: the constant."""
    callee, b = op.operands[0].owner, frame.b
    if op.arguments or not isinstance(callee, literals.FunctionRefOp):
        return None
    function = b.program.source.functions.get(callee.callee.string_value())
    if (symbol := function and addressed_global(function)) is None:
        return None
    for user in (use.operation for use in op.result.uses):
        if not isinstance(user, casts.PointerToAddressOp) or needs_address(user.result):
            return None
    value = constant(b, symbol)
    return None if value is None else Borrowed(b, value)
