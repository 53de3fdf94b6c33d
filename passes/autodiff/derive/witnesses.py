"""The pattern that fills an empty `ad.witness`."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Block, Region
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ad_dialect.diagnostics import combined
from ad_dialect.emit import Emitter
from ad_dialect.errors import NotDifferentiableError
from ad_dialect.requests import JVPOp, VJPOp, WitnessOp
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.symbols import Symbols
from silad.passes.autodiff.derive.program import check_indices
from silad.passes.autodiff.engine.interfaces import Rules
from silad.passes.rewriting import rewrite_ops


def _tangent_types(
    rules: Rules, types: Sequence[Attribute], indices: Sequence[int]
) -> list[Attribute]:
    tangents = (rules.tangent_type(types[index]) for index in indices)
    return [tangent for tangent in tangents if tangent is not None]


def _jvp_body(witness: WitnessOp, type: FunctionType, rules: Rules) -> Block:
    """`(arguments, tangents) -> (results, tangents)`"""
    inputs, outputs = type.inputs.data, type.outputs.data
    wrt, of = witness.parameter_indices, witness.result_indices
    block = Block(arg_types=[*inputs, *_tangent_types(rules, inputs, wrt)])
    arguments, tangents = block.args[: len(inputs)], block.args[len(inputs) :]
    result_types = [*outputs, *_tangent_types(rules, outputs, of)]
    emit = Emitter(block, None, witness.location)
    request = JVPOp(witness.function_name, arguments, wrt, of, result_types, tangents=tangents)
    emit.insert(func.ReturnOp(*emit.insert(request).results))
    return block


def _vjp_body(witness: WitnessOp, type: FunctionType, rules: Rules) -> Block:
    """`(arguments, shadows, seeds) -> adjoints`"""
    inputs, outputs = type.inputs.data, type.outputs.data
    wrt, of = witness.parameter_indices, witness.result_indices
    tangent_types = _tangent_types(rules, inputs, wrt)
    shadow_types = [tangent for tangent in tangent_types if rules.has_companion(tangent)]
    adjoint_types = [tangent for tangent in tangent_types if not rules.has_companion(tangent)]
    block = Block(arg_types=[*inputs, *shadow_types, *_tangent_types(rules, outputs, of)])
    first_seed = len(inputs) + len(shadow_types)
    request = VJPOp(
        witness.function_name,
        block.args[: len(inputs)],
        wrt,
        of,
        [*outputs, *adjoint_types],
        shadows=block.args[len(inputs) : first_seed],
        seeds=block.args[first_seed:],
    )
    emit = Emitter(block, None, witness.location)
    emit.insert(func.ReturnOp(*emit.insert(request).results[len(outputs) :]))
    return block


@dataclass(frozen=True)
class FillWitness(RewritePattern):
    """Gives a witness that names no derivative a JVP and a VJP, each of which is one request."""

    symbols: Symbols

    def _define(
        self, stem: str, body: Block, original: func.FuncOp, rewriter: PatternRewriter
    ) -> SymbolRefAttr:
        name, end = self.symbols.fresh(stem), terminator(body)
        type = body.arg_types, end.operand_types
        function = func.FuncOp(name, type, Region(body), original.sym_visibility)
        function.location = end.location
        rewriter.insert(function)
        return SymbolRefAttr(name)

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: WitnessOp, rewriter: PatternRewriter, /) -> None:
        if op.derivatives:
            return
        name, rules = op.function_name, Rules()
        original = self.symbols.function(name, op)
        type = original.function_type
        op.jvp = self._define(f"{name}_jvp", _jvp_body(op, type, rules), original, rewriter)
        op.vjp = self._define(f"{name}_vjp", _vjp_body(op, type, rules), original, rewriter)
        op.generated = UnitAttr()
        rewriter.notify_op_modified(op)


def fill_witnesses(module: ModuleOp) -> None:
    """Checks the indices of all witnesses before it fills any."""
    witnesses = [op for op in module.ops if isinstance(op, WitnessOp)]
    if not witnesses:
        return
    symbols, rules = Symbols(module), Rules()
    errors: list[NotDifferentiableError] = []
    for op in witnesses:
        original = symbols.function(op.function_name, op)
        try:
            check_indices(original, op.parameter_indices, op.result_indices, rules, op)
        except NotDifferentiableError as error:
            errors.append(error)
    if not errors:
        errors = rewrite_ops(witnesses, [FillWitness(symbols)])
    if errors:
        raise combined(errors)
