"""
Closures that calls return, as curry thunks do. The callee is copied, and the copy returns the
closure in a bundle, whose derivatives are then found in the usual way.
"""

from dataclasses import replace

from xdsl.ir import OpResult, SSAValue

from ad_dialect.functions import DifferentiableFunctionExtractOp, DifferentiableFunctionOp
from sil_dialect.ops.aggregates import DestructureTupleOp, TupleOp
from sil_dialect.ops.calls import ApplyOp
from sil_dialect.ops.control import ReturnOp
from sil_dialect.ops.lifetimes import BeginBorrowOp, EndBorrowOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types.functions import FunctionType
from silad.passes.sil.cloner import Cloner
from silad.passes.sil.cursor import erase
from silad.passes.sil.definite_init import resolve_initialization
from silad.passes.sil.differentiation.builder import SILBuilder, function_type
from silad.passes.sil.differentiation.session import Demand, TransformState
from silad.passes.sil.differentiation.steps import Config


def producing_call(session: TransformState, closure: SSAValue) -> tuple[ApplyOp, FuncOp] | None:
    """The call of a known function whose last direct result the closure is."""
    op = closure.owner
    if isinstance(op, DestructureTupleOp) and closure is op.results[-1]:
        op = op.operand.owner
        if (
            not isinstance(op, ApplyOp)
            or len(op.callee_type.direct_results) < 2
            or not op.result.has_one_use()
        ):
            return None
    if not isinstance(op, ApplyOp) or not isinstance(closure, OpResult):
        return None
    callee = session.functions.get(called_symbol(op) or "")
    if callee is None or callee.is_declaration or not callee.has_ownership:
        return None
    result = session.types.body_type(callee.function_type).results[-1]
    return (
        (op, callee) if isinstance(result.type, FunctionType) and not result.is_indirect else None
    )


def returned_values(b: SILBuilder, exit: ReturnOp, count: int) -> list[SSAValue]:
    """Takes them away from the `return`, with their definitions in plain view if they can be."""
    returned = exit.operand
    if count < 2 or not isinstance(op := returned.owner, TupleOp) or not returned.has_one_use():
        return b.unpack(returned, count)
    values, exit.operands = list(op.elements), []
    erase(op)
    return values


def _bundling_copy(
    session: TransformState, callee: FuncOp, config: Config, request: Demand
) -> FuncOp:
    if known := session.thunks.get((callee, config)):
        return known
    resolve_initialization(callee)
    type = replace(
        session.types.body_type(callee.function_type), signature=callee.function_type.signature
    )
    *others, last = type.results
    assert isinstance(last.type, FunctionType)
    type = replace(type, results=(*others, replace(last, type=last.type.bundled(False, *config))))
    results, parameters = ("_".join(map(str, indices)) for indices in reversed(config))
    name = f"AD__{callee.sym_name.data}__differentiable_curry_thunk_src_{results}_wrt_{parameters}"
    copy = session.thunks[callee, config] = session.create(
        name, type, "private", ["ossa"], callee.location
    )
    copy.region.add_block(Cloner(session.types, {}).blocks(callee.body))
    for exit in [op for op in copy.body.walk() if isinstance(op, ReturnOp)]:
        b = SILBuilder(exit, session.types)
        *values, closure = returned_values(b, exit, len(type.direct_results))
        exit.operands = [b.pack([*values, b.value(DifferentiableFunctionOp(closure, *config))])]
    session.unvisited.append((copy, request))
    return copy


def bundle_returned_closure(
    session: TransformState, closure: SSAValue, config: Config, request: Demand
) -> SSAValue | None:
    """If a call returns the closure, makes it the original of a bundle that a call returns.
    Gives what replaces the closure."""
    if function_type(closure).differentiability or not (found := producing_call(session, closure)):
        return None
    call, callee = found
    b = SILBuilder(call, session.types)
    copy = b.reference(_bundling_copy(session, callee, config, request))
    *values, bundle = b.call(copy, call.arguments, call.generic_arguments)
    borrowed = b.value(BeginBorrowOp(bundle))
    original = DifferentiableFunctionExtractOp(borrowed, "original", function_type(closure))
    values.append(b.copy(b.value(original)))
    b.add(EndBorrowOp(borrowed))
    b.destroy(bundle)
    if isinstance(parts := closure.owner, DestructureTupleOp):
        for old, new in zip(parts.results, values):
            old.replace_all_uses_with(new)
        erase(parts)
    else:
        closure.replace_all_uses_with(values[-1])
    erase(call)
    return values[-1]
