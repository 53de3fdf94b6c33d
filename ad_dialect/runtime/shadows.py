"""What a tape keeps of objects: their shadows, and the objects themselves."""

from collections.abc import Sequence

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import NoMemoryEffect

from ad_dialect.references import RefType, ref
from ad_dialect.tape import TapeType
from ad_dialect.traits import Inspects


@irdl_op_definition
class ShadowOp(IRDLOperation):
    """
    The object that holds, for one tape, the tangents of another's numbers at the same offsets.

    It is made on first use, zeroed, with the same size, a length of zero and no destructor. The
    tape owns it until `ad.free_tape`, even if the original dies first; the result is borrowed and
    may be retained. The shadow of null is null. Asking twice gives the same object, so the op can
    be merged, hoisted (while the original is alive) or dropped.

    A shadow that a `tied` look-up makes lasts only as long as the original's payload.
    """

    name = "rt.shadow"
    tape = operand_def(TapeType)
    object = operand_def(RefType)
    tied = opt_prop_def(UnitAttr)
    result = result_def(RefType)
    traits = traits_def(NoMemoryEffect(), Inspects(0), Inspects(1))
    assembly_format = "(`tied` $tied^)? $tape `,` $object attr-dict"

    def __init__(self, tape: SSAValue, object: SSAValue, tied: bool = False):
        super().__init__(
            operands=[tape, object],
            result_types=[ref],
            properties={"tied": UnitAttr() if tied else None},
        )


class _OnTapeAndObject(IRDLOperation):
    tape = operand_def(TapeType)
    object = operand_def(RefType)
    assembly_format = "$tape `,` $object attr-dict"

    def __init__(self, tape: SSAValue, object: SSAValue):
        super().__init__(operands=[tape, object])


@irdl_op_definition
class DropShadowOp(_OnTapeAndObject):
    """
    If the object is dead, the tape releases its shadow, and a later look-up makes a new one. That
    look-up must not be merged with an earlier one, so it has to be in another call of a function
    that is marked `no_inline`. Under `rt.hold` this does nothing.
    """

    name = "rt.drop_shadow"


@irdl_op_definition
class KeepOp(_OnTapeAndObject):
    """Hands one count of an object to a tape, which releases it when it is freed."""

    name = "rt.keep"


@irdl_op_definition
class PinOp(IRDLOperation):
    """
    When this object dies, its header stays until `rt.unpin`, or until the tape is freed, so that
    its length and shadows can be found. With `contents`, so does its payload. Counts and
    destructors work as usual. Null, and an object that has a pin already, are ignored.
    """

    name = "rt.pin"
    tape = operand_def(TapeType)
    object = operand_def(RefType)
    contents = opt_prop_def(UnitAttr)
    assembly_format = "(`contents` $contents^)? $tape `,` $object attr-dict"

    def __init__(self, tape: SSAValue, object: SSAValue, contents: bool):
        super().__init__(
            operands=[tape, object], properties={"contents": UnitAttr() if contents else None}
        )


@irdl_op_definition
class UnpinOp(_OnTapeAndObject):
    """Ends the tape's pin on an object, if it has one."""

    name = "rt.unpin"


@irdl_op_definition
class HoldLivingOp(IRDLOperation):
    """Until the tape is freed, each object that is alive at this point keeps all its memory."""

    name = "rt.hold_living"
    tape = operand_def(TapeType)
    assembly_format = "$tape attr-dict"

    def __init__(self, tape: SSAValue):
        super().__init__(operands=[tape])


@irdl_op_definition
class HoldOp(IRDLOperation):
    """
    Until the tape is freed, an object that dies keeps its header and payload, so that the reverse
    sweep can read it again and find its shadow. Counts and destructors work as usual. Other tapes
    that are freed meanwhile last as long.
    """

    name = "rt.hold"
    tape = operand_def(TapeType)
    assembly_format = "$tape attr-dict"

    def __init__(self, tape: SSAValue):
        super().__init__(operands=[tape])


@irdl_op_definition
class ClearShadowsOp(IRDLOperation):
    """
    Zeroes the payload of every shadow of a tape. With `outer` tapes it zeroes instead the shadow of
    each on the first of them, or the shadow of that on the second, and so on.
    """

    name = "rt.clear_shadows"
    tape = operand_def(TapeType)
    outer = var_operand_def(TapeType)
    assembly_format = "$tape (`through` $outer^)? attr-dict"

    def __init__(self, tape: SSAValue, outer: Sequence[SSAValue] = ()):
        super().__init__(operands=[tape, outer])
