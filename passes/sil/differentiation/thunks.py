"""Thunks that give a derivative fewer parameters, or the conventions of another abstraction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.ir import SSAValue

from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import expect
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.differentiation.builder import (
    FunctionFrame,
    Generics,
    SILBuilder,
    function_type,
)
from silad.passes.sil.differentiation.linear_maps import LinearMap
from silad.passes.sil.differentiation.session import TransformState
from silad.passes.sil.differentiation.steps import LINEAR_MAP, Apply, Config, Part, TangentPlace


class SILDerivative(NamedTuple):
    value: SSAValue
    """A JVP or VJP. It is owned."""
    config: Config
    original: FunctionType
    """What `config` refers to: the original before any partial application."""
    symbol: str = ""


def linear_map_function_type(
    types: TypeContext, closure: FunctionType, captured: Slot, scope: FuncOp
) -> FunctionType:
    """Of a function that gives this closure when it is applied to one capture in `scope`."""
    plain = types.instantiate(closure)
    return replace(
        plain,
        parameters=(*plain.parameters, captured),
        representation="thin",
        noescape=False,
        signature=scope.function_type.signature,
    )


def same_conventions(types: TypeContext, first: FunctionType, second: FunctionType) -> bool:
    def outline(type: FunctionType) -> list[tuple[bool, bool]]:
        slots = (*type.parameters, *type.results)
        return [(s.is_indirect, s.is_consumed and not types.is_trivial(s.type)) for s in slots]

    first, second = types.body_type(first), types.body_type(second)
    return len(first.results) == len(second.results) and outline(first) == outline(second)


def linear_map_of(types: TypeContext, derivative: FunctionType) -> FunctionType:
    return expect(types.body_type(derivative).results[-1].type, FunctionType, "a linear map")


class Thunks:
    """For use within one function, whose generic signature they share."""

    def __init__(self, session: TransformState, scope: FuncOp):
        self.session, self.types, self.scope = session, session.types, scope
        self.signature = scope.function_type.signature

    def _get(
        self, name: str, closure: FunctionType, inner: FunctionType, key: object
    ) -> tuple[FuncOp, bool]:
        """The thunk, and whether it is new. Swift's names do not tell all of them apart."""
        type = linear_map_function_type(self.types, closure, Slot(inner, "guaranteed"), self.scope)
        if known := self.session.thunks.get((name, type, key)):
            return known, False
        flags = ["transparent", "reabstraction_thunk" if name.endswith("TR") else "thunk", "ossa"]
        thunk = self.session.create(name, type, "shared", flags, self.scope.location)
        self.session.thunks[name, type, key] = thunk
        return thunk, True

    def _name(
        self,
        actual: SILDerivative,
        wanted: Config,
        part: Part,
        source: FunctionType,
        target: FunctionType,
        of_map: bool,
    ) -> str:
        mangler = self.session.mangler
        source, target = self.types.instantiate(source), self.types.instantiate(target)
        if actual.config == wanted:
            return mangler.reabstraction_thunk(source, target, self.signature)
        indices = (
            actual.original,
            actual.config.parameters,
            actual.config.results,
            wanted.parameters,
        )
        if of_map:
            return mangler.subset_thunk(LINEAR_MAP[part], "", *indices, source, self.signature)
        thin = replace(target, representation=actual.original.representation, noescape=False)
        return mangler.subset_thunk(part, actual.symbol or "$s", *indices, thin, self.signature)

    def linear_map(
        self,
        b: SILBuilder,
        value: SSAValue,
        actual: SILDerivative,
        wanted: Config,
        part: Part,
        target: FunctionType,
    ) -> SSAValue:
        """Passes zero for what is not wanted of the owned linear map `value`, or drops it."""
        source = function_type(value)
        if actual.config == wanted and same_conventions(self.types, source, target):
            return b.convert(value, target)
        layouts = [config.layout(actual.original, part) for config in (actual.config, wanted)]
        name = self._name(actual, wanted, part, source, target, of_map=True)
        thunk, is_new = self._get(name, target, source, actual.config != wanted and repr(layouts))
        if is_new:
            plain, (inner, outer) = self.types.instantiate(target), layouts
            slots = zip((*outer.inputs, *outer.outputs), (*plain.parameters, *plain.results))
            ports = {port: TangentPlace.new(slot.type) for port, slot in slots}
            linear = LinearMap(thunk, self.types, part, outer, ports)
            linear.apply(Apply(ports), linear.captured, inner)
            linear.finish()
        return b.convert(b.closure(thunk, [value]), target)

    def derivative(
        self, b: SILBuilder, actual: SILDerivative, wanted: Config, part: Part, target: FunctionType
    ) -> SSAValue:
        """An owned closure of the type `target`, for the closure `actual.value`."""
        source, types = function_type(actual.value), self.types
        maps = linear_map_of(types, source), linear_map_of(types, target)
        if (
            actual.config == wanted
            and same_conventions(types, source, target)
            and same_conventions(types, *maps)
        ):
            return b.convert(actual.value, replace(target, noescape=source.noescape))
        name = self._name(actual, wanted, part, source, target, of_map=False)
        thunk, is_new = self._get(
            name, target, source, actual.config != wanted and (actual.config, wanted, part)
        )
        if is_new:
            frame = FunctionFrame(thunk, types)
            self.fill(frame, frame.inputs[-1], frame.inputs[:-1], actual, wanted, part)
        return b.convert(b.closure(thunk, [actual.value]), replace(target, noescape=False))

    def fill(
        self,
        frame: FunctionFrame,
        callee: SSAValue,
        inputs: Sequence[SSAValue],
        actual: SILDerivative,
        wanted: Config,
        part: Part,
        generics: Generics = (),
    ) -> None:
        """The body of a thunk: it calls the derivative `callee`, and wraps the linear map."""
        b, types = frame.entry, self.types
        slot = b.allocate(linear_map_of(types, types.instantiate(function_type(callee), generics)))
        b.invoke(callee, inputs, [*frame.outputs[:-1], slot], generics)
        target = linear_map_of(types, frame.type)
        b.store(
            self.linear_map(b, b.load(slot, "take"), actual, wanted, part, target),
            frame.outputs[-1],
        )
        b.deallocate([slot])
        frame.finish(b)
