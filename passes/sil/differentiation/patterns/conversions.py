"""Patterns that reapply the conversions of a function value to its derivative."""

from dataclasses import replace

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, op_type_rewrite_pattern

from sil_dialect.ops.calls import PartialApplyOp
from sil_dialect.ops.casts import ConvertEscapeToNoescapeOp
from sil_dialect.ops.lifetimes import CopyValueOp, DestroyValueOp
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import pointee
from silad.passes.sil.differentiation.context.origins import origin_of
from silad.passes.sil.differentiation.patterns.requests import ConversionRequest, TransformPattern
from silad.passes.sil.editing.builder import SILBuilder, function_type
from silad.passes.sil.editing.lifetimes import after_last_uses


def carry(function: SSAValue, b: SILBuilder) -> SSAValue:
    """An owned copy here of an owned function that was made further up, maybe outside a loop."""
    if b.types.is_trivial(function_type(function)):
        return function
    copy = b.add(CopyValueOp(function))
    assert isinstance(function.owner, Operation)
    for place in after_last_uses(function.owner, [copy]):
        place.add(DestroyValueOp(function))
    return copy.result


def as_noescape(b: SILBuilder, closure: SSAValue, type: FunctionType) -> SSAValue:
    """Consumes the closure, which swiftc keeps alive for as long as the result is used."""
    converted = b.value(ConvertEscapeToNoescapeOp(closure, type=type, flags=["not_guaranteed"]))
    b.destroy(closure)
    return converted


class ReapplyPartialApply(TransformPattern):
    """Binds the derivative to copies of the captures, just before the original consumes them."""

    def _bind_copies(self, derivative: SSAValue, application: PartialApplyOp) -> SSAValue:
        b = self.builder(application)
        derivative = carry(derivative, b)
        captures: list[SSAValue] = []
        temporaries: list[SSAValue] = []
        slots = application.passed_slots(application.callee_type)
        for value, slot in zip(application.arguments, slots):
            if slot.is_inout:
                captures.append(value)
            elif slot.is_indirect:
                temporary = b.allocate(pointee(value))
                b.copy_into(value, temporary)
                temporaries.append(temporary)
                captures.append(temporary)
            else:
                captures.append(b.copy(value))
        is_generic = function_type(derivative).signature is not None
        closure = b.bind(derivative, captures, application.generic_arguments if is_generic else ())
        b.deallocate(temporaries)
        return closure

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConversionRequest, rewriter: PatternRewriter) -> None:
        unbound = op.unbound.data
        if not unbound:
            return
        application = origin_of(self.state, op.original).applications[-unbound]
        closure = self._bind_copies(op.function, application)
        if unbound == 1:
            closure = carry(closure, self.builder(op))
        rewriter.replace(op, op.continued_with(closure, unbound - 1))


class ReapplyThinToThick(TransformPattern):
    """Makes a closure of a derivative that has no context, where a closure is wanted."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConversionRequest, rewriter: PatternRewriter) -> None:
        if op.target is None or not op.target.is_thick or op.source.is_thick:
            return
        closure = self.builder(op).thicken(op.function, op.goal.generics)
        rewriter.replace(op, op.continued_with(closure))


class ReapplyConvertFunction(TransformPattern):
    """Gives a closure the wanted type, where that is called in the same way."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConversionRequest, rewriter: PatternRewriter) -> None:
        if op.target is None or not op.target.is_thick:
            return
        type = replace(op.target, noescape=op.source.noescape)
        if op.source is type:
            return
        rewriter.replace(op, op.continued_with(self.builder(op).convert(op.function, type)))


class ReapplyEscapeToNoescape(TransformPattern):
    """Makes the derivative of a `@noescape` closure one too."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConversionRequest, rewriter: PatternRewriter) -> None:
        if op.target is None or op.target.noescape == op.source.noescape:
            return
        converted = as_noescape(self.builder(op), op.function, op.target)
        rewriter.replace(op, op.continued_with(converted))


class UseConvertedDerivative(TransformPattern):
    """Comes after the thunks and conversions: a derivative that needs none answers the request."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ConversionRequest, rewriter: PatternRewriter) -> None:
        if op.target is not None:
            rewriter.replace(op, [], [op.function])
