"""The `ad-merge-functions` pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    ModuleOp,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from ad_dialect.emit import Emitter
from ad_dialect.members import MERGED, by_member, calling
from silad.passes.analysis.summaries import ModuleSummary
from silad.passes.editing import erase
from silad.passes.simplify.alike_functions import Family, find_families, statements
from silad.passes.simplify.inline import remove_unreachable_functions

# Savings are in ops, as a share of the least that is worth having.
_SHARE_WITH_LOOPS = 0.1
_SMALLEST_WITHOUT_LOOPS = 150
"""Less straight code runs several times faster inlined, where it also shrinks soon."""

Column = tuple[Attribute, ...]
"""The constant that each member has in one place."""


def _worth_keeping_apart(families: Sequence[Family], least_saving: int) -> list[Family]:
    """The families to compile once and call. A call costs straight code more than it does loops."""
    sizes: dict[Family, int] = {}
    looping: set[Family] = set()
    chosen: list[Family] = []
    for family in families:
        size = sizes[family] = family.size + sum(sizes[callee] for callee in family.callees)
        saving = size * (len(family.members) - 1)
        if family.has_loops or looping.intersection(family.callees):
            looping.add(family)
            if saving >= _SHARE_WITH_LOOPS * least_saving:
                chosen.append(family)
        elif size >= _SMALLEST_WITHOUT_LOOPS and saving >= least_saving:
            chosen.append(family)
    return chosen


def _with_callees(chosen: Sequence[Family], families: Sequence[Family]) -> list[Family]:
    needed = set(chosen)
    for family in reversed(families):
        if family in needed:
            needed.update(family.callees)
    return [family for family in families if family in needed]


def _constant(value: SSAValue) -> Attribute:
    assert isinstance(value.owner, arith.ConstantOp)
    return value.owner.value


def _generalize(members: Sequence[func.FuncOp]) -> dict[Column, SSAValue]:
    """Makes the first member stand for all. Gives the parameters that it gains."""
    entry = members[0].body.blocks[0]
    parameters: dict[Column, SSAValue] = {}
    for op, *others in zip(*map(statements, members), strict=True):
        op.location = by_member([each.location for each in (op, *others)])
        for index, operand in enumerate(op.operands):
            if type(operand.owner) is not arith.ConstantOp:
                continue
            column = tuple(_constant(each.operands[index]) for each in (op, *others))
            if all(constant == column[0] for constant in column):
                continue
            if column not in parameters:
                parameters[column] = entry.insert_arg(operand.type, len(entry.args))
            op.operands[index] = parameters[column]
    return parameters


def _merge(members: Sequence[func.FuncOp], users: dict[str, list[Operation]]) -> None:
    merged, parameters = members[0], _generalize(members)
    merged.location = by_member([member.location for member in members])
    types = [parameter.type for parameter in parameters.values()]
    inputs, outputs = merged.function_type.inputs, merged.function_type.outputs
    merged.function_type = FunctionType(ArrayAttr([*inputs, *types]), outputs)
    if merged.arg_attrs is not None:
        merged.arg_attrs = ArrayAttr([*merged.arg_attrs, *(DictionaryAttr({}) for _ in types)])
    symbol = SymbolRefAttr(merged.sym_name)
    for number, member in enumerate(members):
        for call in users[member.sym_name.data]:
            emit = Emitter.before(call)
            constants = (
                arith.ConstantOp.create(properties={"value": column[number]}, result_types=[type])
                for column, type in zip(parameters, types)
            )
            call.operands = [*call.operands, *map(emit.value, constants)]
            call.properties["callee"] = symbol
            call.location = calling(number, call.location)
    for member in members[1:]:
        erase(member)


def merge_functions(module: ModuleOp, least_saving: int) -> None:
    program = ModuleSummary(module)
    families = find_families(program)
    apart = _worth_keeping_apart(families, least_saving)
    merged = _with_callees(apart, families)
    if sum(family.size * (len(family.members) - 1) for family in merged) < least_saving:
        return
    remove_unreachable_functions(module)
    for family in merged:
        _merge(family.members, program.users)
    for family in apart:
        family.members[0].attributes[MERGED] = UnitAttr()


@dataclass(frozen=True)
class MergeFunctionsPass(ModulePass):
    """
    Makes one function of private ones that differ only in constants, which become parameters, and
    in callees that are merged too. Divisors, exponents, strides and the limits of short loops stay
    constants. A trap still names the line of the function that was called.
    """

    name = "ad-merge-functions"

    least_saving: int = 1200
    """In ops. A smaller module compiles soon enough, and may gain from its constants."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        merge_functions(op, self.least_saving)
