"""The `sil` dialect."""

from xdsl.ir import Dialect

from sil_dialect.attributes import KeyPathPattern, Member, TypeList, Words
from sil_dialect.ops import (
    aggregates,
    autodiff,
    calls,
    casts,
    concurrency,
    control,
    declarations,
    existentials,
    lifetimes,
    literals,
    memory,
    packs,
    symbols,
)
from sil_dialect.ops.instruction import Instruction
from sil_dialect.types import GenericSignature, SwiftType

_FAMILIES = (
    aggregates,
    calls,
    casts,
    concurrency,
    control,
    existentials,
    lifetimes,
    literals,
    memory,
    packs,
)
INSTRUCTIONS: list[type[Instruction]] = [op for family in _FAMILIES for op in family.OPS]

SYNTAX = {op: op.SYNTAX for op in INSTRUCTIONS} | autodiff.SYNTAX
"""The syntax of every op that SIL text can hold in a function."""

SIL = Dialect(
    "sil",
    [*INSTRUCTIONS, *symbols.OPS, *declarations.OPS],
    [SwiftType, GenericSignature, KeyPathPattern, Member, TypeList, Words],
)
