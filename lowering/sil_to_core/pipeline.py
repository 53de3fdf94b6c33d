"""The `sil-to-core` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ad_dialect.diagnostics import compile_error
from sil_dialect.declarations.entity import Entity
from sil_dialect.ops.symbols import FuncOp
from silad.lowering.sil_to_core.entry import add_entry, add_main, lower
from silad.lowering.swift_base.building.program import CoreModule
from silad.lowering.swift_base.source.entities import SILEntities
from silad.lowering.swift_base.source.imports import bind_imports


def _is_exported(function: FuncOp) -> bool:
    type = function.function_type
    is_plain = not (type.signature or type.coroutine or type.is_async)
    return function.linkage.data == "public" and is_plain and not function.is_declaration


@dataclass(frozen=True)
class SILToCorePass(ModulePass):
    """
    Replaces all SIL by core functions: the public ones that are not generic, or those named by
    `functions`, and what they reach. `sil-definite-init` must have run.
    """

    name = "sil-to-core"

    functions: tuple[str, ...] = ()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not self.functions and not any(isinstance(child, Entity) for child in op.ops):
            return
        source = SILEntities(op)
        if missing := [name for name in self.functions if name not in source.functions]:
            raise compile_error(op, f"there is no SIL function '{missing[0]}'")
        chosen = self.functions or [s for s, f in source.functions.items() if _is_exported(f)]
        runs_main = (
            "main" in chosen and source.functions["main"].function_type.representation == "c"
        )

        def add(program: CoreModule) -> None:
            for symbol in dict.fromkeys([*chosen, *source.imported_by_core]):
                # Only top-level code may count on the globals that it initializes.
                program.runs_main = runs_main and symbol == "main"
                if program.runs_main:
                    add_main(program, source.functions[symbol])
                else:
                    add_entry(program, source.functions[symbol])
                program.complete()

        program, _ = lower(source, add)
        for child in list(op.ops):
            is_replaced = isinstance(child, func.FuncOp) and child.sym_name.data in program.exported
            if isinstance(child, Entity) or is_replaced:
                child.detach()
        for child in list(program.module.ops):
            child.detach()
            op.body.block.add_op(child)
        bind_imports(op)
