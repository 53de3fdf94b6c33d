"""Which body a call of the library runs: the model's, or the one that the toolchain has."""

from __future__ import annotations

from ad_dialect.errors import CompileError
from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops.symbols import FuncOp, VTableOp, WitnessTableOp
from sil_dialect.types import NominalType
from silad.lowering.sil_to_core.walk.library_frame import MissingFunction
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.views import MAKERS
from silad.lowering.swift_toolchain import MODULES

_PARTITION = "$sSMsSKRzrlE9partition2by5IndexSlQzSb7ElementSTQzKXE_tKF"
"""`partition(by:)` of a collection that is mutable and bidirectional."""


def toolchain_function(call: Call, symbol: str) -> FuncOp | None:
    """Opens the library if the symbol may be one of its own."""
    access, demangled = call.b.program.source.library, try_demangle(symbol)
    may_have = demangled is not None and demangled.module in MODULES
    library = access.require() if may_have else access.opened
    try:
        return library and library.function(symbol)
    except CompileError as error:
        raise MissingFunction(call, symbol, str(error).partition("error: ")[2]) from error


def toolchain_table(receiver: Type, protocol: str) -> WitnessTableOp | None:
    """How a type of the library conforms."""
    if receiver.is_own or not isinstance(receiver.swift, NominalType):
        return None
    library = receiver.table.source.library.require()
    # Foundation's SIL is not read, and its `CGFloat` is a `Double` in all but name.
    is_double = receiver.name == "CGFloat" and protocol.endswith("FloatingPoint")
    return library and library.witness_table("Double" if is_double else receiver.path, protocol)


def makes_unmodelled_view(call: Call, name: str) -> bool:
    return name in MAKERS and call.result.is_toolchains


def takes_unmodelled_number(call: Call, receiver: Type) -> bool:
    """The model's numbers are converted from, shifted by and compared with its own alone."""
    if receiver.is_own or not receiver.conforms("Numeric"):
        return False
    if receiver.is_toolchains:
        return True
    types = (argument.type for argument in call.arguments)
    return any(type.is_users and type.conforms("Numeric") for type in types)


def generic_original(name: str, receiver: Type) -> str | None:
    """The function for a witness into which the library has inlined an array's storage."""
    is_array = receiver.name in (*ARRAYS, "ArraySlice")
    return _PARTITION if name == "partition" and is_array else None


def passes_over_model(call: Call, symbol: str) -> bool:
    """
    Whether the function belongs to a type that the model does not lay out. The model would take it
    for the default that a protocol has under the same name.
    """
    if not (demangled := try_demangle(symbol)) or demangled.module not in MODULES:
        return False
    if demangled.kind is SymbolKind.PROTOCOL_WITNESS:
        return True
    if makes_unmodelled_view(call, demangled.base_name):
        return True
    if not (call.arguments and demangled.context):
        return False
    receiver = call.arguments[-1].type
    if receiver.kind is TypeKind.METATYPE:
        receiver = receiver.arguments[0]
    is_member = receiver.is_toolchains and receiver.path == ".".join(demangled.context)
    return is_member or takes_unmodelled_number(call, receiver)


def vtable_of(type: Type) -> VTableOp | None:
    source = type.table.source
    if type.is_toolchains and (library := source.library.opened):
        return library.vtable(type.path)
    return source.vtables.get(type.name)
