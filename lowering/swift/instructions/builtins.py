"""The builtins that SILGen and the differentiation transform call."""

from collections.abc import Callable

from xdsl.dialects import arith

from lowering.swift.builder import Builder
from lowering.swift.calls import Call
from lowering.swift.differentiation import tapes
from lowering.swift.dispatch import invoke
from lowering.swift.frame import Frame, lowers
from lowering.swift.instructions.globals import once
from lowering.swift.leaves import Unsupported
from lowering.swift.places import Memory
from lowering.swift.registry import function
from lowering.swift.values import Value
from sil_dialect.ops.calls import BuiltinOp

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


def _once(b: Builder, pointer: Value, initializer: Value, *context: Value) -> None:
    def body(call: Call) -> None:
        ignored = call.b.zeros(pointer.type)
        invoke(call.with_values([ignored] * len(initializer.type.function.parameters)), initializer)

    object, offset = map(b.dynamic, pointer.atoms)
    once(b, Memory(b, b.types.int, object, offset), initializer, body)


def _uncaught(b: Builder, error: Value) -> None:
    b.trap("an error was thrown and not caught")


def _trap(b: Builder) -> None:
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
