"""
The core functions that a shim calls, which are its *steps*. Each borrows an object that holds its
arguments, and gives one that holds its results.

The derivative is the one that `valueWithPullback` would give inside the program, so its tangents
are values of Swift's own `TangentVector` types.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ad_dialect.diagnostics import compile_error
from sil_dialect.mangling.symbol import readable_name
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types import SwiftType
from sil_dialect.types.functions import FunctionType, Slot
from silad.lowering.abi.shapes import REF
from silad.lowering.abi.storage import FIRST_STEP, Storage, Sweeps
from silad.lowering.sil_to_core.app.layouts import CannotCross, Layouts, entries_of
from silad.lowering.sil_to_core.app.usage import Usage
from silad.lowering.sil_to_core.differentiation.requests import Request, with_pullback
from silad.lowering.sil_to_core.differentiation.tangents.parts import NoTangent, tangent_type
from silad.lowering.sil_to_core.entry import link, lower
from silad.lowering.sil_to_core.walk.functions import NamedFunction, call_function
from silad.lowering.swift_base.building.outlining import CoreFunction, Interface, Parameter
from silad.lowering.swift_base.building.places import Memory, Place
from silad.lowering.swift_base.building.program import CoreModule, Doubts
from silad.lowering.swift_base.emitters.context import Context, Item
from silad.lowering.swift_base.model.boundary import shape_of
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Static, Template, Value, split
from silad.lowering.swift_base.source.entities import SILEntities
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.hashed import hashing


@dataclass(frozen=True)
class AppDerivative:
    module: ModuleOp
    steps: Sequence[str]
    sweeps: Sequence[Sweeps]
    """One for each list of generic arguments."""
    storages: Sequence[Storage]
    changes_globals: bool


def _pack(c: Context, value: Value) -> Value:
    """An object with a copy of the value."""
    object = c.b.allocate(value.type.leaves)
    Memory(c.b, value.type, object).store(c.b.copy(value))
    return c.own(Value(c.types.raw(REF), (object,)))


def _unpack(c: Context, object: Value, type: Type) -> Value:
    return Memory(c.b, type, object.ssa).load()


def _items(c: Context, values: Sequence[Value], are_inout: Sequence[bool]) -> list[Item]:
    return [c.variable(x.type, x) if is_inout else x for x, is_inout in zip(values, are_inout)]


class _Steps:
    def __init__(self, program: CoreModule, function: FuncOp) -> None:
        self.symbols: list[str] = []
        self._program = program
        self._location = function.location
        self._tables: dict[Type, int] = {}

    def add(self, emitter: Callable[[Context, Value], Value]) -> int:
        program, reference = self._program, self._program.types.raw(REF)
        op = program.declare("swift.step", [REF], [REF], self._location)
        op.sym_visibility = None
        program.exported.add(op.sym_name.data)
        interface = Interface((Parameter(Template.dynamic(reference)),), reference)
        CoreFunction(program, op, interface).define(lambda call: Context(call).run(emitter))
        self.symbols.append(op.sym_name.data)
        return FIRST_STEP + len(self.symbols) - 1

    def table(self, type: Type) -> int:
        """The step that makes a dictionary or set of keys and values. It hashes as silad does."""

        def build(c: Context, object: Value) -> Value:
            keys, values = _unpack(c, object, entries_of(type))
            table = hashing.empty_table(c, type)
            for index in c.count(0, buffers.length(c, keys)):
                key, value = (buffers.element(c, side, index).load() for side in (keys, values))
                hashing.add(c, key, value, table)
            return _pack(c, table.load())

        if type not in self._tables:
            self._tables[type] = self.add(build)
        return self._tables[type]


class _Instance:
    """The two sweeps of a function at one list of generic arguments."""

    def __init__(
        self,
        program: CoreModule,
        steps: _Steps,
        function: FuncOp,
        generics: tuple[SwiftType, ...],
        wrt: Sequence[int],
    ) -> None:
        types = self._types = program.types
        type = program.source.context.instantiate(function.function_type, generics)
        callee = NamedFunction(function.sym_name.data, tuple(map(types.of, generics)))
        self._function = Value(types.of(type), (Static(callee, types.of(type)),))
        self._callee, self._wrt = callee, wrt
        self._are_inout = [slot.is_inout for slot in type.parameters]
        self._parameters = [types.of(slot.type) for slot in type.parameters]
        self._results = [types.of(slot.type) for slot in type.results]
        self._tangents = {index: tangent_type(self._parameters[index]) for index in wrt}
        self._seeds = [Slot(tangent_type(type).swift, "in_guaranteed") for type in self._results]
        self._seeds += (Slot(self._tangents[i].swift, "inout") for i in wrt if self._are_inout[i])
        given = (Slot(t.swift, "out") for i, t in self._tangents.items() if not self._are_inout[i])
        self._map_type = types.of(
            FunctionType(tuple(self._seeds), tuple(given), "callee_guaranteed")
        )
        self._saved: Template | None = None
        self._forward = steps.add(self._run_forward)
        # Only now is it known what the forward sweep saves.
        program.complete()
        self._pullback = steps.add(self._run_pullback)

    @property
    def _returned(self) -> Type:
        changed = (type for type, is_inout in zip(self._parameters, self._are_inout) if is_inout)
        return self._types.tuple(*self._results, *changed)

    @property
    def _seed_types(self) -> list[Type]:
        return [self._types.of(slot.type) for slot in self._seeds]

    def _after_saved(self, *types: Type) -> Type:
        return self._types.tuple(self._types.raw(REF), *types)

    def _run_forward(self, c: Context, object: Value) -> Value:
        atoms = _unpack(c, object, c.types.tuple(*self._parameters)).atoms
        items = _items(c, split(atoms, self._parameters), self._are_inout)
        *atoms, pullback = (self._written_vjp(c, items) or self._derived_vjp(c, items)).atoms
        residuals: list[SSAValue] = []
        self._saved = Template.of(Value(self._map_type, (pullback,)), residuals)
        saved = _pack(c, Value(c.types.raw(*self._saved.leaves), tuple(residuals)))
        changed = [item.load() for item in items if isinstance(item, Place)]
        return _pack(c, c.b.make(self._after_saved(self._returned), saved, atoms, changed))

    def _written_vjp(self, c: Context, items: Sequence[Item]) -> Value | None:
        """Calls the one that the early order has made, if it has."""
        source, generics = c.b.program.source, self._callee.generics
        for witness in source.derivatives.get(self._callee.symbol, ()):
            if witness.vjp and list(witness.parameter_indices.data) == list(self._wrt):
                vjp = source.functions[witness.vjp.string_value()]
                generics = generics if vjp.function_type.signature else ()
                type = source.context.instantiate(
                    vjp.function_type, tuple(each.swift for each in generics)
                )
                self._map_type = c.types.of(type.results[-1].type)
                call = partial(call_function, symbol=vjp.sym_name.data, generics=generics)
                return c.emit(call, items, c.types.tuple(*self._results, self._map_type))
        return None

    def _derived_vjp(self, c: Context, items: Sequence[Item]) -> Value:
        doubts = c.b.program.doubts
        try:
            request = Request(
                c.b, self._function, items, self._results, self._wrt, None, is_programs=False
            )
        except NoTangent:
            doubts.of_entry = True
            raise
        maps = request.varied.maps
        doubts.of_entry |= any(map.has_own_numbers or map.has_own_form for map in maps)
        result, pullback = with_pullback(request, self._map_type)
        both = c.types.tuple(*self._results, self._map_type)
        return c.own(Value(both, (*result.atoms, pullback)))

    def _run_pullback(self, c: Context, object: Value) -> Value:
        assert self._saved is not None
        saved, *given = _unpack(c, object, self._after_saved(*self._seed_types))
        residuals = _unpack(c, saved, c.types.raw(*self._saved.leaves)).atoms
        pullback = self._saved.fill(map(c.b.dynamic, residuals))
        # The app lends its arrays for this call only, and a registered pullback may keep a seed.
        seeds = [c.own(_deep_copy(c, seed)) for seed in given]
        items = _items(c, seeds, [slot.is_inout for slot in self._seeds])
        returned = iter(c.apply(pullback, *items).atoms)
        changed = (item.load() for item in items if isinstance(item, Place))
        gradients = [
            next(changed) if self._are_inout[index] else list(islice(returned, len(type.leaves)))
            for index, type in self._tangents.items()
        ]
        return _pack(c, c.b.make(c.types.tuple(*self._tangents.values()), gradients))

    def describe(self, layouts: Layouts) -> Sweeps:
        return Sweeps(
            self._forward,
            self._pullback,
            layouts.storage(self._types.tuple(*self._parameters), leaves=False),
            layouts.storage(self._after_saved(self._returned), leaves=True),
            layouts.storage(self._after_saved(*self._seed_types), leaves=False),
            layouts.storage(self._types.tuple(*self._tangents.values()), leaves=True),
        )


def _deep_copy(c: Context, value: Value) -> Value:
    shape, leaves = shape_of(value.type, whole=True), list(map(c.b.dynamic, value.atoms))
    return Value(value.type, tuple(c.b.program.values.deep_copy(c.b, shape, leaves)))


def lower_derivative(
    source: SILEntities,
    symbol: str,
    instances: Sequence[tuple[SwiftType, ...]],
    wrt: Sequence[int],
    doubts: Doubts,
) -> AppDerivative:
    """`wrt` counts SIL parameters. A function that is not generic has one empty instance."""
    function = source.functions[symbol]

    def add(program: CoreModule) -> AppDerivative:
        program.doubts = doubts
        steps = _Steps(program, function)
        lowered = [_Instance(program, steps, function, generics, wrt) for generics in instances]
        link(program)
        usage = None
        while True:
            program.complete()
            earlier, usage = usage, Usage.of(program)
            layouts = Layouts(program, usage, steps.table)
            sweeps = [instance.describe(layouts) for instance in lowered]
            if usage == earlier:
                return AppDerivative(
                    program.module, steps.symbols, sweeps, layouts.storages, usage.changes_globals
                )

    try:
        return lower(source, add)[1]
    except CannotCross as reason:
        name = readable_name(symbol)
        raise compile_error(function, f"the shim of '{name}' cannot pass {reason}") from None
    except Unsupported as error:
        raise error.at(function) from None
