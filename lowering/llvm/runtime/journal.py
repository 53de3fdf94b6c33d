"""What the first run of a segment was told, so that the second is told the same."""

from collections.abc import Callable

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import Attribute, SSAValue

from silad.lowering.abi.records import WORD, Context, Object, Tape
from silad.lowering.abi.segment_records import Ledger, Segment
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import objects, tapes


@routine(ptr, i64, attributes=("noinline",))
def _append(b: LLVMBuilder, ledger: SSAValue, answer: SSAValue) -> None:
    journal = b.get(ledger, Ledger.JOURNAL)
    pair = tapes.cell(b, journal, tapes.reserve(b, journal, 2))
    b.store(pair, b.get(ledger, Ledger.QUESTIONS), tapes.CELL)
    b.store(b.offset(pair, WORD), answer, tapes.CELL)
    b.increase(ledger, Ledger.CURSOR, 2)


@routine(ptr, result=i64)
def recall(b: LLVMBuilder, ledger: SSAValue) -> SSAValue:
    """The answer to the next question."""
    question = b.increase(ledger, Ledger.QUESTIONS, 1)
    journal, cursor = b.get(ledger, Ledger.JOURNAL), b.get(ledger, Ledger.CURSOR)
    with b.when(b.compare("ult", cursor, b.get(journal, Tape.LENGTH))):
        pair = tapes.cell(b, journal, cursor)
        with b.when(b.compare("eq", b.load(pair, i64, tapes.CELL), question)):
            b.increase(ledger, Ledger.CURSOR, 2)
            b.ret(b.load(b.offset(pair, WORD), i64, tapes.CELL))
    return b.zero(i64)


def _record(b: LLVMBuilder, ledger: SSAValue, answer: SSAValue) -> None:
    b.increase(ledger, Ledger.QUESTIONS, 1)
    with b.when(b.compare("ne", answer, 0)):
        _append.run(b, ledger, answer)


def _ask_once(
    b: LLVMBuilder,
    type: Attribute,
    ask: Callable[[], SSAValue],
    to_word: Callable[[SSAValue, SSAValue], SSAValue],
    from_word: Callable[[SSAValue], SSAValue],
) -> SSAValue:
    """`to_word` gets the ledger and the answer."""
    done = b.new_block([type])
    segment = b.get(b.context, Context.SEGMENT)
    is_open = b.compare("ne", segment, 0)
    with b.when(is_open), b.when(b.compare("ne", b.get(segment, Segment.IS_RERUN), 0)):
        b.jump(done, [from_word(recall(b, b.get(segment, Segment.LEDGER)))])
    answer = ask()
    with b.when(is_open):
        ledger = b.get(segment, Segment.LEDGER)
        _record(b, ledger, to_word(ledger, answer))
    b.jump(done, [answer])
    b.block = done
    return done.args[0]


def number(b: LLVMBuilder, type: Attribute, ask: Callable[[], SSAValue]) -> SSAValue:
    """Emits a question that only the first run of a segment asks."""
    return _ask_once(
        b, type, ask, lambda _, answer: b.reinterpret(answer, i64), lambda w: b.reinterpret(w, type)
    )


def decision(b: LLVMBuilder, decide: Callable[[], SSAValue]) -> SSAValue:
    return number(b, i1, decide)


def _copy(b: LLVMBuilder, string: SSAValue) -> SSAValue:
    def duplicate() -> SSAValue:
        return objects.from_bytes(b, b.get(string, Object.PAYLOAD), b.get(string, Object.LENGTH))

    return b.unless(b.compare("eq", string, 0), string, duplicate)


def text(b: LLVMBuilder, ask: Callable[[], SSAValue]) -> SSAValue:
    """As `number`, for a new string or null. The journal keeps a copy, since it may be changed."""

    def to_word(ledger: SSAValue, answer: SSAValue) -> SSAValue:
        copy = _copy(b, answer)
        tapes.keep(b, b.get(ledger, Ledger.JOURNAL), copy)
        return b.address(copy)

    def from_word(word: SSAValue) -> SSAValue:
        slot = b.stack(WORD)
        b.store(slot, word)
        return _copy(b, b.load(slot, ptr))

    return _ask_once(b, ptr, ask, to_word, from_word)
