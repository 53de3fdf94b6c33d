"""The requirements of `AdditiveArithmetic` that derivatives call."""

from typing import NamedTuple

from sil_dialect.ops.calls import WitnessMethodOp
from sil_dialect.types import (
    SELF,
    VOID,
    GenericSignature,
    MetatypeType,
    NominalType,
    Requirement,
    SwiftType,
)
from sil_dialect.types.attributes import Member
from sil_dialect.types.functions import FormalFunctionType, FunctionType, Slot

_ADDITIVE = GenericSignature((SELF,), (Requirement(SELF, ":", NominalType("AdditiveArithmetic")),))


class StaticRequirement(NamedTuple):
    member: Member
    formal: FormalFunctionType
    lowered: FunctionType

    def lookup(self, type: SwiftType) -> WitnessMethodOp:
        return WitnessMethodOp(
            type=self.lowered, lookup_type=type, member=self.member, formal_type=self.formal
        )


def _static_requirement(
    name: str, accessor: str, formal: FormalFunctionType, inputs: tuple[Slot, ...], *results: Slot
) -> StaticRequirement:
    return StaticRequirement(
        Member("AdditiveArithmetic", name, accessor),
        FormalFunctionType((Slot(MetatypeType(SELF)),), formal, signature=_ADDITIVE),
        FunctionType(
            (*inputs, Slot(MetatypeType(SELF, "thick"))),
            results,
            "witness_method: AdditiveArithmetic",
            signature=_ADDITIVE,
        ),
    )


ZERO = _static_requirement("zero", "getter", FormalFunctionType((), SELF), (), Slot(SELF, "out"))
ADD = _static_requirement(
    "+=",
    "",
    FormalFunctionType((Slot(SELF, "inout"), Slot(SELF)), VOID),
    (Slot(SELF, "inout"), Slot(SELF, "in_guaranteed")),
)


def binary_operator(name: str) -> StaticRequirement:
    formal = FormalFunctionType((Slot(SELF), Slot(SELF)), SELF)
    operand = Slot(SELF, "in_guaranteed")
    return _static_requirement(name, "", formal, (operand, operand), Slot(SELF, "out"))
