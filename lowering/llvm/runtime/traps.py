"""
Ending a call early: failed checks, a full stack and Ctrl-C.

A trap records its reason and jumps back to `run`, so no call needs a test after it. Nothing leaks,
because the context knows every allocation.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import WORD, Context, Status
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.routine import COLD, routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import libc

_ASSUMED_STACK = 32 << 10
"""A call may use this much before it asks how much there is, which is slow."""
_STACK_MARGIN = 256 << 10
_LARGEST_STACK = 1 << 30
_STACK_STEP = 4 << 20
"""How far the limit is lowered at a time, once there is address space for that."""
_PRIVATE_AND_ANONYMOUS = 0x22
_FUEL = 1 << 18
"""The iterations between two polls for an interrupt."""
_PTHREAD_ATTR_BYTES = 128
_SMALL_COPY = 4096

Message = str | Sequence[str]
"""In a merged function, one for each member."""


def by_member(b: LLVMBuilder, entries: Sequence[bytes]) -> SSAValue:
    """The address of the entry for the member that is running, with zeros after it."""
    width = (max(map(len, entries)) // WORD + 1) * WORD
    table = b.data(b"".join(entry.ljust(width, b"\0") for entry in entries), WORD)
    member = b.apply("umin", b.get(b.context, Context.MEMBER), b.constant(len(entries) - 1))
    return b.offset(table, b.mul(member, width))


def _text(b: LLVMBuilder, message: Message) -> SSAValue:
    if isinstance(message, str):
        return b.c_string(message)
    return by_member(b, [text.encode(errors="backslashreplace") for text in message])


@routine(i64, ptr, ptr, attributes=(*COLD, "noreturn"))
def _trap(b: LLVMBuilder, status: SSAValue, message: SSAValue, detail: SSAValue) -> None:
    b.set(b.context, Context.STATUS, status)
    b.set(b.context, Context.MESSAGE, message)
    b.set(b.context, Context.DETAIL, detail)
    libc.longjmp.run(b, b.offset(b.context, Context.JUMP_BUFFER), 1)
    b.unreachable()


def trap(b: LLVMBuilder, message: Message, status: Status = Status.TRAP, detail: Int = 0) -> None:
    _trap.run(b, status.value, _text(b, message), detail)
    b.unreachable()


def pass_on(b: LLVMBuilder, worker: SSAValue) -> None:
    """Traps as a worker did."""
    size = Context.ERROR_WORDS * WORD
    b.move(b.offset(b.context, Context.ERROR), b.offset(worker, Context.ERROR), size)
    _trap.run(b, *(b.get(worker, w) for w in (Context.STATUS, Context.MESSAGE, Context.DETAIL)))
    b.unreachable()


def require(
    b: LLVMBuilder,
    condition: SSAValue,
    message: Message,
    status: Status = Status.TRAP,
    detail: Int = 0,
) -> None:
    passed, failed = b.new_block(), b.new_block()
    b.branch(condition, passed, failed)
    b.block = failed
    trap(b, message, status, detail)
    b.block = passed


def _stack_pointer(b: LLVMBuilder) -> SSAValue:
    return b.address(b.intrinsic("stacksave", (), ptr, (ptr,)).results[0])


@routine(ptr, ptr, result=i32, attributes=("noinline",))
def run(b: LLVMBuilder, entry: SSAValue, frame: SSAValue) -> SSAValue:
    """Calls `entry(context, frame)`, and gives the status."""
    with b.when(b.compare("eq", b.get(b.context, Context.STACK_IS_KNOWN), 0)):
        b.set(b.context, Context.STACK_LIMIT, b.sub(_stack_pointer(b), _ASSUMED_STACK))
    with b.when(b.compare("eq", libc.setjmp(b, b.offset(b.context, Context.JUMP_BUFFER)), 0)):
        b.call_pointer(entry, (b.context, frame))
        b.ret(b.constant(Status.OK.value, i32))
    return b.resize(b.get(b.context, Context.STATUS), i32)


def _stack_extent(b: LLVMBuilder) -> tuple[SSAValue, SSAValue]:
    """The top and the size of this thread's stack."""
    thread = libc.pthread_self(b)
    if b.unit.options.darwin:
        return libc.pthread_get_stackaddr_np(b, thread), libc.pthread_get_stacksize_np(b, thread)
    attributes, bottom, size = b.stack(_PTHREAD_ATTR_BYTES), b.stack(8), b.stack(8)
    # Without an answer, assume what the C libraries in use give a thread at the least.
    b.store(size, b.constant(4 * _ASSUMED_STACK))
    b.store(bottom, b.sub(b.get(b.context, Context.STACK_LIMIT), 3 * _ASSUMED_STACK))
    with b.when(b.compare("eq", libc.pthread_getattr_np(b, thread, attributes), 0)):
        libc.pthread_attr_getstack.run(b, attributes, bottom, size)
        libc.pthread_attr_destroy.run(b, attributes)
    known_size = b.load(size, i64)
    return b.add(b.load(bottom, i64), known_size), known_size


