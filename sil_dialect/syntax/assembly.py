"""Makes an op of the parts that were read."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from xdsl.dialects.builtin import DenseArrayBase, LocationAttr, i32
from xdsl.ir import Attribute
from xdsl.irdl import AttrSizedOperandSegments, IRDLOperation

from sil_dialect.syntax.tokens import Parts
from sil_dialect.types.attributes import Words

_Op = TypeVar("_Op", bound=IRDLOperation)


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


@cache
def segment_sizes(sizes: tuple[int, ...]) -> Attribute:
    return DenseArrayBase.from_list(i32, sizes)


@cache
def segment_count(op: type[IRDLOperation]) -> int:
    """How many groups of operands the op records the sizes of."""
    definition = op.get_irdl_definition()
    sized = any(isinstance(option, AttrSizedOperandSegments) for option in definition.options)
    return len(definition.operands) if sized else 0
