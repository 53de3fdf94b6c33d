"""Global variables and their initializers."""

from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops import aggregates, calls, casts, literals
from sil_dialect.ops.symbols import FuncOp, GlobalOp
from sil_dialect.ownership.storage import addressed_global
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.sil_to_core.walk.global_guards import global_place, guard_global
from silad.lowering.sil_to_core.walk.library_frame import frame_for
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import UNCAUGHT_ERROR, Call
from silad.lowering.swift_base.building.instances import instance_field, new_instance
from silad.lowering.swift_base.building.outlining import call_outlined
from silad.lowering.swift_base.building.places import Borrowed, Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import call_library
from silad.lowering.swift_base.model.boundary import may_share_state
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_base.source.bodies import needs_address
from silad.lowering.swift_base.source.constants import initializer, is_token

_UNSEEN_CHANGES = (
    "optimized code does not show whether an earlier call has changed what this global refers to; "
    "use SIL from without -O"
)


def once(b: ValueBuilder, flag: Place, key: object, body: Callable[[Call], None]) -> None:
    """Calls `body` unless the flag is set."""
    c = Context.outside_calls(b)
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


def _static_value(frame: Frame, declaration: GlobalOp) -> Value:
    """Emits a static initializer, at the line of the instruction that needs it."""
    *_, last = steps = list(declaration.initializer.ops)
    for step in steps:
        if (meaning := frame.handler(step)(frame, step)) is not None:
            frame.meanings[step.results[0]] = meaning
    return frame.value(last.results[0])


def _static_place(frame: Frame, declaration: GlobalOp) -> Place:
    b, symbol = frame.b, declaration.sym_name.data
    c, flag = Context.outside_calls(b), global_place(b, f"{symbol}.once", b.types.int)
    place = global_place(b, symbol, b.types.of(declaration.type))
    with c.when(c(flag.load()).eq(0)):
        flag.assign(1)
        place.store(_static_value(frame, declaration))
    return place


def _guarded(frame: Frame, op: literals.GlobalAddrOp, place: Place) -> Place:
    symbol = op.symbol.string_value()
    if not (frame.b.program.changes.initializes(frame.function, symbol) or is_token(op.result)):
        guard_global(frame, op.result, symbol, place)
    return place


@lowers(aggregates.ObjectOp)
def static_instance(frame: Frame, op: aggregates.ObjectOp) -> Value:
    if op.tail_start is not None:
        raise Unsupported("an instance with elements after its properties is not supported")
    instance = new_instance(frame.b, frame.type(op.result.type))
    for index, element in enumerate(op.elements):
        instance_field(frame.b, instance, index).store(frame.value(element))
    return instance


@lowers(literals.GlobalValueOp)
def global_value(frame: Frame, op: literals.GlobalValueOp) -> Value:
    program, symbol = frame.b.program, op.symbol.string_value()
    declaration = program.source.globals.get(symbol)
    if declaration is None or declaration.initializer.first_block is None:
        raise Unsupported(f"the global '{readable_name(symbol)}' has no static initializer")
    if not program.runs_main:
        raise Unsupported(_UNSEEN_CHANGES)
    return _static_place(frame, declaration).load()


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
    if source.is_optimized and not b.program.runs_main and may_share_state(type):
        raise Unsupported(_UNSEEN_CHANGES)
    if declaration.initializer.first_block is not None:
        if "let" in declaration.flags and not (type.counted or needs_address(op.result)):
            return Borrowed(b, _static_value(frame, declaration))
        return _guarded(frame, op, _static_place(frame, declaration))
    if (allocation := source.script_globals.get(symbol)) is None:
        return _guarded(frame, op, global_place(b, symbol, type))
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
