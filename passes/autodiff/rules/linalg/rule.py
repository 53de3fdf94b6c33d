"""Attaches the rules of `linalg`. Every structured op is first restated as a `linalg.generic`."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, SSAValue
from xdsl.traits import ConstantLike, is_side_effect_free
from xdsl.utils.hints import isa

from ad_dialect.emit import Emitter
from silad.mlir_dialects.facts.indexing_maps import projection
from silad.passes.analysis.channels import terminator
from silad.passes.analysis.effect_flags import class_flags
from silad.passes.analysis.linalg_operands import IndexedOperand, accesses
from silad.passes.analysis.scopes import defining_block
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.autodiff.engine.interfaces import OpRule, attach, op_rule
from silad.passes.autodiff.engine.linearize import Linearizer
from silad.passes.autodiff.engine.simple_rules import Flat
from silad.passes.autodiff.rules.expanded import attach_expansions, replacing
from silad.passes.autodiff.rules.linalg.body import BodyCopy
from silad.passes.autodiff.rules.linalg.extrema import reducing_extremum, share_ties
from silad.passes.autodiff.rules.linalg.forward import active_outputs, differential
from silad.passes.autodiff.rules.linalg.reverse import GenericPullback
from silad.passes.autodiff.rules.linalg.structure import Role, is_array, operands_of
from silad.passes.expansions.generic import GENERALIZE, GENERIC_OPS, generic
from silad.passes.expansions.loops import to_loops
from silad.passes.expansions.table import inline

attach_expansions(GENERALIZE)
attach(Flat(cost=None), linalg.IndexOp, linalg.YieldOp)


def _needs_loops(op: linalg.GenericOp) -> bool:
    """Whether the body branches, calls or indexes an array, or the outputs have no usable order."""
    for inner in op.body.block.ops:
        is_own = isinstance(inner, linalg.IndexOp | linalg.YieldOp)
        is_pure = is_own or not class_flags(type(inner)) or is_side_effect_free(inner)
        if inner.regions or not is_pure or any(map(is_array, (*inner.operands, *inner.results))):
            return True
    return any(
        role is Role.RECURRENT and not access.map.is_projected_permutation()
        for access, _, role in operands_of(op)
    )


def _captured_numbers(op: linalg.GenericOp) -> list[SSAValue]:
    """The values from outside the body that may have a tangent."""
    body = op.body.block
    found: dict[SSAValue, None] = {}
    for value in (value for inner in body.ops for value in inner.operands):
        owner = value.owner
        is_inside = defining_block(value) is body
        is_constant = not isinstance(owner, Block) and owner.has_trait(ConstantLike)
        if not (is_inside or is_constant or isa(value.type, IndexType | IntegerType)):
            found[value] = None
    return list(found)


@op_rule(*GENERIC_OPS)
class Generic(OpRule[linalg.GenericOp]):
    is_linear = True

    def expand(self, op: linalg.GenericOp, emit: Emitter) -> Sequence[SSAValue] | None:
        if _needs_loops(op):
            return replacing(to_loops(op, emit))
        if not (captured := _captured_numbers(op)):
            step = reducing_extremum(op)
            return None if step is None else share_ties(op, step, emit)
        # Captured numbers become scalar inputs, so that only operands have tangents.
        inputs, outputs = accesses(op)
        scalars = [IndexedOperand(value, projection(op.get_num_loops(), ())) for value in captured]

        def body(emit: Emitter, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
            return inline(
                emit, op.body.block, elements[len(captured) :], dict(zip(captured, elements))
            )

        return generic(emit, [*scalars, *inputs], outputs, body)

    def describe(self, op: linalg.GenericOp, facts: Facts) -> None:
        operands = operands_of(op)
        for (array, _), element, _ in operands:
            if facts.is_reference(array):
                facts.loads(array, element)
            else:
                facts.flow(array, element)
        yielded = terminator(op.body.block).operands
        for index, ((array, _), element, role) in enumerate(operands[len(op.inputs) :]):
            if not op.results:
                facts.stores(yielded[index], array)
                continue
            facts.flow(yielded[index], op.results[index])
            if role is not Role.REPLACED:
                facts.flow(yielded[index], element)
                facts.flow(array, op.results[index])

    def linearize(self, op: linalg.GenericOp, lin: Linearizer) -> None:
        elements = op.body.block.args
        # Whatever the body cannot differentiate is refused now, even if no output has a tangent.
        BodyCopy(op, lin, [i for i, x in enumerate(elements) if lin.activity.is_active(x)]).check()
        if not active_outputs(op, lin):
            return
        if lin.reverse:
            tape = lin.tape
            lin.in_reverse(lambda tr: GenericPullback(op, tr, tape).emit())
        else:
            differential(op, lin)
