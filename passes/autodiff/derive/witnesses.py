"""Fills a witness that names no derivative with two functions, each of which makes one request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Block, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect.emit import Emitter
from ad_dialect.requests import JVPOp, VJPOp, WitnessOp
from silad.passes.analysis.symbols import Symbols
from silad.passes.autodiff.derive.program import check_indices
from silad.passes.autodiff.engine.interfaces import Rules


@dataclass(frozen=True)
class FillWitness(RewritePattern):
    symbols: Symbols

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: WitnessOp, rewriter: PatternRewriter, /) -> None:
        original, rules = self.symbols.function(op.function_name, op), Rules()
        name, wrt, of = op.function_name, op.parameter_indices, op.result_indices
        check_indices(original, wrt, of, rules, op)
        if op.derivatives:
            return
        inputs, outputs = original.function_type.inputs.data, original.function_type.outputs.data

        def tangents(types: Sequence[Attribute], indices: Sequence[int]) -> list[Attribute]:
            return [type for i in indices if (type := rules.tangent_type(types[i])) is not None]

        def define(
            kind: str,
            extra: Sequence[Attribute],
            body: Callable[[Emitter, Sequence[SSAValue], Sequence[SSAValue]], Sequence[SSAValue]],
        ) -> SymbolRefAttr:
            emit = Emitter(Block(arg_types=[*inputs, *extra]), None, op.location)
            arguments = emit.block.args
            results = body(emit, arguments[: len(inputs)], arguments[len(inputs) :])
            emit.insert(func.ReturnOp(*results))
            type = emit.block.arg_types, [result.type for result in results]
            symbol = self.symbols.fresh(f"{name}_{kind}")
            function = func.FuncOp(symbol, type, Region(emit.block), original.sym_visibility)
            function.location = op.location
            rewriter.insert(function)
            return SymbolRefAttr(symbol)

        def jvp(emit: Emitter, arguments: Sequence[SSAValue], extra: Sequence[SSAValue]):
            types = [*outputs, *tangents(outputs, of)]
            return emit.insert(JVPOp(name, arguments, wrt, of, types, tangents=extra)).results

        shadows = [type for type in tangents(inputs, wrt) if rules.has_companion(type)]

        def vjp(emit: Emitter, arguments: Sequence[SSAValue], extra: Sequence[SSAValue]):
            types = [*outputs, *(t for t in tangents(inputs, wrt) if not rules.has_companion(t))]
            given, seeds = extra[: len(shadows)], extra[len(shadows) :]
            request = VJPOp(name, arguments, wrt, of, types, shadows=given, seeds=seeds)
            return emit.insert(request).results[len(outputs) :]

        op.jvp = define("jvp", tangents(inputs, wrt), jvp)
        op.vjp = define("vjp", [*shadows, *tangents(outputs, of)], vjp)
        op.generated = UnitAttr()
