"""A lower bound on what inlining adds, so that far too much is refused before any is done."""

from collections.abc import Mapping
from typing import NamedTuple

from xdsl.ir import Operation

from ad_dialect.diagnostics import compile_error
from sil_dialect.ops import aggregates, calls, control, memory
from sil_dialect.ops.literals import FunctionRefOp
from sil_dialect.ops.symbols import FuncOp

MAX_INLINED_OPS = 200_000
"""Per function. Nested transparent calls can double its size at each level."""

_NEVER_DELETED = (
    aggregates.StructOp,
    aggregates.TupleOp,
    calls.ApplyOp,
    calls.BuiltinOp,
    calls.TryApplyOp,
    control.CondBrOp,
    memory.CopyAddrOp,
    memory.LoadOp,
    memory.StoreOp,
)


def check_added(count: int, call: Operation) -> None:
    if count > MAX_INLINED_OPS:
        raise compile_error(call, f"inlining adds more than {MAX_INLINED_OPS} instructions")


class _Bound(NamedTuple):
    size: int
    returns: bool
    """If it may not, what follows a call may be deleted."""


class InlinedSizes:
    def __init__(self, transparent: Mapping[str, FuncOp]):
        self._transparent = transparent
        self._bounds: dict[FuncOp, _Bound] = {}

    def _inlined_at(self, op: Operation, caller: FuncOp) -> _Bound | None:
        if not isinstance(op, calls.ApplyOp | calls.TryApplyOp | calls.BeginApplyOp):
            return None
        if not isinstance(reference := op.callee.owner, FunctionRefOp):
            return _Bound(0, False)  # It may turn out to be any transparent function.
        callee = self._transparent.get(reference.callee.string_value())
        if callee is None or callee.has_ownership != caller.has_ownership:
            return None
        return _Bound(0, False) if isinstance(op, calls.BeginApplyOp) else self._bounds[callee]

    def check(self, function: FuncOp) -> None:
        """Its transparent callees have been checked."""
        own, added, returns = 0, 0, False
        blocks = list(function.body.blocks)[:1]
        seen = set(blocks)
        for block in blocks:
            for op in block.ops:
                following = op.successors
                if (bound := self._inlined_at(op, function)) is None:
                    if isinstance(op, _NEVER_DELETED):
                        own += 1
                    returns |= isinstance(op, control.ReturnOp)
                else:
                    added += bound.size
                    check_added(added, op)
                    if not bound.returns:
                        break
                    following = [op.normal] if isinstance(op, calls.TryApplyOp) else []
                fresh = [b for b in dict.fromkeys(following) if b not in seen]
                blocks += fresh
                seen.update(fresh)
        self._bounds[function] = _Bound(own + added, returns)
