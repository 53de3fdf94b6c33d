"""Quick looks at a module, which tell whether a pass has any work in it."""

from xdsl.dialects import scf
from xdsl.dialects.builtin import (
    BFloat16Type,
    ComplexType,
    Float16Type,
    MemRefType,
    ModuleOp,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ad_dialect.requests import MAY_SPECULATE, ConfiguredOp
from silad.passes.analysis.nesting import nested_ops

_LARGE = 1200
"""In ops."""
_WITH_ACCESSES = frozenset(("affine", "bufferization", "linalg", "memref", "tensor", "vector"))
_UNSTRUCTURED = frozenset(("ad", "arith", "builtin", "cf", "func", "math", "memref", "rt", "ub"))
_PLAIN_SCF = frozenset(("scf.condition", "scf.for", "scf.if", "scf.while", "scf.yield"))


def always(module: ModuleOp) -> bool:
    return True


def is_large(module: ModuleOp) -> bool:
    return len(nested_ops(module.regions)) > _LARGE


def has_accesses(module: ModuleOp) -> bool:
    return any(op.dialect_name() in _WITH_ACCESSES for op in nested_ops(module.regions))


def has_batches(module: ModuleOp) -> bool:
    return any(op.name in ("ad.batch", "ad.matrix") for op in nested_ops(module.regions))


def has_copies(module: ModuleOp) -> bool:
    return any(op.name == "memref.copy" for op in nested_ops(module.regions))


def has_contractions(module: ModuleOp) -> bool:
    return any(op.name == "ad.contract" for op in nested_ops(module.regions))


def makes_arrays(module: ModuleOp) -> bool:
    """In a function with loops or copies, which an entry point is not."""
    kinds = ({op.name for op in nested_ops(function.regions)} for function in module.ops)
    return any("rt.alloc" in names and names & {"scf.for", "rt.copy"} for names in kinds)


def may_search_arrays(module: ModuleOp) -> bool:
    loops = (op for op in nested_ops(module.regions) if isinstance(op, scf.ForOp) and op.results)
    wanted = {"rt.load", "arith.cmpf", "arith.select"}
    return any(wanted <= {op.name for op in loop.body.ops} for loop in loops)


def loads_rows_in_branches(module: ModuleOp) -> bool:
    loads = (op for op in nested_ops(module.regions) if op.name == "rt.load")
    rows = (op for op in loads if op.results[0].type.name == "rt.ref")
    return any(isinstance(op.parent_op(), scf.IfOp) for op in rows)


def has_counted_loops(module: ModuleOp) -> bool:
    return any(isinstance(op, scf.ForOp) for op in nested_ops(module.regions))


def has_loops(module: ModuleOp) -> bool:
    return any(isinstance(op, (scf.ForOp, scf.WhileOp)) for op in nested_ops(module.regions))


def allocates_in_loops(module: ModuleOp) -> bool:
    allocations = (op for op in nested_ops(module.regions) if op.name == "rt.alloc")
    return any(isinstance(op.parent_op(), scf.ForOp | scf.WhileOp | scf.IfOp) for op in allocations)


def has_tensors(module: ModuleOp) -> bool:
    results = (result for op in nested_ops(module.regions) for result in op.results)
    return any(isinstance(result.type, TensorType) for result in results)


def differentiates_tensors(module: ModuleOp) -> bool:
    return has_tensors(module) and has_derivatives(module)


def chooses_adjoints_in_loops(module: ModuleOp) -> bool:
    names = {op.name for op in nested_ops(module.regions)}
    return {"ad.scale", "scf.for"} <= names and not names.isdisjoint(("arith.select", "scf.if"))


def has_derivatives(module: ModuleOp) -> bool:
    """Requested or registered ones."""
    return any(isinstance(op, ConfiguredOp) for op in nested_ops(module.regions))


def has_extensions(module: ModuleOp) -> bool:
    from silad.passes.extensions.lower import is_extension

    return any(map(is_extension, nested_ops(module.regions)))


def differentiates_extensions(module: ModuleOp) -> bool:
    return has_derivatives(module) and has_extensions(module)


def only_runs_extensions(module: ModuleOp) -> bool:
    return not has_derivatives(module) and has_extensions(module)


def may_speculate(module: ModuleOp) -> bool:
    return MAY_SPECULATE in module.attributes


def may_speculate_on_loops(module: ModuleOp) -> bool:
    return may_speculate(module) and has_counted_loops(module)


def _is_structured_type(type: Attribute) -> bool:
    if isa(type, MemRefType):
        type = type.element_type
    return isinstance(type, TensorType | VectorType | ComplexType | Float16Type | BFloat16Type)


def is_structured(module: ModuleOp) -> bool:
    """Whether it has ops or types that the back end does not take as they are."""
    names: set[str] = set()
    types: dict[int, Attribute] = {}
    for op in nested_ops(module.regions):
        names.add(op.name)
        arguments = (a for region in op.regions for block in region.blocks for a in block.args)
        types.update((id(value.type), value.type) for value in (*op.results, *arguments))
    dialects = {name.partition(".")[0] for name in names - _PLAIN_SCF}
    return not dialects <= _UNSTRUCTURED or any(map(_is_structured_type, types.values()))
