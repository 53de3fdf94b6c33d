"""Takes a function out of an MLIR module, and gives it a signature by which to call it."""

from dataclasses import replace

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ComplexType,
    IntegerType,
    MemRefType,
    ModuleOp,
    NameLoc,
    NoneAttr,
    Signedness,
    StridedLayoutAttr,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from ad_dialect.emit import Emitter
from silad.entries.core import Core, Wrapper
from silad.entries.reachable import reachable_copy
from silad.entries.writes import written_arguments
from silad.lowering.abi.shapes import LEAF_BYTES, Buffer, Field, Scalar, Signature
from silad.passes.analysis.call_graph import symbol_of
from silad.passes.expansions.halves import is_half
from silad.passes.memory.stale_globals import refuse_stale_globals
from silad.passes.stablehlo.pipeline import lower_stablehlo
from silad.plans.settings import Settings
from silad.plans.steps import Target


def _scalar(type: Attribute) -> Scalar | None:
    if isa(type, IntegerType):
        scalar = Scalar(f"i{type.bitwidth}", type.signedness.data == Signedness.UNSIGNED)
    else:
        scalar = Scalar("f32" if is_half(type) else str(type))
    if isa(type, ComplexType):
        is_supported = scalar.is_float and str(type.element_type) in LEAF_BYTES
    else:
        is_supported = scalar.type in LEAF_BYTES
    return scalar if is_supported else None


def _shape(type: Attribute, function: func.FuncOp) -> Scalar | Buffer:
    if isa(type, MemRefType | TensorType | VectorType):
        extents = tuple(None if n == DYNAMIC_INDEX else n for n in type.get_shape())
        element = _scalar(type.element_type)
        shape = element and Buffer(type.name.removeprefix("builtin."), element, extents)
    else:
        shape = _scalar(type)
    if shape is None:
        name = function.sym_name.data
        raise compile_error(function, f"'{name}' cannot be called from outside with type {type}")
    return shape


def _has_layout(type: Attribute) -> bool:
    return isa(type, MemRefType) and not isinstance(type.layout, NoneAttr)


def _without_layout(type: Attribute) -> Attribute:
    return MemRefType(type.element_type, type.shape) if isa(type, MemRefType) else type


def _fits_row_major(type: MemRefType) -> bool:
    """Whether every row-major buffer of these extents has this layout."""
    layout = type.layout
    if not isinstance(layout, StridedLayoutAttr) or layout.get_offset() not in (0, None):
        return False
    stride: int | None = 1
    for extent, declared in reversed(list(zip(type.get_shape(), layout.get_strides()))):
        if declared not in (None, stride):
            return False
        stride = None if stride is None or extent == DYNAMIC_INDEX else stride * extent
    return True


def _with_layout(emit: Emitter, buffer: SSAValue, type: Attribute, core: Core) -> SSAValue:
    from xdsl.dialects import memref

    if buffer.type == type:
        return buffer
    if not (isa(type, MemRefType) and _fits_row_major(type)):
        raise compile_error(
            core.function, f"'{core.name}' cannot be given a row-major array for type {type}"
        )
    return emit.value(memref.CastOp.get(buffer, type))


def _in_row_major(core: Core) -> Core:
    """A function around one whose memrefs have layouts."""
    from silad.entries import buffers

    wrapper = Wrapper(core, "row_major")
    emit = wrapper.emit
    arguments = [
        _with_layout(emit, wrapper.parameter(field, [_without_layout(type)])[0], type, core)
        for field, type in zip(core.signature.parameters, core.parameter_types)
    ]
    call = emit.insert(func.CallOp(core.symbol, arguments, core.result_types))
    results = [buffers.copy(emit, r) if _has_layout(r.type) else r for r in call.results]
    return replace(wrapper.finish(core.signature.results, results), written=core.written)


def _parameter_name(parameter: BlockArgument) -> str | None:
    """An exporter numbers the parameters, and gives their names in its source as locations."""
    location = parameter.location
    return location.desc.data if isinstance(location, NameLoc) else parameter.name_hint


def _with_signature(module: ModuleOp, function: func.FuncOp) -> Core:
    signature = Signature(
        tuple(Field(_parameter_name(a), _shape(a.type, function)) for a in function.args),
        tuple(_shape(type, function) for type in function.function_type.outputs),
    )
    written = written_arguments(module, function)
    core = Core(module, function, signature, function.sym_name.data, written)
    has_layouts = any(map(_has_layout, (*core.parameter_types, *core.result_types)))
    if has_layouts:
        core = _in_row_major(core)
    if any(map(is_half, (*core.parameter_types, *core.result_types))):
        from silad.entries.halves import with_single_precision

        core = with_single_precision(core)
    return core


def _defining_op(module: ModuleOp, symbol: str) -> Operation:
    return next(op for op in module.ops if symbol_of(op) == symbol)


def mlir_entry(context: Context, module: ModuleOp, target: Target, settings: Settings) -> Core:
    """The module may hold SIL functions too, as `xdsl-opt` prints them."""
    original = _defining_op(module, target.symbol)
    if not isinstance(original, func.FuncOp):
        from silad.frontends.swift_entry import swift_entry

        return swift_entry(module, target, settings)
    refuse_stale_globals(module, original)
    reached = reachable_copy(module, target.symbol)
    if any(op.name == "sil.func" for op in reached.ops):
        from silad.frontends.swift_entry import without_sil

        reached = reachable_copy(without_sil(context, module), target.symbol)
    lower_stablehlo(reached)
    function = _defining_op(reached, target.symbol)
    assert isinstance(function, func.FuncOp)
    return _with_signature(reached, function)
