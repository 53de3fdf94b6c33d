"""Adding up the terms of a tangent or an adjoint."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ad_dialect.emit import Emitter
from ad_dialect.tangents import AddOp


def sum_of(emit: Emitter, terms: Sequence[SSAValue]) -> SSAValue:
    """There is at least one term."""
    total = terms[0]
    for term in terms[1:]:
        total = emit.value(AddOp(total, term))
    return total
