"""Records: consecutive cells of the tape, written at one point of the forward sweep."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.tape import ReadOp, ReserveOp, WriteOp


def write_record(emit: Emitter, tape: SSAValue, values: Sequence[SSAValue]) -> SSAValue:
    """Gives the record's position."""
    position = emit.value(ReserveOp(tape, emit.index(len(values))))
    for cell, value in enumerate(values):
        emit.insert(WriteOp(value, tape, position, emit.index(cell)))
    return position


def read_record(
    emit: Emitter, tape: SSAValue, position: SSAValue, written: Sequence[SSAValue]
) -> list[SSAValue]:
    return [
        emit.value(ReadOp(tape, position, emit.index(cell), value.type))
        for cell, value in enumerate(written)
    ]
