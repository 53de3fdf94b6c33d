"""
Swift's static rules for access to variables, which `swiftc -emit-silgen` has not yet checked: none
is used while it is being changed (SE-0176), and none is lent to a closure that may outlive it.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ad_dialect.cfg import reverse_post_order, successors
from ad_dialect.diagnostics import compile_error
from sil_dialect.ops.calls import CallInstruction, PartialApplyOp
from sil_dialect.ops.memory import BeginAccessOp, EndAccessOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import (
    Path,
    accessed_parts,
    aliased_arguments,
    called_symbol,
    closures_in,
    escape_of,
    overlap,
    variable_of,
)
from sil_dialect.types.functions import FunctionType


class _VariableAccess(NamedTuple):
    op: BeginAccessOp
    variable: Hashable

    @property
    def parts(self) -> frozenset[Path]:
        return accessed_parts(self.op)

    def conflicts_with(self, other: "_VariableAccess") -> bool:
        if self.variable != other.variable:
            return False
        only_reads = "read" in self.op.flags and "read" in other.op.flags
        return not only_reads and overlap(self.parts, other.parts)


def _is_enforced(op: Operation) -> bool:
    return isinstance(op, BeginAccessOp) and "unsafe" not in op.flags


def _captured_accesses(
    call: CallInstruction, functions: Mapping[str, FuncOp]
) -> Iterator[_VariableAccess]:
    """The accesses that the callee, or a closure passed to it, makes to the caller's variables."""

    def parameter(site: CallInstruction, index: int) -> list[SSAValue]:
        callee = functions.get(called_symbol(site) or "")
        entry = callee and callee.body.first_block
        return [entry.args[index]] if entry else []

    for site in (call, *(closure for x in call.operands for closure in closures_in(x))):
        for address, index in aliased_arguments(site):
            pending = parameter(site, index)
            for capture in pending:
                for user in (use.operation for use in capture.uses):
                    if isinstance(user, BeginAccessOp) and _is_enforced(user):
                        yield _VariableAccess(user, variable_of(address))
                    elif isinstance(user, CallInstruction):
                        passed = (i for value, i in aliased_arguments(user) if value is capture)
                        pending += [
                            x for i in passed for x in parameter(user, i) if x not in pending
                        ]


def _require_apart(access: _VariableAccess, active: list[_VariableAccess]) -> None:
    for earlier in active:
        if earlier.conflicts_with(access):
            raise compile_error(
                access.op,
                "overlapping accesses to a variable, but modification requires exclusive access",
                [(earlier.op, "the conflicting access is here")],
            )


def _require_contained(closure: PartialApplyOp, functions: Mapping[str, FuncOp]) -> None:
    callee = functions.get(called_symbol(closure) or "")
    if callee is None or "reabstraction_thunk" in callee.flags or "thunk" in callee.flags:
        return
    captures_lent = any(aliased_arguments(closure)) or any(
        isinstance(x.type, FunctionType) and x.type.noescape for x in closure.arguments
    )
    if captures_lent and (escape := escape_of(closure)):
        raise compile_error(
            closure,
            "an escaping closure captures an 'inout' or non-escaping parameter",
            [(escape, "it escapes here")],
        )


def verify_exclusivity(function: FuncOp, functions: Mapping[str, FuncOp]) -> None:
    if function.is_declaration:
        return
    # Accesses end on every path, so the same ones are active however a block is reached.
    on_entry: dict[Block, list[_VariableAccess]] = {}
    for block in reverse_post_order(function.body):
        active = list(on_entry.get(block, ()))
        for op in block.ops:
            if isinstance(op, BeginAccessOp) and _is_enforced(op):
                _require_apart(access := _VariableAccess(op, variable_of(op.operand)), active)
                active.append(access)
            elif isinstance(op, EndAccessOp):
                active = [access for access in active if access.op is not op.operand.owner]
            elif isinstance(op, PartialApplyOp):
                _require_contained(op, functions)
            elif isinstance(op, CallInstruction) and active:
                for access in _captured_accesses(op, functions):
                    _require_apart(access, active)
        for successor in successors(block):
            on_entry.setdefault(successor, active)
