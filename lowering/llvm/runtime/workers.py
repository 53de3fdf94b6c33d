"""Calls that run side by side, each on a context that its parent keeps for the next time."""

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import Context, Status, Worker
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import COLD, routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import libc, pool, traps

_YIELDS_BEFORE_SLEEP = 4096
_SLEEP_MICROSECONDS = 100

_SIGNAL_HOOKS = (
    Context.ENSURE_GIL,
    Context.CHECK_SIGNALS,
    Context.FETCH_ERROR,
    Context.RELEASE_GIL,
)


@routine(result=ptr)
def _work(b: LLVMBuilder) -> SSAValue:
    """What a worker's thread runs."""
    status = traps.run(b, b.get(b.context, Worker.ENTRY), b.get(b.context, Worker.ARGUMENTS))
    with b.when(b.compare("eq", status, Status.OK.value)):
        pool.settle.run(b)
    b.set(b.context, Worker.IS_DONE, 1)
    return b.zero(ptr)


def _work_here(b: LLVMBuilder, worker: SSAValue) -> None:
    b.call_pointer(_work.pointer(b), [worker], ptr)


@routine(i64, attributes=COLD)
def _hire(b: LLVMBuilder, count: SSAValue) -> None:
    with b.count(b.get(b.context, Context.WORKER_COUNT), count):
        worker = libc.calloc(b, 1, Worker.SIZE)
        pool.require_memory(b, b.compare("ne", worker, 0))
        b.set(worker, Worker.NEXT, b.get(b.context, Context.WORKERS))
        b.set(b.context, Context.WORKERS, worker)
        b.increase(b.context, Context.WORKER_COUNT, 1)


def _handle_signals_until_done(b: LLVMBuilder, worker: SSAValue) -> None:
    """Only this thread can handle Ctrl-C, so it must not block while a worker runs."""
    waits = b.variable(0)

    def keeps_waiting() -> SSAValue:
        handles_signals = b.compare("ne", b.get(b.context, Context.CHECK_SIGNALS), 0)
        calm = b.compare("eq", b.get(b.context, Context.INTERRUPT), 0)
        is_busy = b.compare("eq", b.get(worker, Worker.IS_DONE), 0)
        return b.both(b.both(handles_signals, calm), is_busy)

    with b.loop(keeps_waiting):
        waits.set(b.add(waits.get(), 1))
        libc.sched_yield.run(b)
        with b.when(b.compare("sgt", waits.get(), _YIELDS_BEFORE_SLEEP)):
            libc.usleep.run(b, _SLEEP_MICROSECONDS)
            traps.run_signal_handlers(b)
    with b.when(b.compare("ne", b.get(b.context, Context.INTERRUPT), 0)):
        _interrupt_from(b, worker)


def _interrupt_from(b: LLVMBuilder, first: SSAValue) -> None:
    with b.chain(first, Worker.NEXT) as worker:
        b.set(worker, Context.INTERRUPT, 1)


def _start(
    b: LLVMBuilder, first: SSAValue, count: SSAValue, entry: SSAValue, arguments: SSAValue
) -> None:
    """Readies each worker, and tries to give all but the first a thread."""
    cursor = b.variable(first)
    with b.count(0, count) as index:
        worker, is_first = cursor.get(), b.compare("eq", index, 0)
        cursor.set(b.get(worker, Worker.NEXT))
        b.set(worker, Worker.INDEX, index)
        b.set(worker, Worker.ENTRY, entry)
        b.set(worker, Worker.ARGUMENTS, arguments)
        b.set(worker, Context.GLOBALS, b.get(b.context, Context.GLOBALS))
        b.set(worker, Context.IS_WORKER, 1)
        for word in (
            *_SIGNAL_HOOKS,
            Context.STACK_IS_KNOWN,
            Context.STACK_LIMIT,
            Context.STACK_FLOOR,
        ):
            b.set(worker, word, b.select(is_first, b.get(b.context, word), 0))
        b.set(worker, Worker.HAS_THREAD, 0)
        b.set(worker, Worker.IS_DONE, 0)
        with b.when(b.invert(is_first)):
            thread = b.offset(worker, Worker.THREAD.offset)
            error = libc.pthread_create(b, thread, 0, _work.pointer(b), worker)
            b.set(worker, Worker.HAS_THREAD, b.select(b.compare("eq", error, 0), 1, 0))


def _join(b: LLVMBuilder, first: SSAValue, count: SSAValue) -> None:
    """Waits for each worker, or runs it if it has no thread. Traps as the first that failed."""
    failed = b.variable(b.zero(ptr))
    cursor = b.variable(first)
    with b.count(0, count):
        worker = cursor.get()
        cursor.set(b.get(worker, Worker.NEXT))
        has_thread = b.compare("ne", b.get(worker, Worker.HAS_THREAD), 0)
        with b.when(has_thread):
            if b.unit.options.interruptible:
                _handle_signals_until_done(b, worker)
            libc.pthread_join.run(b, b.get(worker, Worker.THREAD), 0)
        with b.when(b.invert(has_thread)):
            _work_here(b, worker)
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
    _start(b, first, count, entry, arguments)
    _join(b, first, count)
