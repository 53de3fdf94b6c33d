"""Replacing types throughout a function."""

from collections.abc import Callable, Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter


def defined_values(root: Operation) -> Iterator[SSAValue]:
    for op in root.walk():
        yield from op.results
        for region in op.regions:
            for block in region.blocks:
                yield from block.args


def retype(function: func.FuncOp, convert: Callable[[Attribute], Attribute]) -> list[SSAValue]:
    """Converts the signature and every value, and gives the values whose type changed."""
    signature = function.function_type
    function.function_type = FunctionType.from_lists(
        [convert(type) for type in signature.inputs], [convert(type) for type in signature.outputs]
    )
    return [
        Rewriter.replace_value_with_new_type(value, type)
        for value in list(defined_values(function))
        if (type := convert(value.type)) is not value.type
    ]
