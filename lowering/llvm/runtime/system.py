"""Clocks, random numbers, files and the process: the routines behind `rt.system`."""

from collections.abc import Callable

from xdsl.dialects.builtin import i8, i32, i64
from xdsl.ir import SSAValue

from ad_dialect.runtime.system import Clock, OpenMode
from silad.lowering.abi.records import WORD, Context, Object
from silad.lowering.llvm.emit.builder import LLVMBuilder, MutableLocal
from silad.lowering.llvm.emit.instructions import Int
from silad.lowering.llvm.emit.routine import COLD, routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import libc, objects, traps

_NANOSECONDS = 10**9
_INTERRUPTED = 4
"""`EINTR`."""
_FIRST_CAPACITY = 256
_MOST_AT_ONCE = 1 << 30
"""Apple's `read` and `write` refuse 2 GiB."""
_LONGEST_NAP = 50_000
"""Microseconds, after which a sleeper looks for an interrupt."""
_PATH_BYTES = 4096
_FROM_THE_END = 2

_DARWIN_CLOCKS = {
    Clock.REAL_TIME: 0,
    Clock.AWAKE: 8,
    Clock.PROCESS: 12,
    Clock.THREAD: 16,
    Clock.AWAKE_UNADJUSTED: 8,
    Clock.SINCE_BOOT: 4,
}
_FLAGS = {
    OpenMode.READ: (0x80000, 0x1000000),
    OpenMode.WRITE: (0x80001, 0x1000001),
    OpenMode.REPLACE: (0x80241, 0x1000601),
    OpenMode.APPEND: (0x80441, 0x1000209),
}
"""Those of `open` on Linux and on Darwin. Each has `O_CLOEXEC`."""


def _translated(b: LLVMBuilder, key: SSAValue, table: dict[int, int]) -> SSAValue:
    """-1 for a key that is not listed."""
    found = b.constant(-1)
    for known, value in table.items():
        found = b.select(b.compare("eq", key, int(known)), b.constant(value), found)
    return b.resize(found, i32)


def _errno(b: LLVMBuilder) -> SSAValue:
    return libc.darwin_errno(b) if b.unit.options.darwin else libc.errno(b)


def _error(b: LLVMBuilder, status: SSAValue) -> SSAValue:
    """That of the C function which has just given `status`."""
    number = b.resize(b.load(_errno(b), i32), i64)
    return b.select(b.compare("slt", status, 0), number, 0)


def _despite_signals(b: LLVMBuilder, call: Callable[[], SSAValue]) -> SSAValue:
    """Calls again if a signal comes between, unless its handler raises."""
    status = b.variable(0)

    def was_interrupted() -> SSAValue:
        b.store(_errno(b), b.zero(i32))
        status.set(found := b.resize(call(), i64))
        return b.compare("eq", _error(b, found), _INTERRUPTED)

    with b.loop(was_interrupted):
        traps.poll_now(b)
    return status.get()


@routine(i64, result=i64, attributes=("noinline",))
def clock(b: LLVMBuilder, which: SSAValue) -> SSAValue:
    time = b.stack(2 * WORD)
    if b.unit.options.darwin:
        number = _translated(b, which, dict(_DARWIN_CLOCKS.items()))
    else:
        number = b.resize(which, i32)
    with b.when(b.compare("ne", libc.clock_gettime(b, number, time), 0)):
        b.ret(b.constant(-1))
    return b.add(b.mul(b.load(time, i64), _NANOSECONDS), b.load(b.offset(time, WORD), i64))


@routine(i64, attributes=COLD)
def sleep(b: LLVMBuilder, nanoseconds: SSAValue) -> None:
    start, left = clock(b, Clock.AWAKE.value), b.variable(nanoseconds)
    with b.loop(lambda: b.compare("sgt", left.get(), 0)):
        nap = b.apply("umin", b.shift_right(left.get(), 10), b.constant(_LONGEST_NAP))
        libc.usleep.run(b, b.resize(nap, i32))
        traps.poll_now(b)
        left.set(b.sub(nanoseconds, b.sub(clock(b, Clock.AWAKE.value), start)))


