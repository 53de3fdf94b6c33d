"""The `ad-decompose` pass."""

from dataclasses import dataclass
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter, ssa
from silad.mlir_dialects.ops.composite import CompositeOp
from silad.passes.expansions.composite.table import COMPOSITE
from silad.passes.expansions.table import Expansion, Replacement, expand_all, replace


def _expand(op: Operation, emit: Emitter) -> Replacement:
    import_module(f"{__package__}.composite.{type(op).__module__.rpartition('.')[2]}")
    if type(op) not in COMPOSITE:
        raise compile_error(op, f"invalid {op.name}: it ends the body of another op than this")
    try:
        values = COMPOSITE[type(op)](op, emit)
    except ValueError as error:
        raise compile_error(op, f"invalid {op.name}: {error}") from None
    if (types := tuple(ssa(value).type for value in values or ())) != op.result_types:
        raise compile_error(op, f"invalid {op.name}: it gives {', '.join(map(str, types))}")
    return values


def _find(op: Operation) -> Expansion | None:
    return _expand if isinstance(op, CompositeOp) else None


def decompose(module: ModuleOp) -> bool:
    """Gives whether the module had any composite op."""
    found = [op for op in module.walk() if isinstance(op, CompositeOp)]
    if not found:
        return False
    for op in found:
        if op.name == "vector.type_cast":
            # It replaces other ops too, which the walk below does not allow.
            replace(op, _expand(op, Emitter.before(op)) or ())
    if any(op.dialect_name() == "vector" for op in found):
        from silad.passes.expansions.composite import large_vectors

        expand_all(module, lambda op: large_vectors.on_tensors(op) or _find(op))
        large_vectors.erase_unused_conversions(module)
    else:
        expand_all(module, _find)
    return True


@dataclass(frozen=True)
class DecomposePass(ModulePass):
    """
    Restates the ops of upstream MLIR, torch-mlir and IREE that xDSL lacks in ops that it has.
    Products and reductions become `linalg.generic`, and beside them large vectors become tensors.
    `xdsl-opt` runs it before any other of these passes, and so does loading a file.
    """

    name = "ad-decompose"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        decompose(op)
