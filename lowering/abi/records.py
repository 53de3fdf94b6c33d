"""The runtime's records, shared by the code that is emitted and the Python that calls it."""

from enum import IntEnum
from typing import NamedTuple

WORD = 8
"""The bytes of a word of a record or frame, and of a cell of a tape."""

SIZE_CLASSES = 69
"""How many sizes the blocks of the pool come in."""

PIECE_CLASSES = 36
"""How many sizes the pieces of a slab come in."""


class Status(IntEnum):
    """How a call ended."""

    OK = 0
    TRAP = 1
    OUT_OF_MEMORY = 2
    STACK_OVERFLOW = 3
    INTERRUPTED = 4
    WRONG_SHAPE = 5
    LEAK = 6
    EXIT = 7


class Word(NamedTuple):
    """Eight bytes of a record. The name is also the word's alias class."""

    name: str
    offset: int
    is_pointer: bool = False


class Context:
    """The state of a call. All zeros is a new context."""

    MESSAGE = Word("context.message", 0, True)
    DETAIL = Word("context.detail", 8, True)
    """A string object that goes with the message, or null."""
    STATUS = Word("context.status", 16)
    IS_SESSION = Word("context.is_session", 24)
    """Whether what a call allocates outlives it."""
    STACK_LIMIT = Word("context.stack_limit", 32)
    STACK_IS_KNOWN = Word("context.stack_is_known", 40)
    FUEL = Word("context.fuel", 48)
    """Loop iterations until the next poll."""
    LAST_POLL = Word("context.last_poll", 56)
    INTERRUPT = Word("context.interrupt", 64)
    LIVE = Word("context.live", 72)
    """The bytes of the blocks and pieces that are in use, and one more for each tape."""
    RETAINED_BYTES = Word("context.retained_bytes", 80)
    BLOCK_COUNT = Word("context.block_count", 88)
    BLOCKS = Word("context.blocks", 96, True)
    TAPES = Word("context.tapes", 104, True)
    SPARE_TAPES = Word("context.spare_tapes", 112, True)
    GLOBALS = Word("context.globals", 120, True)
    HOLDERS = Word("context.holders", 128, True)
    """The tapes on which `rt.hold` has been called."""
    HELD = Word("context.held", 136, True)
    """Dead objects whose memory stays while any tape holds."""

    # CPython's functions, set only on the thread that handles signals.
    ENSURE_GIL = Word("context.ensure_gil", 144, True)
    CHECK_SIGNALS = Word("context.check_signals", 152, True)
    FETCH_ERROR = Word("context.fetch_error", 160, True)
    RELEASE_GIL = Word("context.release_gil", 168, True)
    ERROR = 176
    """The type, value and traceback that a signal handler raised."""
    ERROR_WORDS = 3

    STRAYS = Word("context.strays", 200)
    """How many of the live bytes were left on purpose for the end of the call."""
    WORKERS = Word("context.workers", 208, True)
    WORKER_COUNT = Word("context.worker_count", 216)
    IS_WORKER = Word("context.is_worker", 224)
    STACK_FLOOR = Word("context.stack_floor", 232)
    """How far the stack's limit may be lowered, once it is known."""
    ARGUMENTS = Word("context.arguments", 240, True)
    """The address of an `argv` that stands in for the process's, or null."""
    HAS_NEW_THREADS = Word("context.has_new_threads", 248)
    """Set when a thread starts. The code that it waits in must then outlive the context."""
    MEMBER = Word("context.member", 256)
    """Which of its members the running merged function stands for."""
    EPOCH = Word("context.epoch", 264)
    """How often `rt.hold_living` has run, or a segment has started."""
    SLAB = Word("context.slab", 272, True)
    """The block from which new pieces are cut."""
    SLAB_SIZE = Word("context.slab_size", 280)
    SLAB_USED = Word("context.slab_used", 288)
    NEWEST_HOLD = Word("context.newest_hold", 296, True)
    SEGMENT = Word("context.segment", 304, True)
    """The innermost one that is running, or null."""
    ON_NOTED_DEATH = Word("context.on_noted_death", 312, True)
    """The routine that takes over a dead object that has a note."""
    FREE_LISTS = 320
    """A list of free blocks for each of their sizes."""
    FREE_PIECES = FREE_LISTS + SIZE_CLASSES * WORD
    """A list of free pieces for each of their sizes."""
    JUMP_BUFFER = FREE_PIECES + PIECE_CLASSES * WORD
    """Where `setjmp` saves its registers."""
    SIZE = JUMP_BUFFER + 768


