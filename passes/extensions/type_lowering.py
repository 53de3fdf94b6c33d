"""Replaces the types of other packages by those that stand for them."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute, Operation, ParametrizedAttribute, SSAValue
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from silad.passes.extensions.blame import blaming
from silad.passes.extensions.registry import EXTENSIONS


def _lowered_type(attribute: Attribute) -> Attribute:
    """The attribute with each type in it lowered. It is the same object if none is."""
    if isa(attribute, ArrayAttr):
        items = [_lowered_type(item) for item in attribute]
        return attribute if _are_same(items, attribute.data) else ArrayAttr(items)
    if lower := EXTENSIONS.type_lowerings.get(type(attribute)):
        lowered = lower(attribute)
        return attribute if lowered == attribute else _lowered_type(lowered)
    if isinstance(attribute, ParametrizedAttribute):
        parameters = [_lowered_type(parameter) for parameter in attribute.parameters]
        if not _are_same(parameters, attribute.parameters):
            return attribute.new(parameters)
    return attribute


def _are_same(new: Sequence[Attribute], old: Sequence[Attribute]) -> bool:
    return all(one is other for one, other in zip(new, old))


def _defined_values(op: Operation) -> list[SSAValue]:
    blocks = (block for region in op.regions for block in region.blocks)
    return [*op.results, *(argument for block in blocks for argument in block.args)]


def has_types_to_lower(op: Operation) -> bool:
    types = (value.type for value in (*op.operands, *_defined_values(op)))
    with blaming(op, f"the lowering of a type in '{op.name}'"):
        return any(_lowered_type(each) is not each for each in (*types, *op.properties.values()))


def lower_types(op: Operation) -> None:
    """Of the op itself, and not of those in its regions."""
    with blaming(op, f"the lowering of a type in '{op.name}'"):
        for value in _defined_values(op):
            if (lowered := _lowered_type(value.type)) is not value.type:
                Rewriter.replace_value_with_new_type(value, lowered)
        for attributes in (op.properties, op.attributes):
            attributes.update({name: _lowered_type(each) for name, each in attributes.items()})
