"""Where the lowering of an op, or of a custom call, is registered."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Emitter
from silad.mlir_dialects.stablehlo.library import CustomCallOp
from silad.passes.stablehlo.arrays import Array
from silad.passes.stablehlo.storage import exported, imported

if TYPE_CHECKING:
    from silad.passes.stablehlo.walk import Walk

Lowering = Callable[[Any, "Walk"], Sequence[Array]]
"""Gives what stands for each result of an op. It may raise `CompileError`."""

_LoweringT = TypeVar("_LoweringT", bound=Lowering)

LOWERINGS: dict[type[Operation], Lowering] = {}
CUSTOM_CALLS: dict[str, Lowering] = {}


def lowers(*keys: type[Operation] | str) -> Callable[[_LoweringT], _LoweringT]:
    """A string is the name of a custom call."""

    def register(lowering: _LoweringT) -> _LoweringT:
        for key in keys:
            if isinstance(key, str):
                CUSTOM_CALLS[key] = lowering
            else:
                LOWERINGS[key] = lowering
        return lowering

    return register


def lowering_of(op: Operation) -> Lowering | None:
    return CUSTOM_CALLS.get(op.target) if isinstance(op, CustomCallOp) else LOWERINGS.get(type(op))


def on_tensors(
    expand: Callable[[Any, Emitter, Sequence[SSAValue]], Sequence[SSAValue]],
) -> Lowering:
    """For a lowering that takes and gives whole tensors, in the shapes that the op has."""

    def lowering(op: Operation, walk: Walk) -> list[Array]:
        arrays = map(walk.array, op.operands)
        operands = [exported(walk.emit, a, TensorType(a.element, a.shape)) for a in arrays]
        return [imported(walk.emit, result) for result in expand(op, walk.emit, operands)]

    return lowering


def module_of(op: Operation) -> ModuleOp:
    """Where a lowering puts the functions that it calls."""
    while not isinstance(op, ModuleOp):
        parent = op.parent_op()
        assert parent is not None
        op = parent
    return op
