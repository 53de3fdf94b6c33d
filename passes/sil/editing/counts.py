"""
References in a function without ownership, where only retains and releases tell who holds one.
Where they do not tell for certain, a reference is leaked rather than released too soon.
"""

from collections import Counter
from collections.abc import Collection

from xdsl.ir import Block, Operation, OpResult, SSAValue

from ad_dialect.functions import Extraction
from sil_dialect.ops import counting
from sil_dialect.ops.calls import ApplyOp, CallInstruction
from sil_dialect.ops.memory import Storing
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import Use, operand_use
from sil_dialect.types.functions import FunctionType
from sil_dialect.typesystem.context import TypeContext
from silad.passes.analysis.reachability import breadth_first
from silad.passes.sil.editing.cursor import InsertionCursor
from silad.passes.sil.editing.lifetimes import after_last_uses, release, retain

_RETAINS = (counting.RetainValueOp, counting.StrongRetainOp)
_RELEASES = (counting.ReleaseValueOp, counting.StrongReleaseOp)


def _passes_to_block(op: Operation) -> bool:
    return bool(op.successors) and not isinstance(op, CallInstruction)


def _gives_function(op: Operation) -> bool:
    return any(isinstance(type, FunctionType) for type in op.result_types)


def _dependents(closure: SSAValue) -> list[Operation]:
    """The ops that need it to be alive. What a call returns holds references of its own."""

    def users_of_results(op: Operation) -> list[Operation]:
        results = () if isinstance(op, ApplyOp) else op.results
        return [use.operation for result in results for use in result.uses]

    return breadth_first([use.operation for use in closure.uses], users_of_results)


def release_after_last_uses(
    closure: OpResult, held: SSAValue, function: FuncOp, types: TypeContext
) -> None:
    """Releases `held`, on which a closure that counts no references depends."""
    users = _dependents(closure)
    if not any(isinstance(user, Storing) or _passes_to_block(user) for user in users):
        for place in after_last_uses(closure.op, users):
            release(place, held, function, types)


def _references_taken(bundle: OpResult, part: str) -> Counter[Operation]:
    """How many references to one part of a bundle each op uses up. A retain counts as -1."""
    taken, aliases = Counter[Operation](), [bundle]
    for alias in aliases:
        for use in alias.uses:
            user, kind = use.operation, operand_use(use.operation, use.index)
            if isinstance(user, Extraction):
                aliases += [user.result] if user.part.data == part else []
            elif kind is Use.FORWARD and _gives_function(user):
                aliases += user.results
            elif isinstance(user, _RETAINS):
                taken[user] -= 1
            elif kind in (Use.CONSUME, Use.FORWARD):
                taken[user] += 1
            elif isinstance(user, _RELEASES) or _passes_to_block(user):
                taken[user] += 1
    return taken


def _most_taken(
    bundle: OpResult, taken: Counter[Operation], users: Collection[Operation]
) -> tuple[int, int]:
    """The most references that a path has used up before one of the users, and at its end."""
    needing, home = set(users), bundle.op.parent
    assert home is not None
    at_end, at_use = 0, 0
    pending, seen = [(bundle.op.next_op, 0)], set[Block]([home])
    for op, count in pending:
        targets: list[Block] = []
        while op is not None:
            if op in needing:
                at_use = max(at_use, count)
            count += taken[op]
            targets, op = list(op.successors), op.next_op
        if not targets or home in targets:
            at_end = max(at_end, count)
        pending += [(target.first_op, count) for target in targets if target not in seen]
        seen.update(targets)
    return at_use, at_end


def count_new_part(
    bundle: OpResult, part: str, value: SSAValue, function: FuncOp, types: TypeContext
) -> None:
    """
    `value`, with one reference, has become a part of a bundle. It gets as many as the bundle's
    users release, which is none if they only borrow the bundle.
    """
    users = _dependents(bundle)
    at_use, at_end = _most_taken(bundle, _references_taken(bundle, part), users)
    outlives_its_references = at_use >= at_end
    for _ in range(at_end if outlives_its_references else at_end - 1):
        retain(InsertionCursor(bundle.op), value, types)
    if outlives_its_references:
        for place in after_last_uses(bundle.op, users):
            release(place, value, function, types)
