"""The `ad-lower-structured` pass."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import (
    BFloat16Type,
    ComplexType,
    Float16Type,
    MemRefType,
    ModuleOp,
    TensorType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass
from xdsl.utils.hints import isa

from silad.lowering.structured.retype import defined_values

_STRUCTURED_DIALECTS = ("affine.", "bufferization.", "linalg.")
_SHAPED = (ComplexType, TensorType, UnrankedTensorType, VectorType)
_HALVES = (BFloat16Type, Float16Type)


def _types(function: func.FuncOp) -> list[Attribute]:
    signature = function.function_type
    return [*signature.inputs, *signature.outputs, *(v.type for v in defined_values(function))]


def _is_structured(function: func.FuncOp) -> bool:
    for op in function.walk():
        if op.name.startswith(_STRUCTURED_DIALECTS) or isinstance(op, scf.ParallelOp):
            return True
    return any(
        isinstance(type.element_type if isa(type, MemRefType) else type, _SHAPED + _HALVES)
        for type in _types(function)
    )


@dataclass(frozen=True)
class LowerStructuredPass(ModulePass):
    """
    Lowers `affine`, `scf.parallel`, `tensor`, `linalg`, `complex` and `vector` to `scf` loops over
    memrefs and vectors of one dimension.

    A tensor becomes a contiguous memref. A function never writes such a parameter, and its caller
    owns such a result. A complex number becomes a vector of its two parts. An `f16` or `bf16`
    becomes the `i16` of its bits, and is computed with as an `f32`.

    With `contractions`, a large sum of products becomes an `ad.contract` instead of loops. It keeps
    its order unless its ops or `fastmath` allow another.

    With `kernels`, neighbouring ops on tensors that work row by row share their loop over the rows,
    adjacent axes share a loop, and equal nests of loops become one function.
    """

    name = "ad-lower-structured"

    contractions: bool = False
    kernels: bool = False
    fastmath: bool = False

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = [f for f in op.ops if isinstance(f, func.FuncOp) and _is_structured(f)]
        if functions:
            _lower(op, functions, self)


def _lower(module: ModuleOp, functions: list[func.FuncOp], options: LowerStructuredPass) -> None:
    # Programs of scalars and buffers do not pay for importing these dialects.
    from xdsl.dialects import memref
    from xdsl.dialects.linalg.ops import GenericOp

    from silad.lowering.structured.bufferize import bufferize
    from silad.lowering.structured.constants import ConstantGlobals
    from silad.lowering.structured.expand import find_expansion
    from silad.lowering.structured.flatten import flatten, flatten_global
    from silad.lowering.structured.halves import (
        has_halves,
        lower_half_global,
        lower_halves,
        with_wide_sums,
    )
    from silad.passes.contractions.generics import raise_generics
    from silad.passes.expansions.loops import to_loops
    from silad.passes.expansions.overlapping import order_overlapping_ops
    from silad.passes.expansions.table import expand_all

    order_overlapping_ops(module)
    constants = ConstantGlobals(module)
    from_tensors: set[Operation] = set()
    with_halves: set[func.FuncOp] = set()
    for function in functions:
        expand_all(function, find_expansion)
        types = {id(type): type for type in _types(function)}.values()
        if any(map(has_halves, types)):
            with_halves.add(function)
            expand_all(function, lambda op: with_wide_sums if isinstance(op, GenericOp) else None)
        if any(isinstance(type, TensorType | UnrankedTensorType) for type in types):
            from_tensors |= bufferize(function, constants)
        if options.contractions:
            raise_generics(function, options.fastmath)
    if options.kernels and from_tensors:
        from silad.passes.tensors.kernels import emit_kernels

        added = emit_kernels(module, functions, from_tensors, options.fastmath)
        with_halves.update(added if with_halves else ())
        functions += added
    for function in functions:
        expand_all(function, lambda op: to_loops if isinstance(op, GenericOp) else None)
        flatten(function)
        if function in with_halves:
            lower_halves(function)
    for op in module.ops:
        if isinstance(op, memref.GlobalOp):
            flatten_global(op)
            lower_half_global(op)