@routine(result=i64, attributes=("noinline",))
def random(b: LLVMBuilder) -> SSAValue:
    """As in Swift, each comes from the kernel. A process and its fork then share no state."""
    bits = b.stack(WORD)
    has_bits = b.compare("eq", libc.getentropy(b, bits, WORD), 0)
    traps.require(b, has_bits, "the system gives no random numbers")
    return b.load(bits, i64)


def _with_path(b: LLVMBuilder, path: SSAValue, call: Callable[[SSAValue], SSAValue]) -> SSAValue:
    """What a C function gives for a path, or else its error with a minus sign."""
    copy = objects.terminated(b, path)
    status = _despite_signals(b, lambda: call(b.get(copy, Object.PAYLOAD)))
    outcome = b.select(b.compare("slt", status, 0), b.sub(0, _error(b, status)), status)
    objects.release.run(b, copy)
    return outcome


@routine(ptr, i64, result=i64, attributes=COLD)
def open_file(b: LLVMBuilder, path: SSAValue, mode: SSAValue) -> SSAValue:
    flags = _translated(b, mode, {key: pair[b.unit.options.darwin] for key, pair in _FLAGS.items()})
    return _with_path(b, path, lambda name: libc.open_(b, name, flags, b.constant(0o666, i32)))


@routine(ptr, result=i64, attributes=COLD)
def find(b: LLVMBuilder, path: SSAValue) -> SSAValue:
    return b.sub(0, _with_path(b, path, lambda name: libc.access(b, name, 0)))


@routine(ptr, result=i64, attributes=COLD)
def remove(b: LLVMBuilder, path: SSAValue) -> SSAValue:
    return b.sub(0, _with_path(b, path, lambda name: libc.remove(b, name)))


@routine(ptr, result=i64, attributes=COLD)
def make_directory(b: LLVMBuilder, path: SSAValue) -> SSAValue:
    return b.sub(0, _with_path(b, path, lambda name: libc.mkdir(b, name, 0o777)))


@routine(ptr, i64, result=ptr, attributes=COLD)
def _with_room(b: LLVMBuilder, text: SSAValue, more: SSAValue) -> SSAValue:
    """The string, or a larger one in its place, with room for so many more bytes."""
    length = b.get(text, Object.LENGTH)
    needed = b.add(length, more)
    with b.when(b.compare("ule", needed, b.get(text, Object.PAYLOAD_SIZE))):
        b.ret(text)
    larger = objects.new(b, b.add(needed, length))
    b.move(b.get(larger, Object.PAYLOAD), b.get(text, Object.PAYLOAD), length)
    b.set(larger, Object.LENGTH, length)
    objects.release.run(b, text)
    return larger


def _new_text(b: LLVMBuilder) -> MutableLocal:
    return b.variable(objects.new(b, _FIRST_CAPACITY))


def _end_of(b: LLVMBuilder, text: MutableLocal, more: Int) -> SSAValue:
    """Where so many more bytes may be put."""
    text.set(roomy := _with_room(b, text.get(), more))
    return b.offset(b.get(roomy, Object.PAYLOAD), b.get(roomy, Object.LENGTH))


@routine(i64, result=ptr, attributes=COLD)
def read(b: LLVMBuilder, file: SSAValue) -> SSAValue:
    text, count = _new_text(b), b.variable(1)
    with b.loop(lambda: b.compare("sgt", count.get(), 0)):
        end = _end_of(b, text, 1)
        room = b.sub(b.get(text.get(), Object.PAYLOAD_SIZE), b.get(text.get(), Object.LENGTH))
        most = b.apply("umin", room, b.constant(_MOST_AT_ONCE))
        count.set(_despite_signals(b, lambda: libc.read(b, b.resize(file, i32), end, most)))
        with b.when(b.compare("slt", count.get(), 0)):
            objects.release.run(b, text.get())
            b.ret(b.zero(ptr))
        b.increase(text.get(), Object.LENGTH, count.get())
    return text.get()


