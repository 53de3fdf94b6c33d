"""The `ad-check-bounds` pass."""

from collections.abc import Container
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import (
    IntegerType,
    ModuleOp,
    i64,
)
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect import runtime as rt
from ad_dialect.emit import INDEX, Emitter
from silad.passes.expansions.table import Expansion, expand_all
from silad.passes.expansions.vector import VECTOR
from silad.passes.memory.bounds import buffers
from silad.passes.memory.bounds.checker import Check

IN_BOUNDS = "ad.in_bounds"
"""Marks an access that needs no check."""

_WRAPS = arith.IntegerOverflowAttr([])
_SIGNED = {
    arith.AddiOp: rt.Checked.SADD,
    arith.SubiOp: rt.Checked.SSUB,
    arith.MuliOp: rt.Checked.SMUL,
}


def _distrust_flags(access: Operation, plain: set[Operation]) -> None:
    """
    An overflow that was promised not to happen would void the check of an index. So 64 bits wrap,
    which costs nothing, and a narrower signed overflow traps. `plain` collects the ops that rest
    on no such promise.
    """
    promises: list[tuple[rt.Checked, SSAValue, SSAValue]] = []
    pending = [operand for operand in access.operands if operand.type == INDEX]
    seen: set[Operation] = set()
    while pending:
        op = pending.pop().owner
        if not isinstance(op, Operation) or op in seen or op in plain:
            continue
        # The side that a `select` does not choose may overflow.
        if op.dialect_name() != "arith" or isinstance(op, arith.SelectOp):
            continue
        seen.add(op)
        pending += op.operands
        if isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp) and op.overflow_flags.data:
            is_narrow = isinstance(op.result.type, IntegerType) and op.result.type != i64
            if is_narrow and arith.IntegerOverflowFlag.NSW in op.overflow_flags.data:
                promises.append((_SIGNED[type(op)], op.lhs, op.rhs))
            else:
                op.overflow_flags = _WRAPS
    for promise in reversed(promises):
        Emitter.before(access).insert(rt.CheckedOp(*promise))
    if not promises:
        plain |= seen


def _check_of(op: Operation) -> Check | None:
    if op.dialect_name() in ("bufferization", "tensor"):
        from silad.passes.memory.bounds import tensors

        return tensors.CHECKS.get(type(op))
    return buffers.CHECKS.get(type(op))


def _is_masked(op: Operation) -> bool:
    if isinstance(op, vector.TransferReadOp | vector.TransferWriteOp):
        return op.mask is not None
    return isinstance(op, vector.MaskedLoadOp | vector.MaskedStoreOp)


def check_bounds(module: ModuleOp, trusted: Container[Operation] = ()) -> None:
    def find_unmasking(op: Operation) -> Expansion | None:
        return VECTOR[type(op)] if _is_masked(op) and op not in trusted else None

    expand_all(module, find_unmasking)
    plain: set[Operation] = set()
    for access in list(module.walk()):
        check = _check_of(access)
        if check and IN_BOUNDS not in access.attributes and access not in trusted:
            _distrust_flags(access, plain)
            check(access)


@dataclass(frozen=True)
class CheckBoundsPass(ModulePass):
    """
    Puts an `rt.check` before each access to a memref or tensor and each view of one, which traps if
    it would leave its buffer. A masked access becomes one access for each lane that takes part.
    `ad-hoist` moves such checks out of counted loops.
    """

    name = "ad-check-bounds"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check_bounds(op)
