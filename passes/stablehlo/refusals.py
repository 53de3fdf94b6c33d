"""What cannot be lowered, all found before anything changes."""

from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, TensorType, UnrankedTensorType
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import describe
from ad_dialect.errors import CompileError
from silad.mlir_dialects.facts.understood import ignored_attributes, is_understood, not_understood
from silad.mlir_dialects.stablehlo.base import HloOp
from silad.mlir_dialects.stablehlo.control import CompositeOp, ReturnOp
from silad.mlir_dialects.stablehlo.library import CustomCallOp
from silad.mlir_dialects.stablehlo.registration import (
    SYMBOLIC_SHAPES,
    is_stablehlo,
    unsupported_call,
)
from silad.mlir_dialects.stablehlo.sdy import MeshOp
from silad.mlir_dialects.stablehlo.specification import SPECIFIED_OPS
from silad.mlir_dialects.stablehlo.types import is_static
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.stablehlo.table import LOWERINGS, lowering_of


def refused_ops() -> list[str]:
    """Those of the specification, once the lowerings are registered."""
    lowered = {kind.name for kind in (*LOWERINGS, CompositeOp, CustomCallOp)}
    return [name for name in SPECIFIED_OPS if name not in lowered]


def _objections(op: Operation, graph: CallGraph, ignored: set[str]) -> Iterator[str]:
    if not isinstance(op, HloOp):
        yield f"{op.name} is not supported, or was built with another package's dialect"
        return
    if isinstance(op, CustomCallOp) and lowering_of(op) is None:
        yield unsupported_call(op.target)
        return
    if isinstance(op, CompositeOp):
        callee = graph.functions.get(op.decomposition.string_value())
        type = callee and callee.function_type
        if not type or (type.inputs.data, type.outputs.data) != (op.operand_types, op.result_types):
            yield f"{op.decomposition} is no function of the type of this {op.name}"
    elif isinstance(op, ReturnOp):
        if not isinstance(op.parent_op(), HloOp | func.FuncOp):
            yield f"{op.name} cannot end this region"
    elif lowering_of(op) is None:
        yield f"{op.name} is not supported"
    for type in (*op.operand_types, *op.result_types):
        if isa(type, UnrankedTensorType) or (
            isa(type, TensorType) and DYNAMIC_INDEX in type.get_shape()
        ):
            yield SYMBOLIC_SHAPES
        elif not is_static(type):
            yield f"{op.name} on {type} is not supported"
    for name in op.attributes:
        if not is_understood(name) and name not in ignored:
            yield not_understood(name, op.name)


def refuse_what_cannot_be_lowered(module: ModuleOp) -> None:
    """Each reason is given once, at the first op that it applies to."""
    graph, ignored = CallGraph(module), ignored_attributes(module)
    first: dict[str, Operation] = {}
    for top in module.ops:
        if not isinstance(top, func.FuncOp | MeshOp) and any(map(is_stablehlo, top.walk())):
            first.setdefault("StableHLO must be in a function of the outermost module", top)
        elif isinstance(top, func.FuncOp):
            for op in filter(is_stablehlo, top.walk()):
                for objection in _objections(op, graph, ignored):
                    first.setdefault(objection, op)
    if first:
        raise CompileError("\n".join(describe(op, "error", why) for why, op in first.items()))
