"""The entry point for a Swift shim, which owns the context and so decides how long a tape lives."""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects import func
from xdsl.dialects.builtin import i32, i64

from silad.lowering.abi.records import Context
from silad.lowering.abi.storage import DRAIN, FIRST_STEP, RELEASE, SETTLE
from silad.lowering.llvm.conversion.functions import Functions
from silad.lowering.llvm.emit.builder import LLVMBuilder, Prototype
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import objects, pool, traps, workers


def _release(b: LLVMBuilder) -> None:
    objects.release.run(b, b.load(b.arguments[1], ptr))


def _settle(b: LLVMBuilder) -> None:
    with b.when(b.compare("ne", b.get(b.context, Context.GLOBALS), 0)):
        objects.close_globals(b)
    pool.settle.run(b)


def _call(functions: Functions, function: func.FuncOp, b: LLVMBuilder) -> None:
    objects.open_globals(b)
    (result,) = functions.call(b, function, [b.load(b.arguments[1], ptr)], function)
    b.store(b.arguments[1], result)
    workers.end_threads(b)


def define_shim_entry(functions: Functions, steps: Sequence[func.FuncOp], symbol: str) -> None:
    """Defines `status symbol(context, step, object)`, which replaces `*object` with a result."""
    bodies: dict[int, Callable[[LLVMBuilder], object]] = {
        RELEASE: _release,
        SETTLE: _settle,
        DRAIN: pool.drain.run,
    }
    for number, step in enumerate(steps, FIRST_STEP):
        bodies[number] = partial(_call, functions, step)
    unit, location = functions.unit, steps[0].location
    for number, body in bodies.items():
        with unit.define(Prototype(f"silad.step.{number}", (ptr, ptr)), "internal", location) as b:
            body(b)
            b.ret()
    with unit.define(Prototype(symbol, (ptr, i64, ptr), i32), "external", location) as b:
        b.context, asked, place = b.arguments
        # This may be another thread than that of the last step.
        b.set(b.context, Context.STACK_IS_KNOWN, 0)
        for number in bodies:
            with b.when(b.compare("eq", asked, number)):
                b.ret(traps.run(b, b.symbol(f"silad.step.{number}"), place))
        b.unreachable()
