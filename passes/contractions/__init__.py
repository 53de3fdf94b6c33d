"""Products of matrices and convolutions: finding them, and running them in blocks."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from ad_dialect.contractions import ContractOp
from silad.passes.analysis.nesting import nested_ops


def block_any_left(ctx: Context, module: ModuleOp) -> None:
    """For a lowering that no `ad-block-contractions` came before."""
    if any(isinstance(op, ContractOp) for op in nested_ops(module.regions)):
        from silad.passes.contractions.block_contractions import BlockContractionsPass

        BlockContractionsPass().apply(ctx, module)
