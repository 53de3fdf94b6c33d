"""Calls of functions that have no body in the SIL: those of C, and of other dialects."""

from __future__ import annotations

from xdsl.dialects.builtin import StringAttr

from sil_dialect.mangling.symbol import readable_name, try_demangle
from sil_dialect.ops.symbols import FuncOp
from silad.lowering.llvm.conversion.externals import external
from silad.lowering.sil_to_core.walk.library_frame import MissingFunction
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.outlining import Interface, outlined, pass_arguments
from silad.lowering.swift_base.model.leaves import CORE_TYPES
from silad.lowering.swift_base.model.unsupported import REFUSED, Unsupported


def call_external(call: Call, symbol: str, function: FuncOp | None) -> None:
    """A function that is defined elsewhere takes and gives leaves, as an entry point does."""
    b, program, name = call.b, call.b.program, readable_name(symbol)
    for semantics in function.semantics if function else ():
        if semantics.startswith(REFUSED):
            raise Unsupported(semantics.removeprefix(REFUSED))
    demangled = try_demangle(symbol)
    if demangled is not None and demangled.module == "__C":
        symbol = demangled.base_name
        if symbol not in program.source.core_functions and external(symbol, darwin=False) is None:
            raise Unsupported(f"the C function '{symbol}' is not supported")
    elif demangled is not None and symbol not in program.source.core_functions:
        raise MissingFunction(call, symbol, program.source.library.lack_explained)
    is_generic = function is not None and function.function_type.signature is not None
    if is_generic or call.is_coroutine or any(a.has_static for a in call.arguments):
        raise Unsupported(f"'{name}' has no body in this module")
    parameters, operands = pass_arguments(b, call.arguments)
    interface = Interface(parameters, call.result)
    core, is_new = outlined(b, symbol, symbol, interface, name)
    if is_new:
        core.op.sym_name = StringAttr(symbol)
        known = program.source.core_functions.get(symbol) or program.externals.get(symbol)
        if known is None:
            program.externals[symbol] = core.op
        else:
            core.op.detach()
            if known.function_type != core.op.function_type:
                wanted = ", ".join(str(CORE_TYPES[leaf]) for leaf in interface.inputs)
                raise Unsupported(
                    f"'{name}' has the type {known.function_type}, "
                    f"which does not fit a call with ({wanted}) for '{call.result}'"
                )
            program.externals[symbol] = known
    core.emit_call(call, operands)
