"""
References in a function without ownership, where only retains and releases tell who holds one.
"""

from collections import Counter

from xdsl.ir import Operation, OpResult, SSAValue

from ad_dialect.diagnostics import not_differentiable
from ad_dialect.functions import Extraction
from sil_dialect.ops import aggregates, counting
from sil_dialect.ops.calls import ApplyOp, CallInstruction
from sil_dialect.ops.control import ReturnOp
from sil_dialect.ops.memory import Storing
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import Use, operand_use
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.analysis.reachability import breadth_first
from silad.passes.sil.editing.cursor import InsertionCursor
from silad.passes.sil.editing.lifetimes import after_last_uses, is_counted, release, retain

_RETAINS = (counting.RetainValueOp, counting.StrongRetainOp)
_RELEASES = (counting.ReleaseValueOp, counting.StrongReleaseOp)
_AGGREGATES = (aggregates.EnumOp, aggregates.StructOp, aggregates.TupleOp)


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
    for user in users:
        if isinstance(user, Storing) or _passes_to_block(user):
            reason = "cannot tell how long the derivatives of a '@noescape' function live past this"
            raise not_differentiable(user, reason)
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


def _hides_references(op: Operation) -> bool:
    """Whether what it is given lives on as a value whose retains and releases are not followed."""
    if isinstance(op, _AGGREGATES):
        return not all(isinstance(use.operation, ReturnOp) for use in op.result.uses)
    return _passes_to_block(op)


def _require_one_reference(bundle: OpResult, taken: Counter[Operation]) -> None:
    """One reference goes along to a block or into an aggregate, if nothing else counts any."""
    original = bundle.op.operands[0]
    is_recounted = any(isinstance(use.operation, _RELEASES + _RETAINS) for use in original.uses)
    hiding = next(filter(_hides_references, taken), None)
    if hiding and (is_recounted or any(count < 0 for count in taken.values())):
        reason = "cannot tell how many references to the bundle's derivatives this passes on"
        raise not_differentiable(hiding, f"{reason}; mark the function '[ossa]'")


def count_new_part(
    bundle: OpResult, part: str, value: SSAValue, function: FuncOp, types: TypeContext
) -> None:
    """
    `value`, with one reference, has become a part of a bundle. It keeps just that one until the
    bundle's last use, on each path, since what a user takes or adds is made up for beside it.
    """
    if not is_counted(type_of(value), types):
        return
    taken = _references_taken(bundle, part)
    _require_one_reference(bundle, taken)
    users = _dependents(bundle)
    # Each last use, with the place where the reference is released unless that use takes it.
    ends = [(place.anchor.prev_op, place) for place in after_last_uses(bundle.op, users)]
    ends += [(op, InsertionCursor(op)) for op in users if op.next_op is None and not op.successors]
    releases: list[InsertionCursor] = []
    for last, place in ends:
        if isinstance(last, (*_RELEASES, ReturnOp)) and taken[last] > 0:
            taken[last] -= 1
        else:
            releases.append(place)
    for user, count in taken.items():
        for _ in range(count):
            retain(InsertionCursor(user), value, types)
        if count < 0 and user.next_op:
            releases.append(InsertionCursor(user.next_op))
    for place in releases:
        release(place, value, function, types)
