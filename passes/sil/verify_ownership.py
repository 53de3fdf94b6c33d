"""The ownership verifier as a pass, which may stand anywhere in a pipeline."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ad_dialect.diagnostics import check_each
from sil_dialect.ops.symbols import functions_of
from sil_dialect.ownership.verifier import verify_ownership


@dataclass(frozen=True)
class VerifyOwnershipPass(ModulePass):
    """Checks that every owned value and borrow of each `[ossa]` function ends exactly once."""

    name = "sil-verify-ownership"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        check_each(functions_of(op).values(), verify_ownership)