class Worker:
    """What follows a context that runs one call of an `ad.fork`."""

    NEXT = Word("worker.next", Context.SIZE, True)
    ENTRY = Word("worker.entry", Context.SIZE + 8, True)
    ARGUMENTS = Word("worker.arguments", Context.SIZE + 16, True)
    INDEX = Word("worker.index", Context.SIZE + 24)
    THREAD = Word("worker.thread", Context.SIZE + 32)
    PROCESS = Word("worker.process", Context.SIZE + 40)
    """The process in which its thread was started, or zero."""
    DISMISS = Word("worker.dismiss", Context.SIZE + 48, True)
    """The function that ends its thread, or null."""
    STATE = Word("worker.state", Context.SIZE + 56)
    MUTEX = Context.SIZE + 64
    CONDITION = MUTEX + 64
    SIZE = CONDITION + 64


class Block:
    """The words before each allocation of the pool."""

    ROOM = Word("block.room", -40)
    """Its bytes."""
    MALLOCED = Word("block.malloced", -32, True)
    NEXT = Word("block.next", -24, True)
    SIZE_CLASS = Word("block.size_class", -16)
    NEXT_FREE = Word("block.next_free", -8, True)
    """Points to the block itself while it is in use."""
    SIZE = 40
    ALIGNMENT = 64


class Piece:
    """Memory cut from a slab."""

    NEXT_FREE = Word("piece.next_free", 32, True)
    LARGEST = 64 << 10


class Object:
    """What an `!rt.ref` points to."""

    COUNT = Word("object.count", 0)
    PAYLOAD_SIZE = Word("object.payload_size", 8)
    LENGTH = Word("object.length", 16)
    PAYLOAD = Word("object.payload", 24, True)
    DESTRUCTOR = Word("object.destructor", 32, True)
    NEXT_HELD = DESTRUCTOR
    """Links dead objects, whose destructors have run."""
    NOTE = DESTRUCTOR
    """While it `IS_NOTED`. The note then has the destructor, in its first word."""
    SHADOW = Word("object.shadow", 40, True)
    BIRTH = Word("object.birth", 48)
    """The context's epoch when the object was made."""
    STATE = Word("object.state", 56)
    SIZE = 64
    IMMORTAL = 1 << 62
    """The count of an object that is never unique and never destroyed."""


class State:
    """The bits of an object's `STATE`."""

    IS_APART = 1
    """The payload is a piece of its own."""
    IS_BARE = 2
    """It was, and has been freed."""
    IS_PINNED = 4
    PINS_CONTENTS = 8
    AWAITS_UNPIN = 16
    """The object is dead, and nothing but its pin keeps it."""
    IS_NOTED = 32
    """A segment has made or saved it."""
    AWAITS_SNAPSHOTS = 64
    """The object is dead, and snapshots keep it."""
    IS_ADJOINT = 128
    """A segment has found it to hold adjoints, or their tangents."""
    OUTLAST_PIN = IS_APART | IS_BARE | IS_NOTED | AWAITS_SNAPSHOTS | IS_ADJOINT
    POSITION_SHIFT = 8
    """The bits from here up say where the pin is on its tape's `OWNED` tape."""


class Hold:
    """What `rt.hold_living` leaves. The holds of a context are a list, in the order of epochs."""

    TAPE = Word("hold.tape", 0, True)
    EPOCH = Word("hold.epoch", 8)
    """Objects of earlier epochs are held."""
    DEAD = Word("hold.dead", 16, True)
    OLDER = Word("hold.older", 24, True)
    NEWER = Word("hold.newer", 32, True)
    SIZE = 40


class Shadow:
    """What follows the header of an object that is another's shadow."""

    TAPE = Word("shadow.tape", 64, True)
    ORIGINAL = Word("shadow.original", 72, True)
    SIBLING = Word("shadow.sibling", 80, True)
    """The original's shadow for another tape."""
    OLDER = Word("shadow.older", 88, True)
    NEWER = Word("shadow.newer", 96, True)
    """Its neighbours among the shadows of its tape."""
    IS_TIED = Word("shadow.is_tied", 104)
    """Whether it goes when the original's payload does."""
    SIZE = 128


class Tape:
    """What an `!ad.tape` points to. Length and capacity count cells of eight bytes."""

    CELLS = Word("tape.cells", 0, True)
    LENGTH = Word("tape.length", 8)
    CAPACITY = Word("tape.capacity", 16)
    MALLOCED = Word("tape.malloced", 24, True)
    WIDE = Word("tape.wide", 32, True)
    """A tape of the values that do not fit a cell."""
    OWNED = Word("tape.owned", 40, True)
    """A tape of pairs: a function to call when this tape is freed, and its argument."""
    NEXT = Word("tape.next", 48, True)
    NEXT_SPARE = Word("tape.next_spare", 56, True)
    NEXT_HOLDER = Word("tape.next_holder", 64, True)
    SHADOWS = Word("tape.shadows", 72, True)
    """The newest."""
    OWNS_SHADOWS = Word("tape.owns_shadows", 80)
    """Whether `OWNED` has the pair that drops them."""
    LEDGER = Word("tape.ledger", 88, True)
    """Set by `ad.allow_segments`."""
    IS_IN_SEGMENT = Word("tape.is_in_segment", 96)
    """In a module that has segments, whether one has made it."""
    SIZE = 104
