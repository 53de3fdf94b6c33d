"""What a SIL function does with a global."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue, Use

from sil_dialect.mangling.symbol import try_demangle
from sil_dialect.ops import aggregates, allocations, calls, control, counting, lifetimes, memory
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import Path, called_symbol, uses_of_parts
from sil_dialect.types.values import type_of

_PROJECTIONS = (aggregates.StructElementAddrOp, aggregates.TupleElementAddrOp)
_STORES = (memory.Storing, memory.StoreBorrowOp)
_ENDINGS = (
    lifetimes.DestroyValueOp,
    lifetimes.EndBorrowOp,
    counting.ReleaseValueOp,
    counting.RetainValueOp,
    allocations.DeallocStackOp,
    memory.DestroyAddrOp,
)
_WRAPPING = (aggregates.StructOp, aggregates.StructExtractOp, aggregates.TupleExtractOp)
_DISCARDING = (control.CondFailOp, counting.ReleaseValueOp, counting.StrongReleaseOp)
_ARITHMETIC = re.compile("[fsu]?(add|sub|mul)_")
_APPENDING = frozenset(["append"])
_COMPOUND_OPERATORS = frozenset(("+=", "-=", "*=", "&+=", "toggle"))
_EMPTYING = frozenset(["removeAll"])
_OF_THE_COUNT = frozenset(("count", "endIndex", "indices", "isEmpty", "startIndex"))


class GlobalEffect(Enum):
    READ = auto()
    UPDATE = auto()
    """A read and a write."""
    ASSIGN = auto()
    ACCUMULATE = auto()
    """An update that lets the old value into nothing but the new one, as `+=` does."""
    COUNT = auto()
    """A read of nothing but the number of an array's elements."""


class GlobalUse(NamedTuple):
    op: Operation
    path: Path
    effect: GlobalEffect
    element: SSAValue | None = None
    """Its index, if one element of an array is used."""

    @property
    def writes(self) -> bool:
        return self.effect in (GlobalEffect.UPDATE, GlobalEffect.ASSIGN, GlobalEffect.ACCUMULATE)


def _is_destination(use: Use) -> bool:
    if isinstance(op := use.operation, memory.TupleAddrConstructorOp):
        return op.operands[use.index] is op.destination
    return isinstance(use.operation, (*_STORES, memory.Copying)) and use.index == 1


def _element_index(op: Operation) -> SSAValue | None:
    """For a call of an accessor of `Array.subscript(_: Int)`."""
    symbol = try_demangle(called_symbol(op) or "")
    if not isinstance(op, calls.CallInstruction) or symbol is None or symbol.module != "Swift":
        return None
    if (symbol.context, symbol.base_name) != (("Array",), "subscript"):
        return None
    index = op.arguments[-2]
    return index if type_of(index).spelling == "Int" else None


def _calls_library(op: Operation, names: frozenset[str]) -> bool:
    symbol = try_demangle(called_symbol(op) or "")
    if symbol is None or symbol.module != "Swift" or "where" in (symbol.labels or ()):
        return False
    return symbol.base_name in names


def _reads_of_copy(load: memory.LoadOp | memory.LoadBorrowOp, path: Path) -> list[GlobalUse]:
    """A collection is loaded whole even when one element, or its count, is all that is wanted."""
    copies: list[SSAValue] = [load.result]
    found: list[GlobalUse] = []
    for copy in copies:
        for use in copy.uses:
            op = use.operation
            if isinstance(op, _ENDINGS) or _is_destination(use):
                continue
            if isinstance(op, lifetimes.BeginBorrowOp) and not op.flags:
                copies.append(op.result)
            elif isinstance(op, _STORES) and _is_temporary(op.destination):
                copies += (op.destination, *op.results)
            elif index := _element_index(op):
                found.append(GlobalUse(op, path, GlobalEffect.READ, index))
            elif _calls_library(op, _OF_THE_COUNT):
                found.append(GlobalUse(op, path, GlobalEffect.COUNT))
            else:
                return [GlobalUse(load, path, GlobalEffect.READ)]
    return found or [GlobalUse(load, path, GlobalEffect.READ)]


