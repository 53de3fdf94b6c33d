"""
Which of `BinaryInteger`'s three initializers from another integer a library body calls.

SIL prints `init(_:)`, `init(truncatingIfNeeded:)` and `init(clamping:)` alike. They agree on a
number that fits. Where one may not, the library truncates, except in the functions named here.
"""

from __future__ import annotations

from dataclasses import dataclass

from sil_dialect.mangling.symbol import Symbol, try_demangle
from sil_dialect.ops.calls import WitnessMethodOp
from sil_dialect.types import NominalType
from silad.lowering.sil_to_core.instructions.calls import static_result
from silad.lowering.sil_to_core.walk.frame import Frame, Meaning, handler_of
from silad.lowering.sil_to_core.walk.library_calls import toolchain_table
from silad.lowering.sil_to_core.walk.library_frame import lowers_in_library
from silad.lowering.sil_to_core.walk.methods import Method, call_member
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static

_PROTOCOL = "BinaryInteger"
_TRAPPING = "_step advanced index microseconds milliseconds nanoseconds numericCast seconds".split()


def _label(caller: Symbol | None) -> str:
    if caller is not None and caller.base_name in _TRAPPING:
        return "_"
    if caller is not None and caller.labels == ("clamping",) and "SIMD" in caller.context[0]:
        return "clamping"
    return "truncatingIfNeeded"


@dataclass(frozen=True)
class _Conversion(Method):
    """The witnesses' symbols have the labels that the requirement lacks."""

    label: str = "_"

    def call(self, call: Call, this: Static) -> None:
        receiver, source = self.generics
        tables = [*call.b.program.source.conformances.get(_PROTOCOL, ())]
        tables += filter(None, [toolchain_table(receiver, _PROTOCOL)])
        for table in tables:
            if isinstance(table.type, NominalType) and table.type.path == receiver.path:
                for entry in table.methods:
                    symbol = entry.function.string_value() if entry.function else ""
                    if entry.formal_type is self.formal_type and self._has_label(symbol):
                        return call_member(call, symbol, receiver, [source])
        raise Unsupported(f"'{source}' cannot be converted to '{receiver}'")

    def _has_label(self, symbol: str) -> bool:
        witness = try_demangle(symbol)
        return witness is not None and witness.labels == (self.label,)


def _is_conversion(op: WitnessMethodOp) -> bool:
    if (op.member.owner, op.member.identifier) != (_PROTOCOL, "init"):
        return False
    spelling = op.formal_type.spelling
    return spelling.count(_PROTOCOL) == 2 and "Optional" not in spelling


@lowers_in_library(WitnessMethodOp)
def witness_method(frame: Frame, op: WitnessMethodOp) -> Meaning | None:
    if not _is_conversion(op):
        return handler_of(op)(frame, op)
    label = _label(try_demangle(frame.function.sym_name.data))
    return static_result(frame, op, _Conversion(op.member, op.formal_type, label=label))
