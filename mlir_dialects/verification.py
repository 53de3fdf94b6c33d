"""Verifies a user's MLIR, with positions, and with the checks that xDSL leaves out."""

from collections.abc import Hashable, Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    ContainerType,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import ErasedSSAValue, Operation
from xdsl.traits import IsTerminator, NoTerminator
from xdsl.utils.hints import isa

from ad_dialect.diagnostics import check_each, compile_error
from ad_dialect.errors import CompileError
from ad_dialect.traits import is_view
from ad_dialect.uses import verify_uses
from silad.mlir_dialects.facts.handed_values import verify_handed_values
from silad.mlir_dialects.syntax.valid_forms import is_valid_although_xdsl_objects

_SELF_CONTAINED = (
    *("arith.", "math.", "memref.load", "memref.store", "memref.dim", "memref.dealloc"),
    *("ad.add", "ad.scale", "ad.zero", "ad.read", "ad.write", "ad.reserve"),
    *("rt.load", "rt.store", "rt.retain", "rt.release", "rt.length"),
)
_PREDICATES = {"arith.cmpi": 10, "arith.cmpf": 16}


def verify_input(module: ModuleOp, verified: set[Hashable] | None = None) -> None:
    """`verified` keeps the forms of op that were found valid from one call to the next."""
    symbols: dict[str, Operation] = {}
    for op in module.ops:
        name = op.get_attr_or_prop("sym_name")
        if isinstance(name, StringAttr) and (first := symbols.setdefault(name.data, op)) is not op:
            raise compile_error(op, f"'{name.data}' is defined twice", [(first, "first here")])
    forms: set[Hashable] = set() if verified is None else verified
    check_each(module.ops, lambda top: _verify_nested(top, symbols, forms))


def _verify_nested(
    top: Operation, symbols: Mapping[str, Operation], verified: set[Hashable]
) -> None:
    for op in top.walk(region_first=True):
        _verify_blocks(op)
        # The function's own verifier would say of a foreign value only that there is one.
        if op is top and top.name.endswith(".func"):
            for region in top.regions:
                verify_uses(region)
        if (form := _self_contained_form(op)) is None or form not in verified:
            _verify_op(op, symbols)
            verified.add(form)


def _self_contained_form(op: Operation) -> Hashable:
    """All that the verifier of a plain computation reads. Most of a program repeats a few forms."""
    is_plain = op.name.startswith(_SELF_CONTAINED)
    if not is_plain or op.next_op is None or op.regions or op.successors or op.attributes:
        return None
    return type(op), op.operand_types, op.result_types, *op.properties.items()


def _verify_blocks(op: Operation) -> None:
    if op.regions and not op.has_trait(NoTerminator):
        if any(block.is_empty for region in op.regions for block in region.blocks):
            raise compile_error(op, f"a block of {op.name} is empty, and needs a terminator")


def _verify_op(op: Operation, symbols: Mapping[str, Operation]) -> None:
    if reason := _unchecked_by_xdsl(op):
        raise compile_error(op, f"invalid {op.name}: {reason}")
    # xDSL searches the whole module for each callee.
    if isinstance(op, func.CallOp) and op.next_op is not None and _agrees(op, symbols):
        return
    if is_valid_although_xdsl_objects(op):
        return
    try:
        if _is_soundly_placed(op):
            op.verify_()
        else:
            op.verify(verify_nested_ops=False)
        if op.regions or op.successors:
            verify_handed_values(op)
    except CompileError:
        raise
    except Exception as error:
        # Verifiers raise whatever they like on operations that are malformed enough.
        reason = " ".join(str(error).split()) or "it is malformed"
        raise compile_error(op, _invalid(op, reason)) from None


def _invalid(op: Operation, reason: str) -> str:
    """SIL's text has other names than its ops, and its verifiers say enough."""
    is_sil = any(each and each.dialect_name() == "sil" for each in (op, op.parent_op()))
    return reason if is_sil else f"invalid {op.name}: {reason}"


def _unchecked_by_xdsl(op: Operation) -> str | None:
    if op.name in _PREDICATES and isa(predicate := op.properties.get("predicate"), IntegerAttr):
        if not 0 <= predicate.value.data < _PREDICATES[op.name]:
            return f"there is no predicate {predicate.value.data}"
    keeps_elements = is_view(op) and op.dialect_name() == "memref" and op.name != "memref.view"
    if keeps_elements and op.operands and op.results:
        source, view = op.operands[0].type, op.results[0].type
        if isa(source, ContainerType) and isa(view, ContainerType):
            if source.get_element_type() != view.get_element_type():
                return "it cannot change the type of the elements"
    if op.name == "memref.global" and isa(type := op.properties.get("type"), MemRefType):
        if isa(value := op.properties.get("initial_value"), DenseIntOrFPElementsAttr):
            if (value.get_shape(), value.get_element_type()) != (
                type.get_shape(),
                type.element_type,
            ):
                return f"a {value.type} is no initial value of a {type}"
    return None


def _is_soundly_placed(op: Operation) -> bool:
    """
    All that `Operation.verify` adds to `verify_`. That method counts the region's blocks, and
    prints the whole module for each fault.
    """
    if type(op).verify is not Operation.verify:
        return False
    if any(isinstance(operand, ErasedSSAValue) for operand in op.operands):
        return False
    if op.next_op is not None or isinstance(op.parent_op(), ModuleOp):
        return not op.successors
    region = op.parent_region()
    return op.has_trait(IsTerminator) and all(block.parent is region for block in op.successors)


def _agrees(call: func.CallOp, symbols: Mapping[str, Operation]) -> bool:
    name = call.properties.get("callee")
    callee = name and symbols.get(str(name).removeprefix("@"))
    return (
        isinstance(callee, func.FuncOp)
        and "function_type" in callee.properties
        and callee.function_type.inputs.data == tuple(call.operand_types)
        and callee.function_type.outputs.data == tuple(call.result_types)
    )
