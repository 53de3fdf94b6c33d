"""
In generic form, `memref.atomic_rmw` and `affine.parallel` give their kinds as numbers, and MLIR has
changed the numbering. The type that a kind is applied to often leaves only one meaning.
"""

import warnings
from collections.abc import Sequence

from xdsl.dialects.builtin import AnyFloat, ArrayAttr, IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error, describe
from silad.mlir_dialects.facts.kinds import NUMBERED_KINDS

_OLDER = tuple(kind for kind in NUMBERED_KINDS if kind != "xori")
_NEWER = tuple(sorted(NUMBERED_KINDS))
_NUMBERS: dict[str, int] = {kind: number for number, kind in enumerate(NUMBERED_KINDS)}


def _numbered(op: Operation) -> Sequence[tuple[int, Attribute]]:
    """Each kind that is a number, with the type that it is applied to."""
    if op.name == "memref.atomic_rmw":
        kinds = [op.properties.get("kind")]
    elif op.name == "affine.parallel" and isa(listed := op.properties.get("reductions"), ArrayAttr):
        kinds = listed.data
    else:
        return ()
    numbers = [kind.value.data for kind in kinds if isa(kind, IntegerAttr)]
    return list(zip(numbers, op.result_types)) if len(numbers) == len(op.results) else ()


def _meaning(numbering: Sequence[str], number: int, type: Attribute) -> str | None:
    if not 0 <= number < len(numbering):
        return None
    kind = numbering[number]
    return kind if kind == "assign" or kind.endswith("f") == isinstance(type, AnyFloat) else None


def _kind(
    op: Operation,
    number: int,
    type: Attribute,
    numberings: Sequence[Sequence[str]],
    may_be_version_1: bool,
) -> str:
    meanings = [kind for each in numberings if (kind := _meaning(each, number, type))]
    if not meanings:
        raise compile_error(op, f"there is no kind {number} of {op.name} for {type}")
    if len(set(meanings)) > 1:
        older, newer = meanings
        doubt = f"kind {number} is {older} in MLIR 19 and {newer} in newer versions"
        if op.name != "memref.atomic_rmw" or not may_be_version_1:
            raise compile_error(op, f"{doubt}; print {op.name} in its custom form, which names it")
        # Printed IR of version 1 has this op in generic form.
        warnings.warn(describe(op, "warning", f"{doubt}; it is read as {older}"), stacklevel=1)
    return meanings[0]


def settle_kinds(in_generic_form: Sequence[Operation], may_be_version_1: bool) -> None:
    """Restates the kinds as the rest of the compiler has them. One file has one numbering."""
    found = {op: numbered for op in in_generic_form if (numbered := _numbered(op))}
    uses = [use for numbered in found.values() for use in numbered]
    possible = [each for each in (_OLDER, _NEWER) if all(_meaning(each, *use) for use in uses)]
    for op, numbered in found.items():
        kinds = [
            _kind(op, *use, possible or (_OLDER, _NEWER), may_be_version_1) for use in numbered
        ]
        if op.name == "memref.atomic_rmw":
            op.properties["kind"] = IntegerAttr(_NUMBERS[kinds[0]], i64)
        else:
            op.properties["reductions"] = ArrayAttr(map(StringAttr, kinds))