def _has_address_space(b: LLVMBuilder, size: int) -> SSAValue:
    """Linux grows the main thread's stack on demand, and kills the process if it cannot."""
    if b.unit.options.darwin:
        return b.constant(1, i1)
    trial = libc.mmap(b, 0, size, 0, _PRIVATE_AND_ANONYMOUS, -1, 0)
    with b.when(found := b.compare("ne", b.address(trial), -1)):
        libc.munmap.run(b, trial, size)
    return found


@routine(ptr, attributes=COLD, alias=Context.STACK_LIMIT.name)
def _stack_is_low(b: LLVMBuilder, message: SSAValue) -> None:
    """Lowers the limit if the thread has more stack, and traps if it has not."""
    with b.when(b.compare("eq", b.get(b.context, Context.STACK_IS_KNOWN), 0)):
        top, size = _stack_extent(b)
        size = b.apply("umin", size, b.constant(_LARGEST_STACK))
        margin = b.apply("umin", b.shift_right(size, 2), b.constant(_STACK_MARGIN))
        b.set(b.context, Context.STACK_FLOOR, b.sub(top, b.sub(size, margin)))
        b.set(b.context, Context.STACK_IS_KNOWN, 1)
    with b.when(_has_address_space(b, 2 * _STACK_STEP)):
        lower = b.sub(_stack_pointer(b), _STACK_STEP)
        floor = b.get(b.context, Context.STACK_FLOOR)
        b.set(b.context, Context.STACK_LIMIT, b.apply("umax", lower, floor))
    with b.when(b.compare("ult", _stack_pointer(b), b.get(b.context, Context.STACK_LIMIT))):
        _trap.run(b, Status.STACK_OVERFLOW.value, message, 0)


def check_stack(b: LLVMBuilder, message: Message) -> None:
    with b.when(b.compare("ult", _stack_pointer(b), b.get(b.context, Context.STACK_LIMIT))):
        _stack_is_low.run(b, _text(b, message))


def run_signal_handlers(b: LLVMBuilder) -> None:
    """Lets Python handle signals, some fifteen times a second, since that takes the GIL."""
    time = b.stack(16)
    libc.clock_gettime.run(b, 0, time)
    seconds, nanoseconds = b.load(time, i64), b.load(b.offset(time, 8), i64)
    # In sixteenths of a second, nearly: 2**26 nanoseconds are a fifteenth.
    now = b.add(b.mul(seconds, 16), b.shift_right(nanoseconds, 26))
    with b.when(b.compare("ne", now, b.get(b.context, Context.LAST_POLL))):
        b.set(b.context, Context.LAST_POLL, now)
        state = b.call_pointer(b.get(b.context, Context.ENSURE_GIL), (), i32).results[0]
        raised = b.call_pointer(b.get(b.context, Context.CHECK_SIGNALS), (), i32).results[0]
        with b.when(b.compare("ne", raised, 0)):
            words = range(Context.ERROR_WORDS)
            error = [b.offset(b.context, Context.ERROR + WORD * word) for word in words]
            b.call_pointer(b.get(b.context, Context.FETCH_ERROR), error)
            b.set(b.context, Context.INTERRUPT, 1)
        b.call_pointer(b.get(b.context, Context.RELEASE_GIL), (state,))


@routine(attributes=COLD, alias=Context.FUEL.name)
def _poll(b: LLVMBuilder) -> None:
    b.set(b.context, Context.FUEL, _FUEL)
    with b.when(b.compare("ne", b.get(b.context, Context.CHECK_SIGNALS), 0)):
        run_signal_handlers(b)
    require_no_interrupt(b)


def poll_now(b: LLVMBuilder) -> None:
    """For a call that has waited, however little work it has done."""
    b.set(b.context, Context.LAST_POLL, 0)
    _poll.run(b)


def require_no_interrupt(b: LLVMBuilder) -> None:
    calm = b.compare("eq", b.get(b.context, Context.INTERRUPT), 0)
    require(b, calm, "interrupted", Status.INTERRUPTED)


def spend(b: LLVMBuilder, iterations: Int) -> None:
    """Accounts for work, and polls for an interrupt once enough has been done."""
    if b.unit.options.interruptible and b.is_compact:
        _spend.run(b, iterations)
    elif b.unit.options.interruptible:
        fuel = b.sub(b.get(b.context, Context.FUEL), iterations)
        b.set(b.context, Context.FUEL, fuel)
        with b.when(b.compare("slt", fuel, 0)):
            _poll.run(b)


@routine(i64, alias=Context.FUEL.name)
def _spend(b: LLVMBuilder, iterations: SSAValue) -> None:
    spend(b, iterations)


def spend_on_copy(b: LLVMBuilder, size: Int) -> None:
    """Copying a cache line counts as an iteration."""
    if b.unit.options.interruptible and not (isinstance(size, int) and size <= _SMALL_COPY):
        spend(b, b.shift_right(size, 6))
