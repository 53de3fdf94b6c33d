"""The `ad-order-copies` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from silad.passes.expansions.overlapping import order_overlapping_copies


@dataclass(frozen=True)
class OrderCopiesPass(ModulePass):
    """Sends a strided `memref.copy` through a new buffer if its two sides may overlap."""

    name = "ad-order-copies"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        order_overlapping_copies(op)
