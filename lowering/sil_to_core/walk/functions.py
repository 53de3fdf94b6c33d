"""Calls of functions that are named by a symbol, and of closures over them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import StringAttr, UnitAttr

from ad_dialect.requests import OPAQUE
from sil_dialect.mangling.symbol import readable_name, try_demangle
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.text.positions import is_generated
from sil_dialect.types.functions import FunctionType
from silad.lowering.sil_to_core.differentiation.nonvarying import call_nonvarying, is_nonvarying
from silad.lowering.sil_to_core.differentiation.registered import register_derivatives
from silad.lowering.sil_to_core.walk.frame import Frame
from silad.lowering.swift_base.building.calls import Argument, Call, Callee, values_as_arguments
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.outlining import Interface, outlined, pass_arguments
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.registry import call_library, is_library_symbol
from silad.lowering.swift_base.model.leaves import CORE_TYPES
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static, Value

MAX_SPECIALIZATION_DEPTH = 48
_MAX_INLINING_DEPTH = 20
_SMALL = 40


@dataclass(frozen=True)
class NamedFunction(Callee):
    symbol: str
    generics: tuple[Type, ...] = ()

    def specialized(self, this: Static, substitutions: tuple[Type, ...]) -> Static:
        return Static(replace(self, generics=substitutions), this.type)

    def call(self, call: Call, this: Static) -> None:
        call_function(call, self.symbol, self.generics)


@dataclass(frozen=True)
class Closure(Callee):
    """Its parts are a function and the last of its arguments."""

    def call(self, call: Call, this: Static) -> None:
        function, *captures = this.parts
        invoke(call.with_arguments([*call.arguments, *values_as_arguments(captures)]), function)


def call_function(call: Call, symbol: str, generics: tuple[Type, ...]) -> None:
    function = call.b.program.source.functions.get(symbol)
    if function is None or call.is_coroutine or not is_nonvarying(call.b, function):
        return _call(call, symbol, function, generics)
    # Only in place does it show which parts of an `inout` argument are left alone.
    has_inout = any(isinstance(argument.item, Place) for argument in call.arguments)
    if has_inout and symbol not in call.b.inlined and not must_stay_a_call(call, function):
        return call_nonvarying(call, function, lambda inner: call_body(inner, function, generics))
    call_nonvarying(call, function, lambda inner: _call(inner, symbol, function, generics))


def _call(call: Call, symbol: str, function: FuncOp | None, generics: tuple[Type, ...]) -> None:
    source = call.b.program.source
    if function is not None and must_stay_a_call(call, function):
        if not call.is_coroutine:
            return _call_specialization(call, function, generics)
        raise Unsupported(
            f"the derivative of the accessor '{readable_name(symbol)}' is not supported"
        )
    if function is None or function.is_declaration or is_library_symbol(symbol):
        if symbol not in source.core_functions and call_library(call, symbol, generics):
            return
    if function is None or function.is_declaration:
        _call_external(call, symbol, function)
    elif _should_inline(call, function):
        Frame(call, function, generics).run()
    else:
        _call_specialization(call, function, generics)


def call_body(call: Call, function: FuncOp, generics: tuple[Type, ...]) -> None:
    """Emits what a function does, in place."""
    symbol = function.sym_name.data
    if (function.is_declaration or is_library_symbol(symbol)) and call_library(
        call, symbol, generics
    ):
        return
    if function.is_declaration:
        _call_external(call, symbol, function)
    else:
        Frame(call, function, generics).run()


def _is_opaque(function: FuncOp) -> bool:
    return "autodiff.opaque" in function.semantics


def must_stay_a_call(call: Call, function: FuncOp) -> bool:
    return function.sym_name.data in call.b.program.source.derivatives or _is_opaque(function)


def _should_inline(call: Call, function: FuncOp) -> bool:
    b, type = call.b, function.function_type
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
    return body.size <= _SMALL and (len(b.inlined) <= 2 or body.calls <= 1)


def _is_thunk(function: FuncOp) -> bool:
    return any(flag in ("thunk", "reabstraction_thunk") for flag in function.flags)


def _is_closure(function: FuncOp) -> bool:
    symbol = try_demangle(function.sym_name.data)
    return symbol is not None and symbol.kind.endswith("closure")


def _call_specialization(call: Call, function: FuncOp, generics: tuple[Type, ...]) -> None:
    b, symbol = call.b, function.sym_name.data
    program, type = b.program, function.function_type
    if type.is_async:
        raise Unsupported(f"the async function '{readable_name(symbol)}' is not supported")
    # Recursion could wrap a closure in another at each level, without end.
    is_general = program.lineage[symbol] >= 2 or symbol in program.source.derivatives
    if is_general and any(_has_static(a.item) for a in call.arguments):
        return _call_with_stored_arguments(call, function, generics)
    parameters, operands = pass_arguments(
        b, call.arguments, [slot.is_consumed for slot in type.parameters]
    )
    interface = Interface(parameters, call.result, call.error if type.error else None)
    core, is_new = outlined(
        b, (symbol, generics, program.runs_main), symbol, interface, readable_name(symbol)
    )
    if is_new:
        outer = program.lineage
        if generics or any(parameter.template.depth for parameter in parameters):
            program.lineage = outer + Counter([symbol])
            if outer[symbol] >= MAX_SPECIALIZATION_DEPTH:
                raise Unsupported(
                    f"'{readable_name(symbol)}' calls itself at ever new generic arguments, "
                    f"more than {MAX_SPECIALIZATION_DEPTH} levels deep"
                )
        if not function.is_declaration and not is_generated(function.location):
            core.op.location = function.location
        if _is_opaque(function):
            core.op.attributes[OPAQUE] = UnitAttr()
        if "noinline" in function.flags:
            core.op.attributes["no_inline"] = UnitAttr()
        core.define(lambda inner: call_body(inner, function, generics))
        if symbol in program.source.derivatives:
            register_derivatives(core, function, generics, call_body)
        program.lineage = outer
    core.emit_call(call, operands)


def _has_static(item: Value | Place) -> bool:
    return isinstance(item, Value) and any(isinstance(atom, Static) for atom in item.atoms)


def _call_with_stored_arguments(call: Call, function: FuncOp, generics: tuple[Type, ...]) -> None:
    b = call.b
    arguments = [
        Argument(b.stored(b.copy(a.value)), owned=True) if _has_static(a.item) else Argument(a.item)
        for a in call.arguments
    ]
    inner = Call(b, arguments, call.result, call.error)
    _call_specialization(inner, function, generics)
    for error in inner.each_throw():
        call.fail(error.atoms)
    call.finish(inner.merged().atoms)


def _call_external(call: Call, symbol: str, function: FuncOp | None) -> None:
    """A function that is defined elsewhere takes and gives leaves, as an entry point does."""
    b, program, name = call.b, call.b.program, readable_name(symbol)
    if is_library_symbol(symbol):
        demangled = try_demangle(symbol)
        if demangled is None or demangled.module != "__C":
            types = ", ".join(str(argument.type) for argument in call.arguments)
            raise Unsupported(f"the library function '{name}' is not supported for ({types})")
        symbol = demangled.base_name
    is_generic = function is not None and function.function_type.signature is not None
    if is_generic or call.is_coroutine or any(_has_static(a.item) for a in call.arguments):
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
