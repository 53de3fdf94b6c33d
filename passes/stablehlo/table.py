"""Where the lowering of an op, or of a custom call, is registered."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from silad.mlir_dialects.stablehlo.library import CustomCallOp
from silad.passes.stablehlo.arrays import Array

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


def module_of(op: Operation) -> ModuleOp:
    """Where a lowering puts the functions that it calls."""
    while not isinstance(op, ModuleOp):
        parent = op.parent_op()
        assert parent is not None
        op = parent
    return op
