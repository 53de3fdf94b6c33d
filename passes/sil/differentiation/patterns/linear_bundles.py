"""The derivatives of a `@differentiable(_linear)` value, whose linear maps are its own parts."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern

from ad_dialect.functions import LinearFunctionExtractOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types.functions import FunctionType, Slot
from sil_dialect.types.values import type_of
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.conventions import linear_map_of
from silad.passes.sil.differentiation.context.linear_parts import LinearPart, linear_part
from silad.passes.sil.differentiation.context.origins import origin_of
from silad.passes.sil.differentiation.context.witnesses import derivative_type_in
from silad.passes.sil.differentiation.patterns.references import Lookup
from silad.passes.sil.differentiation.patterns.requests import (
    DerivativeRequest,
    Found,
    function_around,
)
from silad.passes.sil.differentiation.patterns.transposes import require_transposable
from silad.passes.sil.editing.builder import FunctionFrame, SILBuilder, function_type


def _extract(b: SILBuilder, part: LinearPart) -> SSAValue:
    type = LinearFunctionExtractOp.part_type(part.bundle.type, part.name, b.anchor)
    return b.value(LinearFunctionExtractOp(part.bundle, part.name, type))


class DeriveFromLinearBundle(Lookup):
    """The differential of either part of a linear bundle is that part, its pullback the other."""

    def _closure(
        self, b: SILBuilder, name: str, type: FunctionType, captures: Sequence[SSAValue]
    ) -> tuple[SSAValue, FuncOp]:
        """An owned closure over copies of the captures, and its function, which has no body yet."""
        types, scope = b.types, function_around(b.anchor)
        signature, plain = scope.function_type.signature, types.instantiate(type)
        slots: list[Slot] = []
        copies: list[SSAValue] = []
        temporaries: list[SSAValue] = []
        for value in captures:
            captured = type_of(value).object_type
            if types.is_address_only(captured, signature):
                slots.append(Slot(captured, "in_guaranteed"))
                temporaries.append(temporary := b.allocate(captured))
                b.copy_into(value, temporary)
                copies.append(temporary)
            else:
                slots.append(Slot(captured, "" if types.is_trivial(captured) else "guaranteed"))
                copies.append(b.copy(value))
        parameters = (*plain.parameters, *slots)
        thin = replace(plain, parameters=parameters, representation="thin", signature=signature)
        function = self.state.create(name, thin, "private", ["ossa"], b.anchor.location)
        closure = b.convert(b.closure(function, copies), type)
        b.deallocate(temporaries)
        return closure, function

    def _fill_linear_map(self, function: FuncOp, part: LinearPart) -> None:
        """It takes the linear arguments of the part, then the others, and then the bundle."""
        frame = FunctionFrame(function, self.state.types)
        *inputs, bundle = frame.inputs
        count = len(part.parameters)
        linear, others = iter(inputs[:count]), iter(inputs[count:])
        arguments = [next(linear if i in part.parameters else others) for i in range(len(inputs))]
        b = frame.entry
        b.invoke(_extract(b, part._replace(bundle=bundle)), arguments, frame.outputs)
        frame.finish(b)

    def _fill_derivative(self, function: FuncOp, part: LinearPart, applied: LinearPart) -> None:
        frame = FunctionFrame(function, self.state.types)
        *inputs, bundle = frame.inputs
        b = frame.entry
        b.invoke(_extract(b, part._replace(bundle=bundle)), inputs, frame.outputs[:-1])
        others = [value for index, value in enumerate(inputs) if index not in part.parameters]
        name, type = f"{function.sym_name.data}_{applied.name}", linear_map_of(b.types, frame.type)
        closure, linear_map = self._closure(b, name, type, [*others, bundle])
        self._fill_linear_map(linear_map, applied)
        b.store(closure, frame.outputs[-1])
        frame.finish(b)

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DerivativeRequest, rewriter: PatternRewriter) -> None:
        origin = origin_of(self.state, op.original)
        part = linear_part(self.state, origin.value)
        if part is None:
            return
        goal, demand, bundled = op.goal, self.demand(op), function_type(part.bundle)
        require_transposable(self.state, bundled, bundled.bundle_indices()[0], op, demand)
        if bundled.noescape or bundled.signature:
            kind = "generic" if bundled.signature else "not escaping"
            raise demand.error(op, f"a linear function that is {kind} cannot be differentiated")
        type = replace(
            self.state.types.instantiate(function_type(origin.value).unbundled()),
            representation="callee_guaranteed",
            noescape=False,
        )
        config = Config(part.parameters, tuple(range(len(type.results))))
        if not config.covers(goal.config):
            raise demand.error(op, "cannot differentiate by a '@noDerivative' parameter")
        origin = origin._replace(value=part.bundle)
        b = self.builder_for(op, origin)
        name = f"AD__{function_around(op).sym_name.data}__linear_{goal.part}"
        target = derivative_type_in(op, type, goal.part, config, demand)
        closure, derivative = self._closure(b, name, target, [part.bundle])
        self._fill_derivative(derivative, part, part if goal.part == "jvp" else part.other)
        self.request_conversion(op, origin, Found(closure, config, type), b, rewriter)
