"""Which variable an address names, which parts of it are used, and where a closure goes."""

from collections.abc import Hashable, Iterator

from xdsl.ir import Operation, SSAValue, Use

from sil_dialect.ops import (
    aggregates,
    allocations,
    calls,
    casts,
    control,
    lifetimes,
    literals,
    memory,
)
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types.functions import FunctionType

ALIASABLE = "inout_aliasable"
"""The convention of a variable that is captured by a closure which does not escape."""

Path = tuple[str | int, ...]
"""Stored properties and tuple elements, from a variable inwards."""

_SAME = (lifetimes.Identity, memory.MarkUninitializedOp)
_NO_USES = (literals.DebugValueOp, memory.EndAccessOp, memory.MarkFunctionEscapeOp)
_CONVERSIONS = (lifetimes.Identity, lifetimes.MarkDependenceOp, casts.FunctionConversion)
_HOLDERS = (aggregates.EnumOp, aggregates.StructOp, aggregates.TupleOp, calls.PartialApplyOp)


def unmarked(value: SSAValue) -> SSAValue:
    """What a value is a copy or a borrow of."""
    while isinstance(value.owner, _SAME):
        value = value.owner.operands[0]
    return value


def called_symbol(op: object) -> str | None:
    """The function that a direct call names."""
    reference = op.operands[0].owner if isinstance(op, calls.CallInstruction) else None
    if isinstance(reference, literals.FunctionRefOp):
        return reference.callee.string_value()
    return None


def addressed_global(function: FuncOp) -> str | None:
    """The global that a function initializes on first use, and whose address it returns."""
    if "global_init" not in function.flags or (block := function.body.first_block) is None:
        return None
    addresses = [op for op in block.ops if isinstance(op, literals.GlobalAddrOp)]
    return addresses[-1].symbol.string_value() if addresses else None


def variable_of(address: SSAValue) -> Hashable:
    """Equal for two addresses only if they are of the same variable or stored property."""
    address = unmarked(address)
    match op := address.owner:
        case allocations.ProjectBoxOp():
            return unmarked(op.operand)
        case aggregates.RefElementAddrOp():
            return unmarked(op.operand), op.field
        case literals.GlobalAddrOp():
            return op.symbol
        case casts.PointerToAddressOp() if isinstance(call := op.operand.owner, calls.ApplyOp):
            is_addressor = not call.arguments and (called_symbol(call) or "").endswith("vau")
            return called_symbol(call) if is_addressor else address
        case _:
            return address


def uses_of_parts(address: SSAValue) -> Iterator[tuple[Use, Path]]:
    """The uses of an address, through accesses and projections, each with the part that it uses."""
    pending: list[tuple[SSAValue, Path]] = [(address, ())]
    for value, path in pending:
        for use in value.uses:
            match op := use.operation:
                case aggregates.StructElementAddrOp():
                    pending.append((op.result, (*path, op.field.identifier)))
                case aggregates.TupleElementAddrOp():
                    pending.append((op.result, (*path, op.index.data)))
                case memory.BeginAccessOp() | memory.MarkUninitializedOp():
                    pending.append((op.result, path))
                case _ if not isinstance(op, _NO_USES):
                    yield use, path
                case _:
                    pass


def accessed_parts(access: memory.BeginAccessOp) -> frozenset[Path]:
    return frozenset(path for _, path in uses_of_parts(access.result))


def overlap(first: frozenset[Path], second: frozenset[Path]) -> bool:
    return any(a[: len(b)] == b[: len(a)] for a in first for b in second)


def aliased_arguments(call: calls.CallInstruction) -> Iterator[tuple[SSAValue, int]]:
    """The variables that a call or a closure captures by address, each with its place in the
    callee's entry block."""
    slots = call.passed_slots(call.callee_type)
    skipped = len(call.callee_type.argument_slots) - len(slots)
    for index, (argument, slot) in enumerate(zip(call.arguments, slots), skipped):
        if slot.convention == ALIASABLE:
            yield argument, index


def closures_in(value: SSAValue) -> Iterator[calls.PartialApplyOp]:
    """The closure that a function value is, and those that it captures in turn."""
    pending = [value]
    for function in pending:
        op = function.owner
        if isinstance(op, calls.PartialApplyOp):
            yield op
            pending += (x for x in op.operands if isinstance(x.type, FunctionType))
        elif isinstance(op, _CONVERSIONS) and isinstance(function.type, FunctionType):
            pending.append(op.operands[0])


def escape_of(closure: calls.PartialApplyOp) -> Operation | None:
    """An op that returns or stores the closure, or passes it on as an escaping one."""
    pending: list[SSAValue] = [closure.result]
    for value in pending:
        if isinstance(value.type, FunctionType) and value.type.noescape:
            continue
        for use in value.uses:
            op = use.operation
            if isinstance(op, (*_CONVERSIONS, *_HOLDERS)):
                pending += op.results
            elif isinstance(op, control.ReturnOp | control.BrOp | memory.StoreOp | memory.AssignOp):
                return op
            elif isinstance(op, calls.CallInstruction) and use.index:
                return op
    return None
