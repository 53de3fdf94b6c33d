"""
The thread of a worker, which waits for one job after another.

A job belongs to whichever thread claims it first, the worker's or the one that posted it. So a
thread that is late, or could not be started, delays nothing.
"""

from enum import IntEnum

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import Context, Status, Worker
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import COLD, routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import libc, pool, traps

YIELDS_BEFORE_SLEEP = 4096
"""Some milliseconds, which span the serial code between two loops."""

OF_THE_THREAD = (
    Context.ENSURE_GIL,
    Context.CHECK_SIGNALS,
    Context.FETCH_ERROR,
    Context.RELEASE_GIL,
    Context.STACK_IS_KNOWN,
    Context.STACK_LIMIT,
    Context.STACK_FLOOR,
)
"""The words of a context that depend on which thread runs it."""


class State(IntEnum):
    IDLE = 0
    POSTED = 1
    RUNNING = 2
    DISMISSED = 3


def change(b: LLVMBuilder, worker: SSAValue, old: State, new: State) -> SSAValue:
    """Whether the state was `old`. If so, all that was written before it became so can be read."""
    state = b.offset(worker, Worker.STATE.offset)
    return b.compare_exchange(state, b.constant(old.value), b.constant(new.value))[1]


def is_in(b: LLVMBuilder, worker: SSAValue, state: State) -> SSAValue:
    return change(b, worker, state, state)


@routine()
def _work(b: LLVMBuilder) -> None:
    status = traps.run(b, b.get(b.context, Worker.ENTRY), b.get(b.context, Worker.ARGUMENTS))
    with b.when(b.compare("eq", status, Status.OK.value)):
        pool.settle.run(b)
    change(b, b.context, State.RUNNING, State.IDLE)


def work(b: LLVMBuilder, worker: SSAValue) -> None:
    """Runs a job that this thread has claimed."""
    b.call_pointer(_work.pointer(b), [worker])


def _wait(b: LLVMBuilder) -> None:
    def has_nothing_to_do() -> SSAValue:
        is_posted = is_in(b, b.context, State.POSTED)
        return b.invert(b.either(is_posted, is_in(b, b.context, State.DISMISSED)))

    yields = b.variable(0)
    with b.loop(
        lambda: b.both(has_nothing_to_do(), b.compare("slt", yields.get(), YIELDS_BEFORE_SLEEP))
    ):
        yields.set(b.add(yields.get(), 1))
        libc.sched_yield.run(b)
    with b.when(has_nothing_to_do()):
        mutex = b.offset(b.context, Worker.MUTEX)
        libc.pthread_mutex_lock.run(b, mutex)
        with b.loop(has_nothing_to_do):
            libc.pthread_cond_wait.run(b, b.offset(b.context, Worker.CONDITION), mutex)
        libc.pthread_mutex_unlock.run(b, mutex)


@routine(result=ptr)
def _serve(b: LLVMBuilder) -> SSAValue:
    with b.loop(lambda: b.invert(is_in(b, b.context, State.DISMISSED))):
        with b.when(change(b, b.context, State.POSTED, State.RUNNING)):
            for word in OF_THE_THREAD:
                b.set(b.context, word, 0)
            _work.run(b)
        _wait(b)
    return b.zero(ptr)


def _process(b: LLVMBuilder) -> SSAValue:
    return b.resize(libc.getpid(b), i64)


def has_thread(b: LLVMBuilder, worker: SSAValue) -> SSAValue:
    """The child of a fork has its parent's workers, without their threads."""
    return b.compare("eq", b.get(worker, Worker.PROCESS), _process(b))


def wake(b: LLVMBuilder, worker: SSAValue) -> None:
    """Call this after a change of state."""
    mutex = b.offset(worker, Worker.MUTEX)
    libc.pthread_mutex_lock.run(b, mutex)
    libc.pthread_cond_signal.run(b, b.offset(worker, Worker.CONDITION))
    libc.pthread_mutex_unlock.run(b, mutex)


@routine(attributes=COLD)
def _dismiss(b: LLVMBuilder) -> None:
    """Ends the thread of an idle worker."""
    with b.when(has_thread(b, b.context)):
        change(b, b.context, State.IDLE, State.DISMISSED)
        wake(b, b.context)
        libc.pthread_join.run(b, b.get(b.context, Worker.THREAD), 0)
        libc.pthread_cond_destroy.run(b, b.offset(b.context, Worker.CONDITION))
        libc.pthread_mutex_destroy.run(b, b.offset(b.context, Worker.MUTEX))
    for word in (Worker.STATE, Worker.PROCESS, Worker.DISMISS):
        b.set(b.context, word, 0)


@routine(ptr, attributes=COLD)
def start(b: LLVMBuilder, worker: SSAValue) -> None:
    """Tries to give the worker a thread."""
    libc.pthread_mutex_init.run(b, b.offset(worker, Worker.MUTEX), 0)
    libc.pthread_cond_init.run(b, b.offset(worker, Worker.CONDITION), 0)
    thread = b.offset(worker, Worker.THREAD.offset)
    with b.when(b.compare("eq", libc.pthread_create(b, thread, 0, _serve.pointer(b), worker), 0)):
        b.set(worker, Worker.PROCESS, _process(b))
        b.set(worker, Worker.DISMISS, _dismiss.pointer(b))
        b.set(b.context, Context.HAS_NEW_THREADS, 1)
