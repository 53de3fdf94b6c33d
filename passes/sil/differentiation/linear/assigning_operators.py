"""The `+=` and `-=` that `AdditiveArithmetic` gives to a type, which have no derivatives."""

from dataclasses import dataclass

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from sil_dialect.ops.calls import ApplyOp
from sil_dialect.ops.memory import CopyAddrOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import NominalType
from sil_dialect.typesystem.index import is_standard_type
from silad.passes.sil.differentiation.context.state import TransformState
from silad.passes.sil.differentiation.linear.additive import binary_operator
from silad.passes.sil.editing.builder import SILBuilder

_OPERATORS = {
    "$ss18AdditiveArithmeticPsE2peoiyyxz_xtFZ": "+",
    "$ss18AdditiveArithmeticPsE2seoiyyxz_xtFZ": "-",
}


def is_default_assignment(state: TransformState, op: Operation) -> bool:
    """For a type of the module, whose `+` and `-` are in view."""
    name = called_symbol(op) or ""
    if not isinstance(op, ApplyOp) or name not in _OPERATORS or name in state.registered:
        return False
    type = op.generic_arguments[0]
    return isinstance(type, NominalType) and not is_standard_type(type)


@dataclass
class AssignOperatorResult(RewritePattern):
    """`a += b` becomes `a = a + b`."""

    state: TransformState

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ApplyOp, rewriter: PatternRewriter) -> None:
        if not is_default_assignment(self.state, op):
            return
        b, type = SILBuilder(op, self.state.types), op.generic_arguments[0]
        operator = b.value(binary_operator(_OPERATORS[called_symbol(op) or ""]).lookup(type))
        result = b.allocate(type)
        b.call(operator, [result, *op.arguments], (type,))
        b.add(CopyAddrOp(result, op.arguments[0], flags=["take"]))
        b.deallocate([result])
        rewriter.replace(op, [], [b.pack([])])
