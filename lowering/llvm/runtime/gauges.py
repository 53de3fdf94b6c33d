"""
When a segment ends, and whether its tape is dropped.

Each limit is a number of the ledger's units, or a multiple of the cost of a checkpoint if that is
more. So checkpoints take a fraction of the time, and of the memory that they save.
"""

from xdsl.dialects.builtin import i1, i64
from xdsl.ir import SSAValue

from silad.lowering.abi.records import WORD, Context, Tape
from silad.lowering.abi.segment_records import Ledger, Segment
from silad.lowering.llvm.emit.builder import LLVMBuilder
from silad.lowering.llvm.emit.routine import routine
from silad.lowering.llvm.emit.types import ptr
from silad.lowering.llvm.runtime import journal

_Limit = tuple[float, int]
"""In units, and in costs."""

_WORTH_DROPPING: _Limit = (1 / 64, 3)
_LONG_CALL: _Limit = (1 / 4, 4)
_STEPS: _Limit = (1, 6)
_MOST_STEPS: _Limit = (8, 0)
_SHORT: _Limit = (16, 12)
_LEVEL: _Limit = (32, 16)

_SMALLEST_REAL_UNIT = 1 << 10
"""A smaller one asks for segments whatever they cost, as a test does."""


def _limit(b: LLVMBuilder, ledger: SSAValue, limit: _Limit, cost: SSAValue) -> SSAValue:
    units, costs = limit
    unit = b.get(ledger, Ledger.UNIT)
    fixed = b.shift_right(b.mul(unit, int(units * 64)), 6)
    scaled = b.select(b.compare("ult", unit, _SMALLEST_REAL_UNIT), 0, b.mul(cost, costs))
    return b.apply("smax", fixed, scaled)


def _expected_cost(b: LLVMBuilder, ledger: SSAValue) -> SSAValue:
    last, segment = b.get(ledger, Ledger.LAST_COST), b.get(b.context, Context.SEGMENT)
    is_alone = b.compare("eq", segment, 0)
    return b.unless(is_alone, last, lambda: b.apply("smax", last, b.get(segment, Segment.COST)))


@routine(ptr, result=i64)
def size(b: LLVMBuilder, tape: SSAValue) -> SSAValue:
    return b.add(b.get(b.context, Context.LIVE), b.mul(b.get(tape, Tape.LENGTH), WORD))


@routine(ptr, result=i64)
def work(b: LLVMBuilder, tape: SSAValue) -> SSAValue:
    return b.add(size(b, tape), b.get(b.get(tape, Tape.LEDGER), Ledger.DROPPED))


@routine(ptr, i64, result=i1, attributes=("noinline",))
def _fills_segment(b: LLVMBuilder, tape: SSAValue, done: SSAValue) -> SSAValue:
    """Segments grow with all that is kept so far, which then grows as the root of the work."""
    ledger = b.get(tape, Tape.LEDGER)
    cost = _expected_cost(b, ledger)
    before = b.sub(b.sub(size(b, tape), b.get(ledger, Ledger.FIRST_SIZE)), done)
    grown = b.apply("smin", before, _limit(b, ledger, _MOST_STEPS, cost))
    return b.compare("sge", done, b.apply("smax", grown, _limit(b, ledger, _STEPS, cost)))


@routine(ptr, i64, result=i1)
def enough_steps(b: LLVMBuilder, tape: SSAValue, since: SSAValue) -> SSAValue:
    def decide() -> SSAValue:
        done = b.sub(work(b, tape), since)
        is_little = b.compare("slt", done, b.get(b.get(tape, Tape.LEDGER), Ledger.UNIT))
        return b.unless(is_little, b.zero(i1), lambda: _fills_segment(b, tape, done))

    return journal.decision(b, decide)


@routine(ptr, i64, result=i1, attributes=("noinline",))
def enough_segments(b: LLVMBuilder, tape: SSAValue, since: SSAValue) -> SSAValue:
    ledger = b.get(tape, Tape.LEDGER)
    limit = _limit(b, ledger, _LEVEL, _expected_cost(b, ledger))
    return journal.decision(b, lambda: b.compare("sge", b.sub(size(b, tape), since), limit))


@routine(ptr, i64, result=i1, attributes=("noinline",))
def _is_long(b: LLVMBuilder, ledger: SSAValue, expected: SSAValue) -> SSAValue:
    """The first call inside a long one is expected to be nearly as long."""
    b.set(ledger, Ledger.EXPECTED_WORK, b.sub(expected, b.shift_right(expected, 2)))
    return b.compare("sge", expected, _limit(b, ledger, _LONG_CALL, _expected_cost(b, ledger)))


@routine(ptr, i64, result=i1)
def long_call(b: LLVMBuilder, tape: SSAValue, since: SSAValue) -> SSAValue:
    def decide() -> SSAValue:
        ledger = b.get(tape, Tape.LEDGER)
        expected = b.apply("smax", b.get(ledger, Ledger.EXPECTED_WORK), b.sub(work(b, tape), since))
        is_short = b.compare("slt", expected, _limit(b, ledger, _LONG_CALL, b.zero(i64)))
        return b.unless(is_short, b.zero(i1), lambda: _is_long(b, ledger, expected))

    return journal.decision(b, decide)


@routine(ptr, i64)
def end_of_call(b: LLVMBuilder, tape: SSAValue, since: SSAValue) -> None:
    b.set(b.get(tape, Tape.LEDGER), Ledger.EXPECTED_WORK, b.sub(work(b, tape), since))


def should_drop(b: LLVMBuilder, segment: SSAValue) -> SSAValue:
    """
    The second run of a short segment drops nothing. That of a long one runs its own segments once
    more, which is worth it only if their checkpoints fill a level.
    """
    ledger, cost = b.get(segment, Segment.LEDGER), b.get(segment, Segment.COST)
    kept = b.sub(size(b, b.get(ledger, Ledger.TAPE)), b.get(segment, Segment.FIRST_SIZE))
    dropped = b.sub(b.get(ledger, Ledger.DROPPED), b.get(segment, Segment.FIRST_DROPPED))
    is_little = b.compare("sle", b.add(kept, dropped), _limit(b, ledger, _SHORT, cost))
    # The program could tell from its counts that the second run drops less than the first.
    is_unseen = b.compare("eq", b.get(ledger, Ledger.COUNTS), 0)
    is_short = b.either(b.compare("eq", dropped, 0), b.both(is_little, is_unseen))
    b.set(segment, Segment.IS_SHORT, b.resize(is_short, i64, signed=False))
    limits = (_limit(b, ledger, limit, cost) for limit in (_WORTH_DROPPING, _LEVEL))
    return b.compare("sge", kept, b.select(is_short, *limits))
