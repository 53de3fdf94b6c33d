"""The `sil` dialect."""

from functools import cache

from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation

from sil_dialect.declarations import ops as declarations
from sil_dialect.ops import (
    aggregates,
    allocations,
    autodiff,
    calls,
    casts,
    concurrency,
    control,
    counting,
    existentials,
    lifetimes,
    literals,
    memory,
    move_only,
    packs,
    pointers,
    symbols,
    tooling,
    uniqueness,
    weak,
)
from sil_dialect.ops.instruction import Instruction
from sil_dialect.syntax.elements import Element
from sil_dialect.syntax.notation import compile_syntax
from sil_dialect.types import GenericSignature, SwiftType
from sil_dialect.types.attributes import KeyPathPattern, Member, TypeList, Words

_FAMILIES = (
    aggregates,
    allocations,
    calls,
    casts,
    concurrency,
    control,
    counting,
    existentials,
    lifetimes,
    literals,
    memory,
    move_only,
    packs,
    pointers,
    tooling,
    uniqueness,
    weak,
)
INSTRUCTIONS: list[type[Instruction]] = [op for family in _FAMILIES for op in family.OPS]

SYNTAX = {op: op.SYNTAX for op in INSTRUCTIONS} | autodiff.SYNTAX
"""The syntax of every op that SIL text can hold in a function."""

SIL = Dialect(
    "sil",
    [*INSTRUCTIONS, *symbols.OPS, *declarations.OPS],
    [SwiftType, GenericSignature, KeyPathPattern, Member, TypeList, Words],
)


@cache
def elements_of(op: type[IRDLOperation]) -> tuple[Element, ...]:
    return compile_syntax(SYNTAX[op], op)
