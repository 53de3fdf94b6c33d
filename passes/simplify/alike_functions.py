"""Sorts a module's functions into families that differ in nothing but constants and locations."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from xdsl.dialects import arith, cf, func, math, memref, scf
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, i1
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from ad_dialect import runtime as rt
from ad_dialect.cfg import blocks_on_cycles
from ad_dialect.requests import DISPLAY_NAME
from silad.passes.analysis.call_graph import is_private
from silad.passes.analysis.constants import integer
from silad.passes.analysis.nesting import nested_ops
from silad.passes.analysis.summaries import ModuleSummary

_SHORT_LOOP = 4
"""A loop of so few iterations is unrolled if its limit is a constant."""

_HANDING_ON = frozenset[type[Operation]](
    {
        arith.SelectOp,
        cf.BranchOp,
        cf.ConditionalBranchOp,
        func.CallOp,
        func.ReturnOp,
        scf.YieldOp,
    }
)


@dataclass(eq=False)
class Family:
    size: int
    """Of each member, in ops."""
    has_loops: bool
    members: list[func.FuncOp] = field(default_factory=list[func.FuncOp])

    callees: list[Family] = field(default_factory=lambda: [])
    """The families of which the members do not all call the same function."""


def statements(function: func.FuncOp) -> list[Operation]:
    """The ops that members have one for one. Each has its own pool of constants."""
    return [op for op in nested_ops(function.regions) if type(op) is not arith.ConstantOp]


def _is_step(op: Operation) -> bool:
    """Whether this sum may be the next value of a loop's counter."""
    return any(type(operand) is BlockArgument for operand in op.operands) and any(
        use.operation.next_op is None and type(use.operation) is not func.ReturnOp
        for use in op.results[0].uses
    )


def _integer_may_vary(op: Operation, index: int, number: int) -> bool:
    kind = type(op)
    if kind is rt.LoadOp or kind is rt.StoreOp:
        # Constant offsets let an object of this function live in registers.
        return not any(type(operand.owner) is rt.AllocOp for operand in op.operands)
    if kind is arith.CmpiOp:
        is_counter = type(op.operands[1 - index]) is BlockArgument
        return not (is_counter and index == 1 and 0 <= number <= _SHORT_LOOP)
    if kind is arith.MuliOp or (type(op) is rt.CheckedOp and "mul" in op.kind.data):
        # A stride decides whether accesses are contiguous.
        return integer(op.operands[1 - index]) is not None
    if kind in (arith.AddiOp, arith.SubiOp, rt.CheckedOp):
        return not _is_step(op)
    return kind in (arith.SIToFPOp, arith.UIToFPOp, arith.IndexCastOp, memref.LoadOp)


def _may_vary(op: Operation, index: int, constant: arith.ConstantOp) -> bool:
    """Whether an op costs as little if this operand is a parameter. A divisor, say, does not."""
    number = constant.value
    if type(number) is FloatAttr:
        if type(op) is math.PowFOp:
            return index == 0
        is_scalar = op.name.startswith(("arith.", "math.", "rt.")) or type(op) is memref.StoreOp
        return is_scalar or type(op) in _HANDING_ON
    if type(number) is not IntegerAttr or constant.result.type == i1:
        return False
    return type(op) in _HANDING_ON or _integer_may_vary(op, index, number.value.data)


def _form(function: func.FuncOp, ops: list[Operation], families: dict[str, Family]) -> Hashable:
    """Equal for the members of a family."""
    numbers: dict[SSAValue | Block | None, int] = {}

    def number(item: SSAValue | Block | None) -> int:
        return numbers.setdefault(item, len(numbers))

    def operand(op: Operation, index: int, value: SSAValue) -> Hashable:
        if type(constant := value.owner) is not arith.ConstantOp:
            return number(value)
        return value.type if _may_vary(op, index, constant) else constant.value

    attributes = [item for item in function.attributes.items() if item[0] != DISPLAY_NAME]
    parts: list[Hashable] = [function.arg_attrs, function.res_attrs, function.function_type]
    parts += attributes
    for op in (function, *ops):
        for region in op.regions:
            parts.append(len(region.blocks))
            for block in region.blocks:
                parts += (number(block), tuple(map(number, block.args)), block.arg_types)
    for op in ops:
        properties: dict[str, Hashable] = dict(op.properties)
        if type(op) is func.CallOp:
            properties["callee"] = families.get(op.callee.string_value(), op.callee)
        parts += (type(op), number(op.parent), len(op.regions))
        parts += (tuple(properties.items()), tuple(op.attributes.items()))
        parts.append(tuple(operand(op, index, value) for index, value in enumerate(op.operands)))
        parts += (tuple(map(number, (*op.successors, *op.results))), op.result_types)
    return tuple(parts)


def _may_have_family(name: str, program: ModuleSummary) -> bool:
    function = program.functions[name]
    if function.is_declaration or not is_private(function):
        return False
    if name in program.custom or name in program.recursive:
        return False
    return all(type(user) is func.CallOp for user in program.users[name])


def _callee_names(function: func.FuncOp) -> list[str]:
    calls = (op for op in nested_ops(function.regions) if type(op) is func.CallOp)
    return [call.callee.string_value() for call in calls]


def find_families(program: ModuleSummary) -> list[Family]:
    """Those with several members, callees first."""
    by_form: dict[Hashable, Family] = {}
    by_name: dict[str, Family] = {}
    for name in program.order:
        if not _may_have_family(name, program):
            continue
        function = program.functions[name]
        ops = statements(function)
        if any(op.regions and op.has_trait(IsolatedFromAbove) for op in ops):
            continue
        has_loops = any(op.regions and type(op) is not scf.IfOp for op in ops)
        new = Family(len(ops), has_loops or bool(blocks_on_cycles(function.body)))
        by_name[name] = by_form.setdefault(_form(function, ops, by_name), new)
        by_name[name].members.append(function)
    families = [family for family in by_form.values() if len(family.members) > 1]
    for family in families:
        columns = zip(*map(_callee_names, family.members))
        callees = (by_name[names[0]] for names in columns if len(set(names)) > 1)
        family.callees = list(dict.fromkeys(callees))
    return families
