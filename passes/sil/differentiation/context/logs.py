"""
Logs: globals and captured variables that nothing reads while a derivative is being taken. A varied
value may be put in one, since it cannot come back.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from ad_dialect.functions import DifferentiabilityWitnessFunctionOp
from sil_dialect.ops import aggregates, allocations, calls, casts, lifetimes, memory
from sil_dialect.ops.literals import AllocGlobalOp, DebugValueOp, GlobalAddrOp
from sil_dialect.ops.symbols import FuncOp, GlobalOp
from sil_dialect.ownership.storage import addressed_global, called_symbol
from sil_dialect.types import BoxType
from silad.passes.analysis.reachability import reachable
from silad.passes.sil.differentiation.context.addresses import root_of, written_by
from silad.passes.sil.differentiation.context.library import is_of_library
from silad.passes.sil.differentiation.context.reach import Reach
from silad.passes.sil.differentiation.context.state import TransformState

_SAME_VARIABLE = (
    aggregates.StructElementAddrOp,
    aggregates.TupleElementAddrOp,
    allocations.ProjectBoxOp,
    lifetimes.Identity,
    memory.BeginAccessOp,
    memory.MarkUninitializedOp,
)
_READS_NOTHING = (
    DebugValueOp,
    lifetimes.ArgumentOp,
    lifetimes.Effect,
    memory.EndAccessOp,
    memory.MarkFunctionEscapeOp,
)
_KEEPS_ADDRESS = (calls.PartialApplyOp, casts.AddressToPointerOp)


def _is_of_another_file(function: FuncOp) -> bool:
    is_of_runtime = function.sym_name.data.startswith("swift_")
    return function.is_declaration and not (is_of_library(function) or is_of_runtime)


def _initialized_once_by(function: FuncOp) -> set[str]:
    """The globals whose first values it makes, before anything else can use them."""
    ops = function.body.walk() if "global_init_once_fn" in function.flags else ()
    return {op.symbol.string_value() for op in ops if isinstance(op, AllocGlobalOp)}


def _keeps_address(op: Operation, address: SSAValue) -> bool:
    """Whether a derivative could come to read the variable by another name."""
    return isinstance(address.type, BoxType) or isinstance(op, _KEEPS_ADDRESS)


class Logs:
    def __init__(self, state: TransformState):
        self._state, self._functions = state, state.functions
        self._known: dict[SSAValue | str, bool] = {}

    def contains(self, root: SSAValue) -> bool:
        """Whether the memory that an address comes from is a log."""
        key = self._global_at(root) or root
        if key not in self._known:
            self._known[key] = self._is_only_written_in_derivatives(key)
        return self._known[key]

    def _ops(self) -> Iterator[Operation]:
        for function in list(self._functions.values()):
            yield from function.body.walk()

    @cached_property
    def _run_in_derivatives(self) -> set[FuncOp]:
        return Reach(self._state).in_derivatives()

    def _global_at(self, address: SSAValue) -> str | None:
        """Outside top-level code, a function of its own gives the address of a global."""
        op = address.owner
        if isinstance(op, casts.PointerToAddressOp) and isinstance(op.operand.owner, Operation):
            addressor = self._functions.get(called_symbol(op.operand.owner) or "")
            return addressor and addressed_global(addressor)
        return op.symbol.string_value() if isinstance(op, GlobalAddrOp) else None

    @cached_property
    def _addresses_of_globals(self) -> Mapping[str, list[SSAValue]]:
        addresses = defaultdict[str, list[SSAValue]](list)
        for function in list(self._functions.values()):
            if addressed_global(function):
                continue
            initialized = _initialized_once_by(function)
            for address in (op.results[0] for op in function.body.walk() if op.results):
                if (name := self._global_at(address)) and name not in initialized:
                    addresses[name].append(address)
        return addresses

    @cached_property
    def _passed(self) -> Mapping[SSAValue, list[SSAValue]]:
        """What each capture of a local function is bound to."""
        passed = defaultdict[SSAValue, list[SSAValue]](list)
        for op in self._ops():
            for value, capture in self._captures(op):
                passed[capture].append(root_of(value))
        return passed

    def _captures(self, op: Operation) -> Iterator[tuple[SSAValue, SSAValue]]:
        """The variables that a call shares with a local function, and that one's arguments."""
        if not isinstance(op, calls.CallInstruction):
            return
        name = called_symbol(op)
        if isinstance(derivative := op.callee.owner, DifferentiabilityWitnessFunctionOp):
            name = derivative.original.string_value()
        if (callee := self._functions.get(name or "")) is None or callee.is_declaration:
            return
        arguments = zip(callee.body.blocks[0].args, callee.function_type.argument_slots)
        for value, (argument, slot) in zip(op.arguments[::-1], [*arguments][::-1]):
            if slot.convention == "inout_aliasable" or isinstance(argument.type, BoxType):
                yield value, argument

    def _origins(self, root: SSAValue) -> list[SSAValue] | None:
        """The local variables that a capture may be. None if it may be any other memory."""
        bound = reachable([root], lambda value: self._passed.get(value, ()))
        origins = [value for value in bound if value not in self._passed]
        local = allocations.AllocBoxOp | allocations.AllocStackOp
        return origins if all(isinstance(value.owner, local) for value in origins) else None

    def _only_writes(self, op: Operation, address: SSAValue) -> bool:
        if isinstance(op, memory.Storing | memory.Copying):
            return op.source is not address
        if not isinstance(op, calls.ApplyOp):
            return isinstance(op, _READS_NOTHING)
        # Such as `append` and `+=`.
        if not called_symbol(op) or op.callee_type.results or written_by(op) != [address]:
            return False
        return all(callee.is_declaration for callee in self._state.callees.of(op, is_callee=False))

    def _has_all_readers_in_view(self, name: str) -> bool:
        if any(map(_is_of_another_file, self._run_in_derivatives)):
            return False
        variables = (op for op in self._state.module.ops if isinstance(op, GlobalOp))
        linkages = [op.linkage.data for op in variables if op.sym_name.data == name]
        return linkages in (["hidden"], ["private"])

    def _is_only_written_in_derivatives(self, variable: SSAValue | str) -> bool:
        if isinstance(variable, str):
            if not self._has_all_readers_in_view(variable):
                return False
            addresses = list(self._addresses_of_globals[variable])
        elif (addresses := self._origins(variable)) is None:
            return False
        seen = set(addresses)
        for address in addresses:
            for user in (use.operation for use in address.uses):
                same = [capture for value, capture in self._captures(user) if value is address]
                if isinstance(user, _SAME_VARIABLE):
                    same = [user.results[0]]
                addresses += [value for value in same if value not in seen]
                seen.update(same)
                if same or self._only_writes(user, address):
                    continue
                if user.parent_op() in self._run_in_derivatives or _keeps_address(user, address):
                    return False
        return True
