"""
Checkpoints that are chosen while a derivative runs.

A segment is one call in the forward sweep. If it has taped much, its part of the tape is dropped,
and its checkpoint is kept instead: its arguments, and each object as it first found it. The reverse
sweep makes the same call again. That run repeats no effect, and gets the first one's answers from
the operating system and from `ad.gauge`.
"""

from collections.abc import Sequence
from enum import auto

from xdsl.dialects.builtin import I64, IndexType, IntegerAttr, UnitAttr, i1, i64
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Attribute, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.str_enum import StrEnum

from ad_dialect.references import RefType
from ad_dialect.tape import TapeType
from ad_dialect.traits import Writes

SEGMENT = "ad.segment"
"""A unit attribute on a function that segments call. Both runs must be of the same code."""

_INDEX = IndexType()


class Reading(StrEnum):
    SIZE = auto()
    """The bytes that are in use, on the tape and elsewhere."""
    WORK = auto()
    """That, and all the bytes that have been dropped."""
    ENOUGH_STEPS = auto()
    """Whether the iterations since an earlier `WORK` fill a segment."""
    ENOUGH_SEGMENTS = auto()
    """Whether the checkpoints since an earlier `SIZE` fill a segment of the next level."""
    LONG_CALL = auto()
    """
    Whether the next recursive call is likely to fill a segment, to judge by the last one and by
    all since an earlier `WORK`.
    """
    END_OF_CALL = auto()
    """Gives nothing. Notes how much a recursive call has done since an earlier `WORK`."""


_SIGNATURES: dict[Reading, tuple[bool, Attribute | None]] = {
    Reading.SIZE: (False, _INDEX),
    Reading.WORK: (False, _INDEX),
    Reading.ENOUGH_STEPS: (True, i1),
    Reading.ENOUGH_SEGMENTS: (True, i1),
    Reading.LONG_CALL: (True, i1),
    Reading.END_OF_CALL: (True, None),
}
"""Whether each takes an earlier reading, and what it gives."""


@irdl_attr_definition
class ReadingAttr(EnumAttribute[Reading], SpacedOpaqueSyntaxAttribute):
    """What an `ad.gauge` tells."""

    name = "ad.reading"


@irdl_op_definition
class GaugeOp(IRDLOperation):
    """Measures the growth of a tape, to place segments by. No answer changes a result."""

    name = "ad.gauge"
    tape = operand_def(TapeType)
    since = opt_operand_def(IndexType)
    reading = prop_def(ReadingAttr)
    answer = opt_result_def()
    traits = traits_def(Writes(0))
    assembly_format = "$reading $tape (`since` $since^)? attr-dict (`:` type($answer)^)?"

    def __init__(self, reading: Reading, tape: SSAValue, since: SSAValue | None = None):
        super().__init__(
            operands=[tape, since],
            result_types=[_SIGNATURES[reading][1]],
            properties={"reading": ReadingAttr(reading)},
        )

    def verify_(self) -> None:
        answer = None if self.answer is None else self.answer.type
        if (self.since is not None, answer) != _SIGNATURES[self.reading.data]:
            raise VerifyException(f"the operands or the result do not fit '{self.reading.data}'")


@irdl_op_definition
class AllowSegmentsOp(IRDLOperation):
    """
    Readies a tape for segments of `bytes` or more, before any other op of this kind. The `others`
    grow in step with it, and are dropped with it. With `counts`, dropping it releases objects.
    """

    name = "ad.allow_segments"
    tape = operand_def(TapeType)
    others = var_operand_def(TapeType)
    bytes = prop_def(IntegerAttr[I64])
    counts = opt_prop_def(UnitAttr)
    assembly_format = "(`counts` $counts^)? $tape (`with` $others^)? `bytes` $bytes attr-dict"

    def __init__(self, tape: SSAValue, bytes: int, counts: bool):
        super().__init__(
            operands=[tape, ()],
            properties={"bytes": IntegerAttr(bytes, i64), "counts": UnitAttr() if counts else None},
        )


@irdl_op_definition
class OpenSegmentOp(IRDLOperation):
    """
    Comes before the call, which takes these objects. The segment is known by a cell that is
    reserved for it. `since` is the `size` before the call's other arguments were taped.
    """

    name = "ad.open_segment"
    tape = operand_def(TapeType)
    cell = operand_def(IndexType)
    since = operand_def(IndexType)
    objects = var_operand_def(RefType)
    assembly_format = "$tape `[` $cell `]` `since` $since (`objects` $objects^)? attr-dict"

    def __init__(
        self, tape: SSAValue, cell: SSAValue, since: SSAValue, objects: Sequence[SSAValue]
    ):
        super().__init__(operands=[tape, cell, since, objects])


@irdl_op_definition
class CloseSegmentOp(IRDLOperation):
    """Comes after the call. May drop all that was taped since the opening, and tells if it has."""

    name = "ad.close_segment"
    tape = operand_def(TapeType)
    cell = operand_def(IndexType)
    is_dropped = result_def(i1)
    assembly_format = "$tape `[` $cell `]` attr-dict"

    def __init__(self, tape: SSAValue, cell: SSAValue):
        super().__init__(operands=[tape, cell], result_types=[i1])


class _OnDroppedSegment(IRDLOperation):
    tape = operand_def(TapeType)
    cell = operand_def(IndexType)
    assembly_format = "$tape `[` $cell `]` attr-dict"

    def __init__(self, tape: SSAValue, cell: SSAValue):
        super().__init__(operands=[tape, cell])


@irdl_op_definition
class ReopenSegmentOp(_OnDroppedSegment):
    """Comes before the second call, and puts each object back as the first call found it."""

    name = "ad.reopen_segment"


@irdl_op_definition
class SeedSegmentOp(_OnDroppedSegment):
    """
    Comes between the second call and its pullback. Each object that the call has made gets the
    adjoints of the one that the first call made in its place.
    """

    name = "ad.seed_segment"


@irdl_op_definition
class LeaveSegmentOp(_OnDroppedSegment):
    """
    Comes after the pullback, and undoes the second call: only adjoints stay changed. Traps if the
    pullback has changed an object that the call uses.
    """

    name = "ad.leave_segment"


OPS = (
    AllowSegmentsOp,
    CloseSegmentOp,
    GaugeOp,
    LeaveSegmentOp,
    OpenSegmentOp,
    ReopenSegmentOp,
    SeedSegmentOp,
)
