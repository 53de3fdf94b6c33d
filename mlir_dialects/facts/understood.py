"""Refuses what an upstream operation says, if we do not interpret it and it could matter."""

from collections.abc import Collection, Iterator

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseResourceAttr,
    DictionaryAttr,
    FunctionType,
    ModuleOp,
    NoneAttr,
    StringAttr,
    TensorType,
    i1,
)
from xdsl.ir import Attribute, Operation
from xdsl.irdl import IRDLOperation
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import compile_error
from ad_dialect.requests import CHECKPOINT
from silad.mlir_dialects.facts.shaped import element_of

IN_XDSL = frozenset(
    (
        *("affine", "arith", "bufferization", "builtin", "cf", "complex", "func", "linalg"),
        *("math", "memref", "scf", "tensor", "ub", "vector"),
    )
)

UPSTREAM = IN_XDSL | {"index", "iree_linalg_ext", "ml_program", "tm_tensor"}
"""The dialects whose meaning we vouch for. What another dialect's ops carry is up to its rules."""

IGNORED = "ad.ignored_attributes"
"""On a module: the names of attributes that its author knows not to change a result."""

_OWN = ("ad.", "adllvm.", "sil.")

_CANNOT_CHANGE_A_RESULT = frozenset(
    (
        # Promises and permissions, which a compiler is free to leave unused.
        *("alignment", "fastmath", "invariant", "isExact", "nonNeg", "overflowFlags"),
        *("bufferization.access", "bufferization.writable", "llvm.align", "llvm.dereferenceable"),
        *("llvm.noalias", "llvm.nocapture", "llvm.nonnull", "llvm.noundef", "llvm.readonly"),
        # Hints on how to compile.
        *("branch_weights", "no_inline", "nontemporal", "loop_annotation", "llvm.loop_annotation"),
        *("llvm.emit_c_interface", "llvm.ident", "llvm.linkage", "llvm.target_triple"),
        # Notes that MLIR's passes leave for each other.
        *("linalg.memoized_indexing_maps", "__internal_linalg_transform__"),
        *("__inplace_operands_attr__", "transform.with_named_sequence"),
    )
)

_EXPORTERS = ("iree.", "jax.", "mhlo.", "onnx.", "sdy.", "tf.", "tf_saved_model.", "torch.")
"""They note names, devices and the like, for their own runtimes."""

_CONVENTIONS = ("llvm.signext", "llvm.zeroext")
"""They matter only in a call of code that is compiled elsewhere."""

_WITH_CHECKPOINTS = ("affine.for", "func.func", "scf.for", "scf.while")

_FOR_EACH_VALUE = ("arg_attrs", "res_attrs")


def is_understood(name: str) -> bool:
    """Whether an op, argument or result may have this attribute, besides what xDSL defines."""
    return name in _CANNOT_CHANGE_A_RESULT or name.startswith((*_OWN, *_EXPORTERS))


def not_understood(name: str, owner: str) -> str:
    return (
        f"attribute '{name}' of {owner} is not understood, and may change a result; "
        f"if it does not, remove it or list it in the module's {IGNORED}"
    )


def _further_names(op: IRDLOperation) -> Iterator[str]:
    definition = op.get_irdl_definition()
    for given, defined in (
        (op.properties, definition.properties),
        (op.attributes, definition.attributes),
    ):
        for name, value in given.items():
            if name in _FOR_EACH_VALUE and isa(value, ArrayAttr[DictionaryAttr]):
                yield from (name for each in value for name in each.data)
            elif name not in defined:
                yield name


def unknown_attributes(op: Operation) -> Iterator[str]:
    if isinstance(op, IRDLOperation) and op.dialect_name() in UPSTREAM:
        for name in _further_names(op):
            if not is_understood(name) and not (name in _CONVENTIONS and _has_body(op)):
                yield name


def ignored_attributes(module: ModuleOp) -> set[str]:
    names = module.attributes.get(IGNORED, ArrayAttr[StringAttr](()))
    if not isa(names, ArrayAttr[StringAttr]):
        raise compile_error(module, f"{IGNORED} must be a list of strings")
    return {name.data for name in names}


def _types(op: Operation) -> Iterator[Attribute]:
    yield from (*op.operand_types, *op.result_types)
    if isinstance(type := op.properties.get("function_type"), FunctionType):
        yield from (*type.inputs, *type.outputs)


def _has_wrong_body(op: Operation) -> bool:
    """Of a named `linalg` op that xDSL's own parser or constructor made."""
    if op.name in ("linalg.generic", "linalg.reduce") or not op.regions:
        return False
    if op.name == "linalg.pooling_nchw_max":
        source, _, target = map(element_of, op.operand_types)
        return source != target
    return any(inner.name == "arith.addi" and i1 in inner.result_types for inner in op.walk())


def _has_body(op: Operation) -> bool:
    return any(region.first_block for region in op.regions)


def _objection(op: IRDLOperation, ignored: Collection[str]) -> str | None:
    for name in unknown_attributes(op):
        if name not in ignored:
            return not_understood(name, op.name)
    if CHECKPOINT in op.attributes and op.name not in _WITH_CHECKPOINTS:
        return f"{op.name} cannot have checkpoints; put {CHECKPOINT} on a `for` or `while` loop"
    for type in _types(op):
        if isa(type, TensorType) and not isinstance(type.encoding, NoneAttr):
            return f"the encoding of {type} is not understood"
    if any(isinstance(value, DenseResourceAttr) for value in op.properties.values()):
        return "the data of a dense_resource are not in a module; load its text instead"
    if op.name in ("memref.alloc", "memref.alloca") and getattr(op, "symbol_operands", ()):
        return f"the symbols of a layout in {op.name} are not understood"
    if op.dialect_name() == "linalg" and _has_wrong_body(op):
        return f"xDSL builds a wrong body for {op.name} on these types; load its text instead"
    return None


def refuse_what_is_not_understood(module: ModuleOp) -> None:
    ignored = ignored_attributes(module)
    for op in module.walk():
        if isinstance(op, IRDLOperation) and op.dialect_name() in UPSTREAM:
            if objection := _objection(op, ignored):
                raise compile_error(op, objection)
