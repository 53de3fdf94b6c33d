"""Refers in a way that swiftc can read to derivatives by a parameter that is bound to a class."""

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.rewriter import Rewriter

from ad_dialect.functions import DifferentiabilityWitnessFunctionOp
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import DifferentiabilityWitnessOp
from sil_dialect.types.values import type_of
from silad.passes.sil.differentiation.context.config import Config
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.differentiation.context.witnesses import config_of


def _has_class_bound(state: TransformState, witness: DifferentiabilityWitnessOp) -> bool:
    requirements = witness.signature.requirements if witness.signature else ()
    return any(
        r.relation == ":" and state.types.kind(r.constraint) == "class" for r in requirements
    )


def name_class_bound_derivatives(state: TransformState) -> None:
    """
    swiftc gives their `differentiability_witness_function` a type with `T.TangentVector`, but reads
    that as `Base.TangentVector` in each use. A `function_ref` has the type as it is read.
    """
    derivatives: dict[tuple[SymbolRefAttr, Config, str], SymbolRefAttr | None] = {}
    for witnesses in state.witnesses.values():
        for witness in witnesses:
            if _has_class_bound(state, witness):
                derivatives[witness.original, config_of(witness), "jvp"] = witness.jvp
                derivatives[witness.original, config_of(witness), "vjp"] = witness.vjp
    if not derivatives:
        return
    for op in [op for function in state.functions.values() for op in function.body.walk()]:
        if isinstance(op, DifferentiabilityWitnessFunctionOp):
            config = Config(op.parameter_indices.data, op.result_indices.data)
            if callee := derivatives.get((op.original, config, op.part.data)):
                type = type_of(op.results[0])
                Rewriter.replace_op(
                    op, FunctionRefOp(type=type, callee=callee, location=op.location)
                )
