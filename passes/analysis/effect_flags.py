"""The kinds of thing that an op may do besides giving its results, read from its traits."""

from functools import cache

from xdsl.dialects import arith, cf, func, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr
from xdsl.ir import Operation
from xdsl.traits import (
    AlwaysSpeculatable,
    MemoryAllocEffect,
    MemoryReadEffect,
    NoMemoryEffect,
    RecursiveMemoryEffect,
)
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect import tape
from ad_dialect.traits import Frees, IsView, Writes, memory_effects
from silad.passes.analysis.constants import integer

# Plain integers: these are tested for every op, and `enum.Flag` is twenty times slower.
READS = 1
WRITES = 2
ALLOCATES = 4
RELEASES = 8
"""May lower a count, and so free objects."""
TRAPS = 16
"""May not return."""
UNSAFE = 32
"""May only run where the program runs it: a load, a division."""
CAPTURES = 64
"""May put a reference or buffer where it can be read back."""
OPAQUE = 128
"""May print, and read or write any memory."""
ANYTHING = 255

_DIVISIONS = frozenset[type[Operation]](
    {
        arith.CeilDivSIOp,
        arith.CeilDivUIOp,
        arith.DivSIOp,
        arith.DivUIOp,
        arith.FloorDivSIOp,
        arith.RemSIOp,
        arith.RemUIOp,
    }
)

_PRESUMING = frozenset[type[Operation]](
    {memref.CastOp, memref.CollapseShapeOp, memref.DimOp, memref.ExpandShapeOp}
)
"""These are safe to run anywhere only if their operands fit."""

HOLDING = (rt.DropShadowOp, rt.HoldOp, rt.HoldLivingOp, rt.PinOp, rt.UnpinOp)
"""These only decide how long the memory of dead objects and of their shadows stays."""

_FLAGS: dict[type[Operation], int] = {
    **dict.fromkeys(_DIVISIONS, UNSAFE),
    **dict.fromkeys((cf.BranchOp, cf.ConditionalBranchOp, func.ReturnOp), 0),
    **dict.fromkeys((scf.ForOp, scf.IfOp, scf.IndexSwitchOp), 0),
    **dict.fromkeys((arith.ExtSIOp, memref.DimOp, memref.GetGlobalOp, rt.ShadowOp, rt.SizeOp), 0),
    **dict.fromkeys((cf.AssertOp, rt.CheckOp, rt.CheckedOp, rt.UnreachableOp, scf.WhileOp), TRAPS),
    **dict.fromkeys((rt.RetainOp, tape.ReserveOp, *HOLDING), WRITES),
    **dict.fromkeys((rt.KeepOp, tape.OwnOp), WRITES | CAPTURES),
    **dict.fromkeys((rt.ReleaseOp, tape.FreeTapeOp), READS | WRITES | RELEASES),
    rt.LengthOp: READS,
}
"""What no trait can say: which ops trap, which are safe anywhere, and the runtime's bookkeeping."""


@cache
def class_flags(kind: type[Operation]) -> int:
    """What ops of a class may do, apart from what their regions do."""
    if kind in _FLAGS:
        return _FLAGS[kind]
    if kind.dialect_name() == "memref" and kind.get_trait(IsView):
        return 0
    effects = memory_effects(kind)
    if not effects:
        return ANYTHING
    flags = 0 if _is_safe_anywhere(kind) else UNSAFE
    for effect in effects:
        if isinstance(effect, MemoryReadEffect):
            flags |= READS
        elif isinstance(effect, Writes | Frees):
            flags |= WRITES
        elif isinstance(effect, MemoryAllocEffect):
            flags |= ALLOCATES
        elif not isinstance(effect, NoMemoryEffect | RecursiveMemoryEffect):
            return ANYTHING
    return flags


def _is_safe_anywhere(kind: type[Operation]) -> bool:
    # xDSL calls some ops pure that index out of bounds when given the wrong operands.
    if kind.dialect_name() in ("tensor", "vector"):
        return False
    return kind.has_trait(AlwaysSpeculatable, value_if_unregistered=False)


def own_flags(op: Operation) -> int:
    """Those of its class, refined by its operands."""
    kind = type(op)
    if kind in _DIVISIONS and integer(op.operands[1]) not in (None, 0, -1):
        return 0
    if kind in _PRESUMING and _may_not_fit(op):
        return UNSAFE
    return class_flags(kind)


def _may_not_fit(op: Operation) -> bool:
    """Whether a view or a `dim` takes something for granted, which a branch may have tested."""
    source, result = op.operands[0].type, op.results[0].type
    if not isa(source, MemRefType):
        return True
    if type(op) is memref.DimOp:
        return integer(op.index) not in range(source.get_num_dims())
    if type(op) is memref.ExpandShapeOp:
        return DYNAMIC_INDEX in source.get_shape()
    if type(op) is memref.CollapseShapeOp:
        return not isinstance(source.layout, NoneAttr)
    if not isa(result, MemRefType):
        return False
    known = (*source.get_shape(), *(source.get_strides() or ()))
    claimed = (*result.get_shape(), *(result.get_strides() or ()))
    # A cast may forget a size or a stride, but to claim one is to presume.
    return any(new not in (old, None, DYNAMIC_INDEX) for old, new in zip(known, claimed))