@routine(result=ptr, attributes=COLD)
def read_line(b: LLVMBuilder) -> SSAValue:
    """Through C's buffer, which keeps what follows the line for a later call."""
    text, last = _new_text(b), b.variable(0)
    with b.loop(lambda: b.compare("ne", last.get(), ord("\n"))):
        last.set(_despite_signals(b, lambda: libc.getchar(b)))
        with b.when(b.compare("slt", last.get(), 0)):
            b.ret(text.get())
        b.store(_end_of(b, text, 1), b.resize(last.get(), i8))
        b.increase(text.get(), Object.LENGTH, 1)
    return text.get()


@routine(i64, ptr, result=i64, attributes=("noinline",))
def write(b: LLVMBuilder, file: SSAValue, string: SSAValue) -> SSAValue:
    done, length = b.variable(0), objects.word_or_zero(b, string, Object.LENGTH)
    with b.loop(lambda: b.compare("slt", done.get(), length)):
        rest = b.offset(b.get(string, Object.PAYLOAD), done.get())
        most = b.apply("umin", b.sub(length, done.get()), b.constant(_MOST_AT_ONCE))
        written = _despite_signals(b, lambda: libc.write(b, b.resize(file, i32), rest, most))
        with b.when(b.compare("slt", written, 0)):
            b.ret(_error(b, written))
        done.set(b.add(done.get(), written))
    return b.constant(0)


@routine(i64, result=i64, attributes=COLD)
def seek_to_end(b: LLVMBuilder, file: SSAValue) -> SSAValue:
    return libc.lseek(b, b.resize(file, i32), 0, _FROM_THE_END)


@routine(i64, attributes=COLD)
def close(b: LLVMBuilder, file: SSAValue) -> None:
    """The standard streams belong to the caller."""
    with b.when(b.compare("sgt", file, 2)):
        libc.close.run(b, b.resize(file, i32))


@routine(result=ptr, attributes=COLD)
def working_directory(b: LLVMBuilder) -> SSAValue:
    path = b.stack(_PATH_BYTES)
    with b.when(b.compare("eq", libc.getcwd(b, path, _PATH_BYTES), 0)):
        b.ret(objects.new(b, 0))
    return objects.from_bytes(b, path, libc.strlen(b, path))


@routine(ptr, result=ptr, attributes=COLD)
def _joined(b: LLVMBuilder, address: SSAValue) -> SSAValue:
    """The C strings of a list that ends in null, given the address of a pointer to it."""
    text, cursor = _new_text(b), b.variable(b.load(address, ptr))
    with b.when(b.compare("eq", cursor.get(), 0)):
        b.ret(text.get())
    with b.loop(lambda: b.compare("ne", b.load(cursor.get(), ptr), 0)):
        entry = b.load(cursor.get(), ptr)
        size = b.add(libc.strlen(b, entry), 1)
        b.move(_end_of(b, text, size), entry, size)
        b.increase(text.get(), Object.LENGTH, size)
        cursor.set(b.offset(cursor.get(), WORD))
    return text.get()


@routine(result=ptr, attributes=COLD)
def environment(b: LLVMBuilder) -> SSAValue:
    if b.unit.options.darwin:
        return _joined(b, libc.darwin_environ(b))
    return _joined(b, libc.environ.pointer(b))


@routine(result=ptr, attributes=COLD)
def arguments(b: LLVMBuilder) -> SSAValue:
    given = b.get(b.context, Context.ARGUMENTS)
    with b.when(b.compare("ne", given, 0)):
        b.ret(_joined(b, given))
    if b.unit.options.darwin:
        return _joined(b, libc.darwin_argv(b))
    flags = _FLAGS[OpenMode.READ][0]
    file = b.resize(libc.open_(b, b.c_string("/proc/self/cmdline"), flags), i64)
    text = read(b, file)
    close.run(b, file)
    return text
