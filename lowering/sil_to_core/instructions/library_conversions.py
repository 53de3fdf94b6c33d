"""
Which of `BinaryInteger`'s three initializers from another integer a library body calls.

SIL prints `init(_:)`, `init(truncatingIfNeeded:)` and `init(clamping:)` alike. They agree on a
number that fits. Where one may not, the library truncates, except in the functions named here.
"""

from dataclasses import replace

from sil_dialect.mangling.symbol import Symbol, try_demangle
from sil_dialect.ops.calls import WitnessMethodOp
from silad.lowering.sil_to_core.instructions.calls import static_result
from silad.lowering.sil_to_core.walk.frame import Frame
from silad.lowering.sil_to_core.walk.library_frame import lowers_in_library
from silad.lowering.sil_to_core.walk.methods import ProtocolRequirement
from silad.lowering.swift_base.model.values import Value

_PROTOCOL = "BinaryInteger"
_TRAPPING = "_step advanced index microseconds milliseconds nanoseconds numericCast seconds".split()


def _labels(caller: Symbol | None) -> str:
    if caller is not None and caller.base_name in _TRAPPING:
        return "_:"
    if caller is not None and caller.labels == ("clamping",) and "SIMD" in caller.context[0]:
        return "clamping:"
    return "truncatingIfNeeded:"


def _is_conversion(op: WitnessMethodOp) -> bool:
    """The protocol's other generic initializers take a floating-point number."""
    is_initializer = (op.member.owner, op.member.identifier) == (_PROTOCOL, "init")
    return is_initializer and op.formal_type.spelling.count(_PROTOCOL) == 2


@lowers_in_library(WitnessMethodOp)
def witness_method(frame: Frame, op: WitnessMethodOp) -> Value:
    member = op.member
    if _is_conversion(op):
        member = replace(member, labels=_labels(try_demangle(frame.function.sym_name.data)))
    return static_result(frame, op, ProtocolRequirement(member, op.formal_type))
