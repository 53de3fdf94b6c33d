"""
Keeps apart the memref arguments of a request. What is written through one reaches another only if
both have shadows, and those overlap too. A global never shares its shadow.
"""

from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from itertools import combinations

from xdsl.dialects import cf, memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.emit import Emitter
from ad_dialect.requests import ForwardOp, GradientOp, JVPOp, PullbackOp, RequestOp, VJPOp
from silad.passes.analysis.module_aliasing import ModuleAliases
from silad.passes.analysis.views import is_buffer, underlying
from silad.passes.autodiff.derive.program import Derivation
from silad.passes.expansions.addresses import are_apart, are_placed_alike


@dataclass(frozen=True)
class Pair:
    argument: int
    other: int | memref.GetGlobalOp
    """A later argument, or a global as the function gets it."""

    def reason(self, verb: str) -> str:
        if isinstance(self.other, memref.GetGlobalOp):
            return f"argument {self.argument} and {self.other.name_} {verb} and one is written"
        return (
            f"arguments {self.argument} and {self.other} {verb} and one is written;"
            " pass both in `wrt`, with shadows that overlap in the same way"
        )

    def buffers(self, op: RequestOp) -> tuple[SSAValue, SSAValue]:
        other = op.operands[self.other] if isinstance(self.other, int) else self.other.memref
        return op.operands[self.argument], other


def pairs_to_keep_apart(op: RequestOp, program: Derivation, changed: Set[int]) -> Iterator[Pair]:
    """`changed` numbers the memref parameters that the function may write."""
    count = 0 if isinstance(op, PullbackOp) else len(program.parameters)
    buffers = [i for i, value in enumerate(op.operands[:count]) if isa(value.type, MemRefType)]
    written = {index for index in buffers if index in changed}
    shadowed = () if isinstance(op, GradientOp) else op.parameter_indices
    for a, b in combinations(buffers if written else (), 2):
        if (a in written or b in written) and not (a in shadowed and b in shadowed):
            yield Pair(a, b)
    for value in program.facts.named.values():
        if isinstance(value.owner, memref.GetGlobalOp):
            yield from (
                Pair(a, value.owner) for a in (buffers if program.writes(value) else written)
            )


def _storage(buffer: SSAValue) -> object:
    root = underlying(buffer)
    return root.owner.name_ if isinstance(root.owner, memref.GetGlobalOp) else root


def refuse_views_of_one_buffer(op: RequestOp, pair: Pair) -> None:
    first, second = map(_storage, pair.buffers(op))
    if first == second:
        raise not_differentiable(op, pair.reason("may overlap"))


def trap_on_overlap(op: RequestOp, pair: Pair, overlaps: ModuleAliases) -> None:
    """For buffers that come from a caller or a choice, where only a run can tell."""
    first, second = pair.buffers(op)
    is_promised = isinstance(op, VJPOp) and op.distinct is not None
    if not is_promised and overlaps.may_be_same(first, second):
        emit = Emitter.before(op)
        if isinstance(pair.other, memref.GetGlobalOp):
            second = emit.value(pair.other.clone())
        emit.insert(cf.AssertOp(are_apart(emit, first, second).value, pair.reason("overlap")))


def _shadows(op: RequestOp) -> list[dict[int, SSAValue]]:
    """For each direction, the shadow of each memref in `wrt`."""
    wrt = op.parameter_indices
    if isinstance(op, JVPOp):
        tangents = iter(op.tangents)
        given = [dict(zip(wrt, tangents)) for _ in range(op.width.value.data)]
    elif isinstance(op, ForwardOp) or (isinstance(op, VJPOp) and op.distinct is None):
        given = [dict(zip((i for i in wrt if is_buffer(op.operands[i])), op.shadows))]
    else:
        return []
    return [{i: s for i, s in shadows.items() if isa(s.type, MemRefType)} for shadows in given]


def trap_on_unlike_shadows(
    op: RequestOp, written: Set[int], overlaps: Callable[[], ModuleAliases]
) -> None:
    """If one of two arguments is written, their shadows must overlap just as they do."""
    emit = Emitter.before(op)
    for shadows in _shadows(op):
        for a, b in combinations(shadows, 2):
            pairs = (op.operands[a], op.operands[b]), (shadows[a], shadows[b])
            if written.isdisjoint((a, b)) or not any(overlaps().may_be_same(*p) for p in pairs):
                continue
            fits = are_apart(emit, *pairs[0]) & are_apart(emit, *pairs[1])
            fits |= are_placed_alike(emit, *pairs)
            reason = f"arguments {a} and {b} and their shadows do not overlap in the same way"
            emit.insert(cf.AssertOp(fits.value, reason))
