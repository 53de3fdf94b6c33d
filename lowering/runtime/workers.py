"""Calls that run side by side, each on a context that its parent keeps for the next time."""

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from lowering.llvm.builder import Builder
from lowering.llvm.types import ptr
from lowering.runtime import libc, pool, traps
from lowering.runtime.layout import Context, Status, Worker
from lowering.runtime.routine import COLD, routine

_SIGNAL_HOOKS = (
    Context.ENSURE_GIL,
    Context.CHECK_SIGNALS,
    Context.FETCH_ERROR,
    Context.RELEASE_GIL,
)


@routine(result=ptr)
def _work(b: Builder) -> SSAValue:
    """What a worker's thread runs."""
    status = traps.run(b, b.get(b.context, Worker.ENTRY), b.get(b.context, Worker.ARGUMENTS))
    with b.when(b.compare("eq", status, Status.OK.value)):
        pool.settle.run(b)
    return b.zero(ptr)


def _work_here(b: Builder, worker: SSAValue) -> None:
    b.call_pointer(_work.pointer(b), [worker], ptr)


def _following(b: Builder, worker: SSAValue) -> SSAValue:
    return b.get(worker, Worker.NEXT)


@routine(i64, attributes=COLD)
def _hire(b: Builder, count: SSAValue) -> None:
    with b.count(b.get(b.context, Context.WORKER_COUNT), count):
        worker = libc.calloc(b, 1, Worker.SIZE)
        pool.require_memory(b, b.compare("ne", worker, 0))
        b.set(worker, Worker.NEXT, b.get(b.context, Context.WORKERS))
        b.set(b.context, Context.WORKERS, worker)
        b.increase(b.context, Context.WORKER_COUNT, 1)


@routine(i64, ptr, ptr, attributes=("noinline",))
def fork(b: Builder, count: SSAValue, entry: SSAValue, arguments: SSAValue) -> None:
    """Calls `entry(worker, arguments)` on `count` workers. The first runs on this thread."""
    with b.when(b.compare("slt", b.get(b.context, Context.WORKER_COUNT), count)):
        _hire.run(b, count)
    first = b.get(b.context, Context.WORKERS)
    cursor = b.variable(first)
    with b.count(0, count) as index:
        worker, is_first = cursor.get(), b.compare("eq", index, 0)
        cursor.set(_following(b, worker))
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
        with b.when(b.invert(is_first)):
            thread = b.offset(worker, Worker.THREAD.offset)
            error = libc.pthread_create(b, thread, 0, _work.pointer(b), worker)
            b.set(worker, Worker.HAS_THREAD, b.select(b.compare("eq", error, 0), 1, 0))

    failed = b.variable(b.zero(ptr))
    cursor.set(first)
    with b.count(0, count):
        worker = cursor.get()
        cursor.set(_following(b, worker))
        has_thread = b.compare("ne", b.get(worker, Worker.HAS_THREAD), 0)
        with b.when(has_thread):
            libc.pthread_join.run(b, b.get(worker, Worker.THREAD), 0)
        with b.when(b.invert(has_thread)):
            _work_here(b, worker)
        has_failed = b.compare("ne", b.get(worker, Context.STATUS), Status.OK.value)
        with b.when(b.both(has_failed, b.compare("eq", failed.get(), 0))):
            failed.set(worker)
            with b.chain(cursor.get(), lambda x: _following(b, x)) as other:
                b.set(other, Context.INTERRUPT, 1)
    with b.when(b.compare("ne", failed.get(), 0)):
        traps.pass_on(b, failed.get())
