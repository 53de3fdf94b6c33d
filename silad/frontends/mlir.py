"""The front end for MLIR: its text, or a module that xDSL holds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from silad.frontends.front_end import FrontEnd
from silad.frontends.sources import Source

if TYPE_CHECKING:
    from xdsl.context import Context
    from xdsl.dialects.builtin import ModuleOp

    from silad.entries.core import Core
    from silad.plans.settings import Settings
    from silad.plans.steps import Target


class MLIR(FrontEnd):
    language = "mlir"
    suffixes = (".mlir",)

    def read(self, context: Context, source: Source) -> ModuleOp:
        from silad.mlir_dialects.text.reader import parse_mlir

        module = parse_mlir(context, source.text, source.name)
        self.check(module)
        return module

    def check(self, module: ModuleOp) -> None:
        """Leaves only ops that the passes know."""
        from silad.mlir_dialects.facts.understood import refuse_what_is_not_understood
        from silad.mlir_dialects.verification import verify_input
        from silad.passes.expansions.preparation import prepare

        verify_input(module)
        refuse_what_is_not_understood(module)
        if prepare(module):
            verify_input(module)

    def to_core(
        self, context: Context, module: ModuleOp, target: Target, settings: Settings
    ) -> Core:
        from silad.frontends.mlir_entry import mlir_entry

        return mlir_entry(context, module, target, settings)
