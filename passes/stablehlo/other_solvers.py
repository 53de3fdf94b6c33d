"""Refuses derivatives through those of JAX's iterative solvers whose equation is not recovered."""

from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr

from ad_dialect.emit import Emitter
from ad_dialect.requests import OPAQUE
from silad.mlir_dialects.stablehlo import elementwise as hlo
from silad.mlir_dialects.stablehlo.chlo import SquareOp
from silad.mlir_dialects.stablehlo.control import WhileOp
from silad.passes.routines.library import Library, Routine, Site, Values
from silad.passes.stablehlo.provenance import next_state, plain, rerouting, source_of

_REASON = (
    "the iterations of gmres, bicgstab and a complex cg end before their derivative has converged; "
    "use a direct solve, or export JAX's own gradient"
)


@dataclass(frozen=True)
class _WithoutDerivative(Routine):
    name = "iterative_solution"

    def body(self, site: Site, arguments: Values) -> Values:
        return arguments

    def register(self, library: Library, function: func.FuncOp) -> None:
        function.attributes[OPAQUE] = StringAttr(_REASON)


def _is_solver(loop: WhileOp) -> bool:
    """Each first carries its tolerance, `max(tol |b|, atol)` or the square of that."""
    tolerance = plain(loop.inputs[0]) if len(loop.inputs) > 4 else None
    scaled = plain(source_of(tolerance, (hlo.MaximumOp, 0)))
    relative, size = (plain(source_of(scaled, (hlo.MultiplyOp, k))) for k in (0, 1))
    absolute = plain(source_of(tolerance, (hlo.MaximumOp, 1)))
    if all(source_of(bound, (SquareOp, 0)) for bound in (relative, absolute)):
        return True
    if not source_of(size, (hlo.SqrtOp, 0)):
        return False
    # `gmres` ends each restart with the direction and the norm of the residual.
    direction, norm = (plain(source_of(x, (func.CallOp, 1))) for x in next_state(loop)[-2:])
    return norm is not None and plain(source_of(direction, (hlo.DivideOp, 1))) is norm


def refuse_other_solver(loop: WhileOp, library: Library) -> None:
    if _is_solver(loop):
        used = [result for result in loop.results if result.uses]
        with rerouting(used) as opaque:
            opaque += Site(library, Emitter.after(loop)).call(_WithoutDerivative(), *used)
