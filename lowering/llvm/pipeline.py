"""The `ad-lower-to-llvm` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ad_dialect.diagnostics import compile_error
from silad.lowering.llvm.conversion.functions import Functions
from silad.lowering.llvm.definitions import define_functions
from silad.lowering.llvm.emit.builder import LLVMModule
from silad.lowering.llvm.emit.options import Options
from silad.passes.contractions import block_any_left
from silad.passes.expansions.overlapping import order_overlapping_copies


@dataclass(frozen=True)
class LowerToLLVMPass(ModulePass):
    """
    Lowers core IR to the `llvm` and `adllvm` dialects, and adds the parts of the runtime it uses.

    Each function gains a context as its first parameter, a memref becomes two pointers and what its
    type leaves open, and several results become a struct.
    """

    name = "ad-lower-to-llvm"

    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for child in op.ops:
            # Witnesses of the `ad` dialect have done their job by now.
            if not isinstance(child, func.FuncOp | memref.GlobalOp) and child.name != "ad.witness":
                raise compile_error(child, f"cannot compile '{child.name}' outside a function")
        block_any_left(ctx, op)
        order_overlapping_copies(op)
        unit = LLVMModule(Options(fastmath=self.fastmath))
        roots = [child for child in op.ops if isinstance(child, func.FuncOp)]
        define_functions(Functions(op, unit), roots, exported=True)
        for child in list(op.ops):
            op.body.block.erase_op(child)
        op.body.block.add_ops(unit.ops())
