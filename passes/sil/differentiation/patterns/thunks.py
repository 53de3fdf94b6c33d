"""Patterns whose thunks give a derivative fewer parameters, or other conventions."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from xdsl.ir import SSAValue
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from sil_dialect.ops.casts import ConvertFunctionOp, ThinToThickFunctionOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types.functions import FunctionType, Slot
from silad.passes.sil.differentiation.context.config import LINEAR_MAP, Config
from silad.passes.sil.differentiation.context.conventions import (
    linear_map_function_type,
    linear_map_of,
    same_conventions,
)
from silad.passes.sil.differentiation.context.origins import origin_of
from silad.passes.sil.differentiation.linear.linear_maps import LinearMap
from silad.passes.sil.differentiation.linear.steps import Apply, TangentPlace
from silad.passes.sil.differentiation.patterns.references import reference_witness
from silad.passes.sil.differentiation.patterns.requests import (
    ConversionRequest,
    Found,
    Goal,
    LinearMapRequest,
    TransformPattern,
    function_around,
)
from silad.passes.sil.editing.builder import FunctionFrame, Generics, SILBuilder, function_type

_Indices = tuple[FunctionType, Sequence[int], Sequence[int], Sequence[int]]


def _mangled_indices(found: Found, wanted: Config) -> _Indices:
    """What the name of a subset parameters thunk spells."""
    return found.original, found.config.parameters, found.config.results, wanted.parameters


class _Thunking(TransformPattern):
    def capturing_thunk(
        self, op: ConversionRequest | LinearMapRequest, name: str, key: Hashable
    ) -> FuncOp:
        """
        The thunk that has the request's type once it has captured the request's function. A new one
        has no body yet. `key` tells apart those that Swift's names do not.
        """
        state, scope = self.state, function_around(op)
        captured = Slot(op.source, "guaranteed")
        type = linear_map_function_type(state.types, function_type(op.results[0]), captured, scope)
        if (name, type, key) not in state.thunks:
            flags = ["transparent", "thunk" if op.covers_more else "reabstraction_thunk", "ossa"]
            state.thunks[name, type, key] = state.create(
                name, type, "shared", flags, scope.location
            )
        return state.thunks[name, type, key]

    def reabstraction_name(self, op: ConversionRequest | LinearMapRequest) -> str:
        types = self.state.types
        source = types.instantiate(op.source)
        target = types.instantiate(function_type(op.results[0]))
        signature = function_around(op).function_type.signature
        return self.state.mangler.reabstraction_thunk(source, target, signature)

    def call_in_thunk(
        self,
        frame: FunctionFrame,
        derivative: Found,
        inputs: Sequence[SSAValue],
        goal: Goal,
        rewriter: PatternRewriter,
        generics: Generics = (),
    ) -> None:
        """Emits a thunk's body: a call of the derivative, and a request for its linear map."""
        b, types = frame.entry, self.state.types
        called = types.instantiate(function_type(derivative.value), generics)
        slot = b.allocate(linear_map_of(types, called))

        def rethrow(thrown: SILBuilder) -> None:
            thrown.deallocate([slot])
            frame.throw(thrown)

        b.invoke(derivative.value, inputs, [*frame.outputs[:-1], slot], generics, rethrow)
        linear_map = derivative._replace(value=b.load(slot, "take"))
        request = LinearMapRequest(linear_map, goal, linear_map_of(types, frame.type))
        request.location = b.anchor.location
        rewriter.insert(request, InsertPoint.before(b.anchor))
        b.store(request.result, frame.outputs[-1])
        b.deallocate([slot])
        frame.finish(b)

    def wrap_derivative(
        self, op: ConversionRequest, name: str, key: Hashable, rewriter: PatternRewriter
    ) -> None:
        """Continues the request with a closure of the thunk `name` around the derivative."""
        self.require_same_error(op, function_type(op.results[0]))
        thunk, goal = self.capturing_thunk(op, name, key), op.goal
        if thunk.is_declaration:
            frame = FunctionFrame(thunk, self.state.types)
            *inputs, captured = frame.inputs
            self.call_in_thunk(frame, op.found._replace(value=captured), inputs, goal, rewriter)
        b = self.builder(op)
        type = replace(function_type(op.results[0]), noescape=False)
        closure = b.convert(b.closure(thunk, [op.function]), type)
        rewriter.replace(op, op.continued(op.found._replace(value=closure, config=goal.config)))

    def require_same_arity(self, op: ConversionRequest, target: FunctionType) -> None:
        source = op.source
        same_parameters = len(source.parameters) == len(target.parameters)
        if not same_parameters or len(source.results) != len(target.results):
            raise self.demand(op).error(
                op, "cannot reabstract a derivative that takes or gives a tuple"
            )

    def require_same_error(self, op: ConversionRequest, target: FunctionType) -> None:
        """A thunk passes on an error as it is, and not in memory."""
        thrown, wanted = (self.state.types.body_type(type).error for type in (op.source, target))
        if thrown not in (None, wanted) or (wanted and wanted.is_indirect):
            raise self.demand(op).error(op, "cannot convert the error that this derivative throws")