def _is_temporary(address: SSAValue) -> bool:
    return isinstance(op := address.owner, allocations.AllocStackOp) and not op.flags


def _may_write(use: Use) -> bool:
    op, address = use.operation, use.operation.operands[use.index]
    while isinstance(address.owner, _PROJECTIONS):
        address = address.owner.operand
    if isinstance(access := address.owner, memory.BeginAccessOp):
        return "read" not in access.flags
    if isinstance(op, calls.CallInstruction):
        return op.passed_slots(op.callee_type)[use.index - 1].is_inout
    return not isinstance(op, memory.Copying)


def _accumulates(op: Operation) -> bool:
    """A generic operator may call the program's own, which could do anything with the value."""
    if not isinstance(op, calls.ApplyOp):
        return False
    return _calls_library(op, _APPENDING if op.generic_arguments else _COMPOUND_OPERATORS)


def _callee_assigns(use: Use, functions: Mapping[str, FuncOp]) -> bool:
    """Whether the first thing that a function does with an `inout` argument is to replace it."""
    callee = functions.get(called_symbol(use.operation) or "")
    if callee is None or (entry := callee.body.first_block) is None:
        return False
    uses = {each.operation: (each, path) for each, path in uses_of_parts(entry.args[use.index - 1])}
    first = next((uses[op] for op in entry.ops if op in uses), None)
    return first is not None and _is_destination(first[0]) and not first[1]


def _accumulation(load: Operation, path: Path, stores: Mapping[Operation, Path]) -> list[Operation]:
    """
    A load and its stores, if the old value goes nowhere but back, as in an inlined `+=`. Or a load
    alone, if the old value is only released, as in an assignment without ownership.
    """
    if not isinstance(load, memory.LoadOp):
        return []
    found: list[Operation] = [load]
    values: list[SSAValue] = [load.result]
    for value in values:
        for op in (use.operation for use in value.uses):
            if op in stores and _without_storage(stores[op]) == _without_storage(path):
                found.append(op)
            elif isinstance(op, _WRAPPING) or _is_arithmetic(op):
                values += (result for result in op.results if result not in values)
            elif not isinstance(op, _DISCARDING):
                return []
    return found


def _without_storage(path: Path) -> Path:
    """Canonical SIL may load the one stored property of a number, and store the whole."""
    return path[:-1] if path[-1:] == ("_value",) else path


def _is_arithmetic(op: Operation) -> bool:
    return isinstance(op, calls.BuiltinOp) and bool(_ARITHMETIC.match(op.builtin.data))


def uses_of_global(address: SSAValue, functions: Mapping[str, FuncOp]) -> Iterator[GlobalUse]:
    uses = list(uses_of_parts(address))
    stores = {use.operation: path for use, path in uses if _is_destination(use)}
    accumulating = {op for use, path in uses for op in _accumulation(use.operation, path, stores)}
    for use, path in uses:
        op = use.operation
        if op in accumulating:
            if op in stores:
                yield GlobalUse(op, path, GlobalEffect.ACCUMULATE)
        elif isinstance(op, memory.LoadOp | memory.LoadBorrowOp):
            yield from _reads_of_copy(op, path)
        elif _is_destination(use) or _calls_library(op, _EMPTYING):
            yield GlobalUse(op, path, GlobalEffect.ASSIGN)
        elif not _may_write(use):
            yield GlobalUse(op, path, GlobalEffect.READ)
        elif isinstance(op, calls.BeginApplyOp) and (index := _element_index(op)):
            assigns = all(map(_is_destination, op.yielded[0].uses))
            yield GlobalUse(
                op, path, GlobalEffect.ASSIGN if assigns else GlobalEffect.UPDATE, index
            )
        elif _callee_assigns(use, functions):
            yield GlobalUse(op, path, GlobalEffect.ASSIGN)
        else:
            yield GlobalUse(
                op, path, GlobalEffect.ACCUMULATE if _accumulates(op) else GlobalEffect.UPDATE
            )
