"""`KeyValuePairs`: an array of pairs that is written as a dictionary literal."""

from collections.abc import Mapping

from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import define
from silad.lowering.swift_library.collections.indexed import (
    Indexed,
    array_view,
    view_of,
)


@representation("KeyValuePairs")
def pairs(types: Types, key: Type, value: Type) -> Mapping[str, Type]:
    return {
        "pairs": types.named("Array", types.named("KeyValuePairs", key, value).member("Element"))
    }


@view_of("KeyValuePairs")
def pairs_view(c: Context, pairs: Value) -> Indexed:
    return array_view(c, pairs["pairs"])


define("init(dictionaryLiteral:)", on=("KeyValuePairs",), body=lambda c, pairs: pairs)
