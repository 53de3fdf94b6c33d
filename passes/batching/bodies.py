"""The body of a function in the form that is batched: one block, with its calls inlined."""

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import AnyFloat, ComplexType, IndexType, IntegerType, TensorType
from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.utils.hints import isa

from ad_dialect import runtime as rt
from ad_dialect.emit import Emitter
from ad_dialect.requests import OPAQUE
from silad.passes.analysis.call_graph import CallGraph
from silad.passes.analysis.nesting import has_branches, nested_ops, with_contents
from silad.passes.expansions.generic import GENERALIZE, elementwise
from silad.passes.expansions.table import Expansion, Replacement, expand_all, inline
from silad.passes.expansions.tensor import TENSOR

_LARGEST = 20_000
"""In ops. Beyond it, calls stay calls."""

_ON_TANGENTS = ("ad.add", "ad.divide", "ad.scale", "ad.stop_gradient", "ad.with_slope")


class NotBatchable(Exception):
    """The lanes must run one after another."""


def is_number(type: Attribute) -> bool:
    return isinstance(type, AnyFloat | ComplexType | IndexType | IntegerType)


def is_plain(type: Attribute) -> bool:
    """Whether it is a number or a tensor of them, which has no identity and can be stacked."""
    return is_number(type) or (isa(type, TensorType) and is_number(type.element_type))


def shares_state(op: Operation) -> bool:
    """Whether one lane could notice another by way of it, or a user could notice their order."""
    if isinstance(op, func.FuncOp):
        return op.is_declaration
    if isinstance(op, memref.GlobalOp):
        return op.constant is None
    return op.dialect_name() == "rt" and not isinstance(op, rt.CheckOp | rt.CheckedOp)


def _restatement(op: Operation) -> Expansion | None:
    if (found := GENERALIZE.get(type(op)) or TENSOR.get(type(op))) is not None:
        return found
    is_elementwise = op.dialect_name() in ("arith", "math") or op.name in _ON_TANGENTS
    return elementwise if is_elementwise else None


def flat_copy(function: func.FuncOp, graph: CallGraph, keeps_derivatives: bool) -> Block:
    """With `keeps_derivatives`, a function whose body does not define its own is still called."""
    reached = graph.bottom_up([function])
    nodes = [*reached.post_order, *(t for f in reached.post_order for _, t in graph.references(f))]
    if any(map(shares_state, with_contents(nodes))):
        raise NotBatchable
    budget = _LARGEST

    def may_inline(callee: func.FuncOp) -> bool:
        is_custom = callee.sym_name.data in graph.witnesses or OPAQUE in callee.attributes
        if callee in reached.cycle_heads or (is_custom and keeps_derivatives):
            return False
        return budget > 0 and not has_branches(callee.body)

    def inline_call(call: func.CallOp, emit: Emitter) -> Replacement:
        nonlocal budget
        callee = graph.functions[call.callee.string_value()]
        if not may_inline(callee):
            return None
        budget -= len(nested_ops(callee.regions))
        return inline(emit, callee.body.block, call.operands)

    if not may_inline(function):
        raise NotBatchable
    copy = func.FuncOp(
        "copy", function.function_type, Region(function.body.clone().detach_block(0))
    )
    expand_all(copy, lambda op: inline_call if isinstance(op, func.CallOp) else _restatement(op))
    return copy.body.block