class ThunkThinSubsetParameters(_Thunking):
    """A function without a context cannot capture its derivative, so its thunk looks that up."""

    def _is_thickened(self, value: SSAValue) -> bool:
        while isinstance(value.owner, ConvertFunctionOp):
            value = value.owner.operand
        return isinstance(value.owner, ThinToThickFunctionOp)

    def _thunk(
        self, op: ConversionRequest, type: FunctionType, rewriter: PatternRewriter
    ) -> FuncOp:
        state, goal, demand = self.state, op.goal, self.demand(op)
        origin = origin_of(state, op.original).value.owner
        has_own_generics = type.signature is not None or type.is_concrete
        if not isinstance(origin, FunctionRefOp) or not has_own_generics:
            raise demand.error(op, "cannot make a subset parameters thunk for this function")
        self.require_same_error(op, type)
        symbol = origin.callee.string_value()
        indices = _mangled_indices(op.found, goal.config)
        name = state.mangler.subset_thunk(
            goal.part, symbol, *indices, replace(type, signature=None), type.signature
        )
        thunk = state.create(name, type, "shared", ["transparent", "thunk", "ossa"], op.location)
        frame = FunctionFrame(thunk, state.types)
        generics = type.signature.parameters if type.signature else ()
        derivative = reference_witness(state, frame.entry, symbol, generics, goal, demand)
        self.call_in_thunk(frame, derivative, frame.inputs, goal, rewriter, generics)
        return thunk

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConversionRequest, rewriter: PatternRewriter) -> None:
        if op.target is None or not op.covers_more:
            return
        b = self.builder(op)
        if not op.target.is_thick:
            rewriter.replace(op, [], [b.reference(self._thunk(op, op.target, rewriter))])
        elif self._is_thickened(op.original):
            # Nothing destroys a bundle of functions that have no context, so it must get none.
            thin = replace(self.state.types.instantiate(op.target), representation="thin")
            closure = b.thicken(b.reference(self._thunk(op, thin, rewriter)))
            rewriter.replace(op, [], [b.convert(closure, op.target)])


class ThunkSubsetParameters(_Thunking):
    """Wraps a derivative closure that covers more parameters or results than are wanted."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConversionRequest, rewriter: PatternRewriter) -> None:
        if op.target is None or not op.source.is_thick or not op.covers_more:
            return
        self.require_same_arity(op, op.target)
        found, goal = op.found, op.goal
        named_type = replace(
            self.state.types.instantiate(op.target),
            representation=found.original.representation,
            noescape=False,
        )
        name = self.state.mangler.subset_thunk(
            goal.part,
            found.symbol or "$s",
            *_mangled_indices(found, goal.config),
            named_type,
            function_around(op).function_type.signature,
        )
        self.wrap_derivative(op, name, (found.config, goal.config, goal.part), rewriter)


class ThunkReabstraction(_Thunking):
    """Wraps a derivative closure that, or whose linear map, has other conventions than wanted."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConversionRequest, rewriter: PatternRewriter) -> None:
        source, target, types = op.source, op.target, self.state.types
        if target is None or not source.is_thick or op.covers_more:
            return
        self.require_same_arity(op, target)
        # `convert_function` may add an error, but not take one away.
        is_called_alike = same_conventions(types, source, target) and (
            source.error is None or target.error is not None
        )
        linear_maps = linear_map_of(types, source), linear_map_of(types, target)
        if is_called_alike and same_conventions(types, *linear_maps):
            return
        self.wrap_derivative(op, self.reabstraction_name(op), None, rewriter)


class ConvertLinearMap(TransformPattern):
    """A linear map that is called as the wanted one is needs only a `convert_function`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: LinearMapRequest, rewriter: PatternRewriter) -> None:
        target = function_type(op.result)
        if op.covers_more or not same_conventions(self.state.types, op.source, target):
            return
        rewriter.replace(op, [], [self.builder(op).convert(op.function, target)])


class ThunkLinearMap(_Thunking):
    """Wraps any other linear map. The thunk passes zero for what is not wanted, or drops it."""

    def _subset_name(self, op: LinearMapRequest) -> str:
        return self.state.mangler.subset_thunk(
            LINEAR_MAP[op.goal.part],
            "",
            *_mangled_indices(op.found, op.goal.config),
            self.state.types.instantiate(op.source),
            function_around(op).function_type.signature,
        )

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: LinearMapRequest, rewriter: PatternRewriter) -> None:
        found, goal, types = op.found, op.goal, self.state.types
        target = function_type(op.result)
        inner = found.config.layout(found.original, goal.part)
        outer = goal.config.layout(found.original, goal.part)
        if op.covers_more:
            thunk = self.capturing_thunk(op, self._subset_name(op), repr((inner, outer)))
        else:
            thunk = self.capturing_thunk(op, self.reabstraction_name(op), None)
        if thunk.is_declaration:
            plain = types.instantiate(target)
            slots = zip((*outer.inputs, *outer.outputs), (*plain.parameters, *plain.results))
            places = {port: TangentPlace.new(slot.type) for port, slot in slots}
            linear = LinearMap(thunk, types, goal.part, outer, places)
            linear.apply(Apply(places), linear.captured, inner)
            linear.finish()
        b = self.builder(op)
        rewriter.replace(op, [], [b.convert(b.closure(thunk, [op.function]), target)])
