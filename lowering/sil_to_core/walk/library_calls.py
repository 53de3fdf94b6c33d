"""Which body a call of the library runs: the model's, or the one that the toolchain has."""

from __future__ import annotations

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops.symbols import FuncOp, WitnessTableOp
from sil_dialect.types import NominalType
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.views import MAKERS
from silad.lowering.swift_toolchain import MODULES


def toolchain_function(call: Call, symbol: str) -> FuncOp | None:
    """Opens the library if the symbol may be one of its own."""
    access, demangled = call.b.program.source.library, try_demangle(symbol)
    may_have = demangled is not None and demangled.module in MODULES
    library = access.require() if may_have else access.opened
    return library and library.function(symbol)


def toolchain_table(receiver: Type, protocol: str) -> WitnessTableOp | None:
    """How a type of the library conforms."""
    if receiver.is_own or not isinstance(receiver.swift, NominalType):
        return None
    library = receiver.table.source.library.require()
    return library and library.witness_table(receiver.swift.path, protocol)


def makes_unmodelled_view(call: Call, name: str) -> bool:
    return name in MAKERS and call.result.is_toolchains


def passes_over_model(call: Call, symbol: str) -> bool:
    """
    Whether the function belongs to a type that the model does not lay out. The model would take it
    for the default that a protocol has under the same name.
    """
    if not call.b.program.source.library.opened or not (demangled := try_demangle(symbol)):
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
    return receiver.is_toolchains and receiver.path == ".".join(demangled.context)
