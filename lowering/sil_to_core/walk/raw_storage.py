"""The storage of collections, which optimized code works on, and which is not the model's."""

from xdsl.ir import Operation

from sil_dialect.types import AddressType, BuiltinType, NominalType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.lowering.swift_base.model.unsupported import Unsupported

_STORAGE = {
    "an array": (
        "_ArrayBody _ContiguousArrayBuffer _ContiguousArrayStorage _SliceBuffer "
        "__ContiguousArrayStorageBase __EmptyArrayStorage _SwiftEmptyArrayStorage"
    ),
    "a string": "_StringGuts _StringObject",
    "a dictionary": (
        "Dictionary._Variant _DictionaryStorage _NativeDictionary __RawDictionaryStorage"
    ),
    "a set": "Set._Variant _NativeSet _SetStorage __RawSetStorage",
}
_OWNERS = {name: owner for owner, names in _STORAGE.items() for name in names.split()}


def _owner(type: SwiftType, context: TypeContext) -> str | None:
    if isinstance(type, AddressType):
        return _owner(type.children[0], context)
    if isinstance(type, BuiltinType) and type.identifier == "BridgeObject":
        return "a string, a dictionary or a set"
    if not isinstance(type, NominalType) or type.path not in _OWNERS:
        return None
    declared = context.declaration(type)
    return None if declared and declared.is_own else _OWNERS[type.path]


def refuse_raw_storage(op: Operation, context: TypeContext) -> None:
    for value in (*op.operands, *op.results):
        if owner := _owner(type_of(value), context):
            raise Unsupported(
                f"optimized code that works on the raw storage of {owner} is not supported; "
                "use SIL from without -O"
            )
