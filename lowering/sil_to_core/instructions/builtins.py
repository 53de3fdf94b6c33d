"""The builtins that SILGen and the differentiation transform call."""

from collections.abc import Callable

from xdsl.dialects import arith

from sil_dialect.ops.calls import BuiltinOp
from silad.lowering.sil_to_core.differentiation import tapes
from silad.lowering.sil_to_core.instructions.globals import once
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import UNCAUGHT_ERROR, Call
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.places import Memory
from silad.lowering.swift_base.emitters.registry import function
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Value

_BINARY = {
    "add": arith.AddiOp,
    "sub": arith.SubiOp,
    "mul": arith.MuliOp,
    "and": arith.AndIOp,
    "or": arith.OrIOp,
    "xor": arith.XOrIOp,
    "fadd": arith.AddfOp,
    "fsub": arith.SubfOp,
    "fmul": arith.MulfOp,
    "fdiv": arith.DivfOp,
}


def _once(b: ValueBuilder, pointer: Value, initializer: Value, *context: Value) -> None:
    def body(call: Call) -> None:
        ignored = call.b.zeros(pointer.type)
        invoke(call.with_values([ignored] * len(initializer.type.function.parameters)), initializer)

    object, offset = map(b.dynamic, pointer.atoms)
    once(b, Memory(b, b.types.int, object, offset), initializer, body)


def _uncaught(b: ValueBuilder, error: Value) -> None:
    b.trap(UNCAUGHT_ERROR)


def _trap(b: ValueBuilder) -> None:
    b.trap("the program trapped")


@function("swift_willThrowTyped(_:)")
def _will_throw(emitter: object, error: Value) -> None:
    """A place for a debugger to stop."""


_BUILTINS: dict[str, Callable[..., object]] = {
    "once": _once,
    "willThrow": _will_throw,
    "errorInMain": _uncaught,
    "unexpectedError": _uncaught,
    "int_trap": _trap,
    "unreachable": _trap,
    "autoDiffCreateLinearMapContextWithType": tapes.new_context,
    "autoDiffProjectTopLevelSubcontext": tapes.top_level,
    "autoDiffAllocateSubcontextWithType": tapes.subcontext,
}


@lowers(BuiltinOp)
def builtin(frame: Frame, op: BuiltinOp) -> Value:
    b, name = frame.b, op.builtin.data
    values = [frame.value(operand) for operand in op.arguments]
    result: object
    match name.split("_"):
        case _ if name in _BUILTINS:
            result = _BUILTINS[name](b, *values)
        case ["cmp", predicate, _]:
            result = b.value(arith.CmpiOp(values[0].ssa, values[1].ssa, predicate))
        case ["fcmp", predicate, _]:
            result = b.value(arith.CmpfOp(values[0].ssa, values[1].ssa, predicate))
        case ["fneg", _]:
            result = -b(values[0].ssa)
        case [operation, _] if operation in _BINARY:
            result = b.value(_BINARY[operation](values[0].ssa, values[1].ssa))
        case _:
            raise Unsupported(f"the builtin '{name}' is not supported")
    return b.make(frame.type(op.result.type), result)
