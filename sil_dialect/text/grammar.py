"""Each op's compiled syntax, and how what is read by it becomes the op."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Attribute
from xdsl.irdl import IRDLOperation

from sil_dialect.attributes import Words
from sil_dialect.ops import autodiff
from sil_dialect.ops.instruction import Instruction, segment_count, segment_sizes
from sil_dialect.text.syntax import Element, Parts, compile_syntax

_Op = TypeVar("_Op", bound=IRDLOperation)


@cache
def elements_of(op: type[IRDLOperation]) -> tuple[Element, ...]:
    return compile_syntax(op.SYNTAX if issubclass(op, Instruction) else autodiff.SYNTAX[op], op)


def flat_operands(op: type[IRDLOperation], parts: Parts) -> list[Any]:
    names = op.get_irdl_definition().operands
    return [value for name, _ in names for value in parts.operands.get(name, ())]


def assemble(
    op: type[_Op],
    parts: Parts,
    operands: Sequence[Any],
    results: Sequence[Attribute],
    location: LocationAttr | None = None,
) -> _Op:
    definition, properties = op.get_irdl_definition(), parts.properties
    if segment_count(op):
        sizes = tuple(len(parts.operands.get(name, ())) for name, _ in definition.operands)
        properties["operandSegmentSizes"] = segment_sizes(sizes)
    if parts.flags:
        properties["flags"] = Words(tuple(sorted(set(parts.flags))))
    return op.create(
        operands=operands,
        result_types=results,
        properties=properties,
        successors=[
            block for name, _ in definition.successors for block in parts.successors.get(name, ())
        ],
        location=location,
    )
