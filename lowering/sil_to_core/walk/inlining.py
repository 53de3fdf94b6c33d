"""Whether a call is emitted in place, or goes to a core function of its own."""

from __future__ import annotations

from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types.functions import FunctionType
from silad.lowering.swift_base.building.calls import Call
from silad.lowering.swift_base.building.program import CoreModule
from silad.lowering.swift_base.model.types import TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported

_MAX_INLINING_DEPTH = 20
_MAX_LIBRARY_DEPTH = 30
_MAX_LIBRARY_REPEATS = 2


_SMALL = 40
"""The most instructions that a function may have to be inlined for its size alone."""
_MAX_FANNING_DEPTH = 2
"""Below this depth a small function is inlined only if it makes at most one call."""


def is_opaque(function: FuncOp) -> bool:
    return "autodiff.opaque" in function.semantics


def erasure_in(program: CoreModule, function: FuncOp) -> str | None:
    """Why the body cannot be differentiated. What holds for all bodies is said of the entry."""
    is_entry = function.sym_name.data in program.exported
    erasure = program.source.erasure
    return erasure.of(function) if is_entry else erasure.only_in(function)


def must_stay_a_call(call: Call, function: FuncOp) -> bool:
    """A registered derivative, or the lack of any, is attached to a core function."""
    program = call.b.program
    is_registered = function.sym_name.data in program.source.derivatives
    return is_registered or is_opaque(function) or bool(erasure_in(program, function))


def should_inline(call: Call, function: FuncOp) -> bool:
    b, type = call.b, function.function_type
    if b.program.source.library.owns(function):
        # Views of views call the same function at each level, and closures in them stay static.
        is_within_reach = len(b.inlined) < _MAX_LIBRARY_DEPTH and b.budget >= 0
        is_recursive = b.inlined.count(function.sym_name.data) >= _MAX_LIBRARY_REPEATS
        return call.is_coroutine or (is_within_reach and not is_recursive)
    if function.sym_name.data in b.inlined and not _is_thunk(function):
        if call.is_coroutine:
            raise Unsupported("a coroutine that calls itself is not supported")
        return False
    if call.is_coroutine:
        return True
    if len(b.inlined) >= _MAX_INLINING_DEPTH or b.budget < 0 or "noinline" in function.flags:
        return False
    # A closure stays static only if the function that makes it, or takes its address, is inlined.
    if (
        _is_thunk(function)
        or any(isinstance(slot.type, FunctionType) for slot in type.results)
        or any(argument.type.kind is TypeKind.ADDRESS for argument in call.arguments)
        or (function.linkage.data == "private" and _is_closure(function))
    ):
        return True
    # Small functions that each call the next twice must not multiply.
    body = b.program.source.body(function)
    return body.size <= _SMALL and (len(b.inlined) <= _MAX_FANNING_DEPTH or body.calls <= 1)


def _is_thunk(function: FuncOp) -> bool:
    return any(flag in ("thunk", "reabstraction_thunk") for flag in function.flags)


def _is_closure(function: FuncOp) -> bool:
    symbol = try_demangle(function.sym_name.data)
    return symbol is not None and symbol.kind.endswith("closure")
