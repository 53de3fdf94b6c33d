"""
Core functions that stand for calls which are not inlined.

A function is specialized for what is static in its arguments. An `inout` argument goes in by value
and comes back after the results; a function that can throw then adds a flag and the error.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import SSAValue

from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Argument, Call
from silad.lowering.swift_base.building.flow import Label
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.building.program import CoreModule
from silad.lowering.swift_base.building.stand_ins import emit_or_trap
from silad.lowering.swift_base.model.leaves import CORE_TYPES
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Template, Value, split


@dataclass(frozen=True)
class Parameter:
    template: Template
    is_inout: bool = False
    is_consumed: bool = False


@dataclass(frozen=True)
class Interface:
    """The signature of a core function, in Swift's types."""

    parameters: tuple[Parameter, ...]
    result: Type
    error: Type | None = None

    @property
    def inputs(self) -> list[str]:
        return [leaf for parameter in self.parameters for leaf in parameter.template.leaves]

    @property
    def returned(self) -> list[Type]:
        return [self.result, *(p.template.type for p in self.parameters if p.is_inout)]

    @property
    def outputs(self) -> list[str]:
        thrown = ("i1", *self.error.leaves) if self.error else ()
        return [*(leaf for type in self.returned for leaf in type.leaves), *thrown]


def pass_arguments(
    b: ValueBuilder, arguments: Sequence[Argument], consumed: Sequence[bool] = ()
) -> tuple[tuple[Parameter, ...], list[SSAValue]]:
    """The parameters of a function for these arguments, and the operands of its call."""
    parameters: list[Parameter] = []
    operands: list[SSAValue] = []
    for index, argument in enumerate(arguments):
        is_inout = isinstance(argument.item, Place)
        is_consumed = not is_inout and index < len(consumed) and consumed[index]
        value = argument.take(b) if is_consumed else argument.value
        template = Template.of(b.stored(value) if is_inout else value, operands)
        parameters.append(Parameter(template, is_inout, is_consumed))
    return tuple(parameters), operands


class CoreFunction:
    """Its body is emitted later, as a callee of the call that `open` gives."""

    def __init__(self, program: CoreModule, op: func.FuncOp, interface: Interface):
        self.program = program
        self.op = op
        self.interface = interface

    @property
    def symbol(self) -> str:
        return self.op.sym_name.data

    def open(self) -> Call:
        b = ValueBuilder(self.program, self.op.body, self.interface.inputs, self.op.location)
        arguments = self.receive(b, iter(b.parameters))
        return Call(b, arguments, self.interface.result, self.interface.error)

    def receive(self, b: ValueBuilder, values: Iterator[SSAValue]) -> list[Argument]:
        """The arguments as the body sees them, from the function's core parameters."""
        arguments: list[Argument] = []
        for parameter in self.interface.parameters:
            item = value = parameter.template.fill(values)
            if parameter.is_inout:
                item = b.variable(value.type)
                item.store(value)
            arguments.append(Argument(item, parameter.is_consumed))
        return arguments

    def close(self, call: Call) -> None:
        """Leads all exits of the body to one `func.return`."""
        b, end = call.b, Label(self.interface.outputs)
        b.location = self.op.location
        places = [a.item for a in call.arguments if isinstance(a.item, Place)]

        def leave(result: Value, error: Value | None) -> None:
            atoms = [*result.atoms, *(atom for place in places for atom in place.load().atoms)]
            if call.error:
                atoms += (b.boolean(error is not None), *(error or b.zeros(call.error)).atoms)
            b.jump(end, atoms)

        for result in call.each_return():
            leave(result, None)
        for error in call.each_throw():
            leave(b.zeros(call.result), error)
        b.terminate(func.ReturnOp(*map(b.dynamic, b.enter(end))))
        b.finish()

    def define(self, body: Callable[[Call], None]) -> None:
        def emit() -> None:
            call = self.open()
            emit_or_trap(call, body)
            self.close(call)

        self.program.schedule(emit, self.op.location)

    def emit_call(self, call: Call, operands: Sequence[SSAValue]) -> None:
        b, interface = call.b, self.interface
        outputs = iter(b.call(self.symbol, operands, [CORE_TYPES[x] for x in interface.outputs]))
        result, *updated = split(outputs, interface.returned)
        places = [a.item for a in call.arguments if isinstance(a.item, Place)]
        for place, value in zip(places, updated):
            place.store(value)
        if interface.error:
            thrown, returned = b.fork(next(outputs))
            b.resume(thrown)
            call.fail(list(outputs))
            b.resume(returned)
        call.finish(result.atoms)


def outlined(
    b: ValueBuilder, key: Hashable, name: str, interface: Interface, display_name: str | None = None
) -> tuple[CoreFunction, bool]:
    """The one function for this key and interface, and whether it has yet to be defined."""
    program = b.program
    op = program.outlined.get((key, interface))
    is_new = op is None
    if op is None:
        op = program.declare(name, interface.inputs, interface.outputs, b.location, display_name)
        program.outlined[key, interface] = op
    return CoreFunction(program, op, interface), is_new


def call_outlined(
    call: Call, key: Hashable, name: str, body: Callable[[Call], None]
) -> CoreFunction:
    """Emits a call that borrows its arguments, to a function shared by all calls with this key."""
    parameters, operands = pass_arguments(call.b, call.arguments)
    function, is_new = outlined(call.b, key, name, Interface(parameters, call.result, call.error))
    if is_new:
        function.define(body)
    function.emit_call(call, operands)
    return function
