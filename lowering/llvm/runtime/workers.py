"""Calls that run side by side, each on a context that its parent keeps for the next time."""

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import Context, Status, Worker
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import COLD, routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import libc, pool, threads, traps
from silad.lowering.llvm.runtime.threads import State

_SLEEP_MICROSECONDS = 100


@routine(i64, attributes=COLD)
def _hire(b: LLVMBuilder, count: SSAValue) -> None:
    with b.count(b.get(b.context, Context.WORKER_COUNT), count):
        worker = libc.calloc(b, 1, Worker.SIZE)
        pool.require_memory(b, b.compare("ne", worker, 0))
        b.set(worker, Worker.NEXT, b.get(b.context, Context.WORKERS))
        b.set(b.context, Context.WORKERS, worker)
        b.increase(b.context, Context.WORKER_COUNT, 1)


def _wait_for(b: LLVMBuilder, worker: SSAValue) -> None:
    """Only this thread can handle Ctrl-C, so it must not block while a worker runs."""
    yields = b.variable(0)
    with b.loop(lambda: b.invert(threads.is_in(b, worker, State.IDLE))):
        yields.set(b.add(yields.get(), 1))
        libc.sched_yield.run(b)
        with b.when(b.compare("sgt", yields.get(), threads.YIELDS_BEFORE_SLEEP)):
            libc.usleep.run(b, _SLEEP_MICROSECONDS)
            if b.unit.options.interruptible:
                _handle_signals(b, worker)


def _handle_signals(b: LLVMBuilder, unfinished: SSAValue) -> None:
    handles_signals = b.compare("ne", b.get(b.context, Context.CHECK_SIGNALS), 0)
    with b.when(b.both(handles_signals, b.compare("eq", b.get(b.context, Context.INTERRUPT), 0))):
        traps.run_signal_handlers(b)
    with b.when(b.compare("ne", b.get(b.context, Context.INTERRUPT), 0)):
        _interrupt_from(b, unfinished)


def _interrupt_from(b: LLVMBuilder, first: SSAValue) -> None:
    with b.chain(first, Worker.NEXT) as worker:
        b.set(worker, Context.INTERRUPT, 1)


def _post(
    b: LLVMBuilder, first: SSAValue, count: SSAValue, entry: SSAValue, arguments: SSAValue
) -> None:
    """Gives each worker its job, and wakes the threads of all but the first."""
    # A fork within a fork finds every core busy.
    is_outermost = b.compare("eq", b.get(b.context, Context.IS_WORKER), 0)
    cursor = b.variable(first)
    with b.count(0, count) as index:
        worker = cursor.get()
        cursor.set(b.get(worker, Worker.NEXT))
        b.set(worker, Worker.INDEX, index)
        b.set(worker, Worker.ENTRY, entry)
        b.set(worker, Worker.ARGUMENTS, arguments)
        b.set(worker, Context.GLOBALS, b.get(b.context, Context.GLOBALS))
        b.set(worker, Context.MEMBER, b.get(b.context, Context.MEMBER))
        b.set(worker, Context.IS_WORKER, 1)
        threads.change(b, worker, State.IDLE, State.POSTED)
        with b.when(b.both(is_outermost, b.compare("ne", index, 0))):
            with b.when(has_thread := threads.has_thread(b, worker)):
                threads.wake(b, worker)
            with b.when(b.invert(has_thread)):
                threads.start.run(b, worker)


def _join(b: LLVMBuilder, first: SSAValue, count: SSAValue) -> None:
    """Runs each job that no thread has claimed, and waits for the rest. Traps as the first did."""
    failed = b.variable(b.zero(ptr))
    cursor = b.variable(first)
    with b.count(0, count):
        worker = cursor.get()
        cursor.set(b.get(worker, Worker.NEXT))
        with b.when(threads.change(b, worker, State.POSTED, State.RUNNING)):
            for word in threads.OF_THE_THREAD:
                b.set(worker, word, b.get(b.context, word))
            threads.work(b, worker)
        _wait_for(b, worker)
        has_failed = b.compare("ne", b.get(worker, Context.STATUS), Status.OK.value)
        with b.when(b.both(has_failed, b.compare("eq", failed.get(), 0))):
            failed.set(worker)
            _interrupt_from(b, cursor.get())
    traps.require_no_interrupt(b)
    with b.when(b.compare("ne", failed.get(), 0)):
        traps.pass_on(b, failed.get())


@routine(i64, ptr, ptr, attributes=("noinline",))
def fork(b: LLVMBuilder, count: SSAValue, entry: SSAValue, arguments: SSAValue) -> None:
    """Calls `entry(worker, arguments)` on `count` workers. The first runs on this thread."""
    with b.when(b.compare("slt", b.get(b.context, Context.WORKER_COUNT), count)):
        _hire.run(b, count)
    first = b.get(b.context, Context.WORKERS)
    _post(b, first, count, entry, arguments)
    _join(b, first, count)


def end_threads(b: LLVMBuilder) -> None:
    """A session may wait long for its next call, and there may be thousands of sessions."""
    if fork.prototype.name in b.unit.functions:
        with b.chain(b.get(b.context, Context.WORKERS), Worker.NEXT) as worker:
            pool.end_thread(b, worker)
