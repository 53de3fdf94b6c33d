"""Calls of functions that are named by a symbol, and of closures over them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

from xdsl.dialects.builtin import StringAttr, UnitAttr

from ad_dialect.requests import OPAQUE
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.text.positions import is_generated
from sil_dialect.text.rival_derivatives import rivalry
from silad.lowering.sil_to_core.differentiation.nonvarying import call_nonvarying, is_nonvarying
from silad.lowering.sil_to_core.differentiation.registered import register_derivatives
from silad.lowering.sil_to_core.walk.external_calls import call_external
from silad.lowering.sil_to_core.walk.inlining import (
    erasure_in,
    is_opaque,
    must_stay_a_call,
    should_inline,
)
from silad.lowering.sil_to_core.walk.library_calls import passes_over_model, toolchain_function
from silad.lowering.sil_to_core.walk.library_frame import frame_for
from silad.lowering.swift_base.building.calls import Argument, Call, Callee, values_as_arguments
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.outlining import (
    CoreFunction,
    Interface,
    outlined,
    pass_arguments,
)
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.registry import call_library, is_library_symbol
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Invalid, Unsupported
from silad.lowering.swift_base.model.values import Static

MAX_SPECIALIZATION_DEPTH = 48
_MAX_LEVELS_FOR_CLOSURES = 2
"""How many levels of a recursion are specialized for the closures that they are given."""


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
    """Emits a call of the program's function, the library's or an external one."""
    function = call.b.program.source.functions.get(symbol)
    if function is None or call.is_coroutine or not is_nonvarying(call.b, function):
        return _call(call, symbol, function, generics)
    # A core function gives back all of an `inout` argument. Inlined, the body shows which
    # leaves it changes, and only those lose their derivative.
    has_inout = any(isinstance(argument.item, Place) for argument in call.arguments)
    if has_inout and symbol not in call.b.inlined and not must_stay_a_call(call, function):
        return call_nonvarying(call, function, lambda inner: call_body(inner, function, generics))
    call_nonvarying(call, function, lambda inner: _call(inner, symbol, function, generics))


def _call(call: Call, symbol: str, function: FuncOp | None, generics: tuple[Type, ...]) -> None:
    source = call.b.program.source
    if function is not None and must_stay_a_call(call, function):
        if call.is_coroutine:
            name = readable_name(symbol)
            raise Unsupported(f"the derivative of the accessor '{name}' is not supported")
        return _call_specialization(call, function, generics)
    if function is None or function.is_declaration or is_library_symbol(symbol):
        if symbol not in source.core_functions and _call_model(call, symbol, generics):
            return
    if function is None or function.is_declaration:
        function = toolchain_function(call, symbol) or function
    if function is None or function.is_declaration:
        call_external(call, symbol, function)
    elif should_inline(call, function):
        frame_for(call, function, generics).run()
    else:
        _call_specialization(call, function, generics)


def call_body(call: Call, function: FuncOp, generics: tuple[Type, ...]) -> None:
    """Emits what a function does, in place."""
    symbol = function.sym_name.data
    may_be_modelled = function.is_declaration or is_library_symbol(symbol)
    if may_be_modelled and _call_model(call, symbol, generics):
        return
    if function.is_declaration:
        function = toolchain_function(call, symbol) or function
    if function.is_declaration:
        call_external(call, symbol, function)
    else:
        frame_for(call, function, generics).run()


def _call_model(call: Call, symbol: str, generics: tuple[Type, ...]) -> bool:
    if passes_over_model(call, symbol) and toolchain_function(call, symbol):
        return False
    return call_library(call, symbol, generics)


def _call_specialization(call: Call, function: FuncOp, generics: tuple[Type, ...]) -> None:
    b, symbol = call.b, function.sym_name.data
    program, type = b.program, function.function_type
    if type.is_async:
        raise Unsupported(f"the async function '{readable_name(symbol)}' is not supported")
    # Recursion could wrap a closure in another at each level, without end.
    is_general = (
        program.lineage[symbol] >= _MAX_LEVELS_FOR_CLOSURES or symbol in program.source.derivatives
    )
    if is_general and any(a.has_static for a in call.arguments):
        return _call_with_stored_arguments(call, function, generics)
    parameters, operands = pass_arguments(
        b, call.arguments, [slot.is_consumed for slot in type.parameters]
    )
    interface = Interface(parameters, call.result, call.error if type.error else None)
    # A trap in the library is reported at the call, so each line has a specialization of its own.
    line = b.location if program.source.library.owns(function) else None
    key = (symbol, generics, program.runs_main, line)
    core, is_new = outlined(b, key, symbol, interface, readable_name(symbol))
    if is_new:
        _define_specialization(core, function, generics)
    core.emit_call(call, operands)


def _define_specialization(
    core: CoreFunction, function: FuncOp, generics: tuple[Type, ...]
) -> None:
    program, symbol = core.program, function.sym_name.data
    outer = program.lineage
    if generics or any(parameter.template.depth for parameter in core.interface.parameters):
        program.lineage = outer + Counter([symbol])
        if outer[symbol] >= MAX_SPECIALIZATION_DEPTH:
            raise Invalid(
                f"'{readable_name(symbol)}' calls itself at ever new generic arguments, "
                f"more than {MAX_SPECIALIZATION_DEPTH} levels deep"
            )
    if not function.is_declaration and not is_generated(function.location):
        core.op.location = function.location
    if is_opaque(function):
        core.op.attributes[OPAQUE] = UnitAttr()
    elif erasure := erasure_in(program, function):
        core.op.attributes[OPAQUE] = StringAttr(erasure)
    if "noinline" in function.flags:
        core.op.attributes["no_inline"] = UnitAttr()
    core.define(lambda inner: call_body(inner, function, generics))
    if reason := rivalry(program.source.derivatives.get(symbol, ()), program.source.functions):
        core.op.attributes[OPAQUE] = StringAttr(reason)
    elif symbol in program.source.derivatives:
        register_derivatives(core, function, generics, call_body)
    program.lineage = outer


def _call_with_stored_arguments(call: Call, function: FuncOp, generics: tuple[Type, ...]) -> None:
    b = call.b
    arguments = [
        Argument(b.stored(b.copy(a.value)), owned=True) if a.has_static else Argument(a.item)
        for a in call.arguments
    ]
    inner = Call(b, arguments, call.result, call.error)
    _call_specialization(inner, function, generics)
    for error in inner.each_throw():
        call.fail(error.atoms)
    call.finish(inner.merged().atoms)
