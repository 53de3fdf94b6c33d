"""Core functions through which Swift code is called from outside."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from typing import TypeVar

from xdsl.dialects.builtin import ModuleOp, StringAttr

from ad_dialect.diagnostics import compile_error
from ad_dialect.requests import WitnessOp
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.literals import DebugValueOp
from sil_dialect.ops.symbols import FuncOp
from silad.lowering import swift_library
from silad.lowering.abi import shapes
from silad.lowering.abi.tangent_forms import OwnTangents
from silad.lowering.sil_to_core import differentiation, instructions
from silad.lowering.sil_to_core.differentiation.boundary import Derivative, own_tangents
from silad.lowering.sil_to_core.differentiation.frozen import resolve_frozen
from silad.lowering.sil_to_core.differentiation.manifolds import resolve_marks
from silad.lowering.sil_to_core.differentiation.moves import separate_moves
from silad.lowering.sil_to_core.walk.finalization import finalize
from silad.lowering.sil_to_core.walk.functions import call_body, call_function
from silad.lowering.sil_to_core.walk.inlining import must_stay_a_call
from silad.lowering.sil_to_core.walk.methods import call_requirement
from silad.lowering.swift_base.building.callbacks import Callbacks
from silad.lowering.swift_base.building.calls import Argument, Call
from silad.lowering.swift_base.building.existentials import metatype_value
from silad.lowering.swift_base.building.instances import MustFinalize
from silad.lowering.swift_base.building.outlining import CoreFunction, Interface, Parameter
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.building.program import CoreModule, Doubts
from silad.lowering.swift_base.checks.reruns import MustNotRerun
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.boundary import shape_of
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Template, Value
from silad.lowering.swift_base.source.entities import Prepare, SILEntities
from silad.lowering.swift_base.source.imports import bind_imports
from silad.lowering.swift_base.source.library import StartAgain

T = TypeVar("T")


@dataclass(frozen=True)
class Lowered:
    module: ModuleOp
    symbol: str
    signature: shapes.Signature
    tangents: OwnTangents = OwnTangents()

    @property
    def depends_on_derivative(self) -> bool:
        """Whether it may lack what was not asked for: conversions of tangents, or differentials."""
        has_witness = any(isinstance(op, WitnessOp) for op in self.module.ops)
        return has_witness or self.signature.has_own_tangents


@cache
def load_emitters() -> None:
    """Imports the modules that register instructions and library functions."""
    for package in (swift_library, differentiation, instructions):
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)


def lower(
    source: SILEntities, add_entries: Callable[[CoreModule], T], runs_main: bool = False
) -> tuple[CoreModule, T]:
    """A program with these entries and all that they reach."""
    load_emitters()
    callbacks = Callbacks(finalize, call_requirement)

    def attempt(finalizes: bool, may_rerun: bool) -> tuple[CoreModule, T]:
        program = CoreModule(source, callbacks, runs_main, finalizes)
        program.may_rerun = may_rerun
        added = add_entries(program)
        program.close()
        resolve_frozen(program)
        resolve_marks(program)
        separate_moves(program)
        return program, added

    finalizes, may_rerun = False, True
    with source.library.answering():
        while True:
            try:
                return attempt(finalizes, may_rerun)
            except MustNotRerun:
                may_rerun = False
            except MustFinalize:
                finalizes = True
            except StartAgain:
                pass


def lower_function(
    module: ModuleOp,
    symbol: str,
    prepare: Prepare | None = None,
    *,
    doubts: Doubts | None = None,
    derivative: Derivative | None = None,
) -> Lowered:
    """
    A new module with the function and all that it reaches. `prepare` is run on each SIL body first.

    The entry borrows its parameters, `self` last. It returns the results, then the final value of
    each `inout` parameter. An error that it throws is a trap. `doubts` is filled even if the
    function is refused.
    """

    def add(program: CoreModule) -> tuple[shapes.Signature, OwnTangents]:
        program.doubts, function = doubts or Doubts(), program.source.functions[symbol]
        added = own_tangents(program, function, add_entry(program, function), derivative)
        link(program)
        return added

    program, added = lower(SILEntities(module, prepare), add)
    return Lowered(program.module, symbol, *added)


def lower_main(
    module: ModuleOp, prepare: Prepare | None = None, doubts: Doubts | None = None
) -> Lowered:
    """Likewise for top-level code, with no parameters and no results."""
    source = SILEntities(module, prepare)
    if "main" not in source.functions:
        raise compile_error(module, "there is no top-level code to run")

    def add(program: CoreModule) -> None:
        program.doubts = doubts or Doubts()
        add_main(program, source.functions["main"])
        link(program)

    program, _ = lower(source, add, runs_main=True)
    return Lowered(program.module, "main", shapes.Signature((), ()))


def link(program: CoreModule) -> None:
    """Brings in the functions of other dialects, if Swift code calls any."""
    program.complete()
    source = program.source
    if any(symbol in source.core_functions for symbol in program.externals):
        for symbol in source.imported_by_core:
            if symbol not in program.exported:
                add_entry(program, source.functions[symbol])
        program.link_core_functions()
        bind_imports(program.module)


def _export(program: CoreModule, function: FuncOp, interface: Interface) -> CoreFunction:
    symbol = function.sym_name.data
    op = program.declare(
        symbol, interface.inputs, interface.outputs, function.location, readable_name(symbol)
    )
    op.sym_name = StringAttr(symbol)
    op.sym_visibility = None
    program.exported.add(symbol)
    return CoreFunction(program, op, interface)


def add_main(program: CoreModule, function: FuncOp) -> None:
    types = program.types

    def run(c: Context) -> None:
        parameters = (types.of(slot.type) for slot in function.function_type.parameters)
        status = types.of(function.function_type.return_type)
        c.emit(lambda call: call_body(call, function, ()), list(map(c.b.zeros, parameters)), status)

    _export(program, function, Interface((), types.void)).define(lambda x: Context(x).run(run))


def add_entry(program: CoreModule, function: FuncOp) -> shapes.Signature:
    name, types = readable_name(function.sym_name.data), program.types
    if function.function_type.signature:
        raise compile_error(function, f"'{name}' is generic; call it from a function that is not")
    if function.function_type.coroutine or function.function_type.is_async:
        raise compile_error(function, f"'{name}' is a coroutine, which cannot be called directly")
    type = program.source.context.body_type(function.function_type)
    slots = [(types.of(slot.type), slot.is_inout) for slot in type.parameters]
    results = [types.of(slot.type) for slot in type.results]
    returned = [*results, *(type for type, is_inout in slots if is_inout)]

    def run(c: Context, *values: Value) -> list[Value]:
        given = iter(values)
        items: list[Value | Place] = []
        for type, is_inout in slots:
            if type.kind is TypeKind.METATYPE:
                items.append(metatype_value(c.b, type))
            elif is_inout:
                items.append(c.variable(type, next(given)))
            else:
                items.append(next(given))
        call = Call(c.b, [Argument(item) for item in items], types.tuple(*results))
        if function.is_declaration or must_stay_a_call(call, function):
            call_function(call, function.sym_name.data, ())
        else:
            call_body(call, function, ())
        return [c.own(call.merged()), *(x.load() for x in items if not isinstance(x, Value))]

    try:
        for part in (*results, *(type for type, _ in slots)):
            part.require_known()
        named = zip(parameter_names(function), slots)
        passed = [(name, type) for name, (type, _) in named if type.kind is not TypeKind.METATYPE]
        parameters = tuple(Parameter(Template.dynamic(type)) for _, type in passed)
        core = _export(program, function, Interface(parameters, types.tuple(*returned)))
        core.define(lambda call: Context(call).run(run))
        return _signature(passed, returned)
    except Unsupported as error:
        raise compile_error(function, str(error)) from None


def _signature(parameters: list[tuple[str | None, Type]], results: list[Type]) -> shapes.Signature:
    fields = tuple(shapes.Field(name, shape_of(type)) for name, type in parameters)
    return shapes.Signature(fields, tuple(map(shape_of, results)))


def parameter_names(function: FuncOp) -> list[str | None]:
    count, entry = len(function.function_type.parameters), function.body.first_block
    names: list[str | None] = [None] * count
    for index, argument in enumerate(entry.args[len(entry.args) - count :] if entry else ()):
        for use in argument.uses:
            if isinstance(op := use.operation, DebugValueOp) and op.variable:
                quoted = (w.split('"')[1] for w in op.variable.words if w.startswith('name "'))
                names[index] = next(quoted, names[index])
    return names
