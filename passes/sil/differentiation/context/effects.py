"""
What a call may do that its type does not show. A derivative in Swift's convention knows only of
parameters and results, so a varied value must not get into a global, an object or a capture, nor be
read as bits.
"""

from collections.abc import Callable, Container
from typing import NamedTuple

from xdsl.ir import BlockArgument, Operation, SSAValue

from sil_dialect.mangling.symbol import SymbolKind, try_demangle
from sil_dialect.ops import aggregates, calls, casts
from sil_dialect.ops.literals import DebugValueOp, KeypathOp, StringLiteralOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ownership.storage import called_symbol
from sil_dialect.types import INT1, RAW_POINTER, AddressType, NominalType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.analysis.reachability import reachable
from silad.passes.sil.differentiation.context.addresses import (
    is_field_of_self,
    is_shared,
    root_of,
    written_at_once_by,
)
from silad.passes.sil.differentiation.context.callees import Callees, writes_by_key_path
from silad.passes.sil.differentiation.context.carriers import Carriers
from silad.passes.sil.differentiation.context.objects import Objects

_AS_BITS = "it is read as bits here"
_READS_BITS = frozenset(
    {"bitPattern", "significandBitPattern", "exponentBitPattern", "unsafeBitCast"}
)


_MOVES_BITS = (
    aggregates.StructExtractOp,
    aggregates.StructOp,
    aggregates.TupleExtractOp,
    calls.BuiltinOp,
    DebugValueOp,
)
_FOLLOWED_BUILTINS = ("autoDiff", "cmp_", "fcmp_", "fptosi", "fptoui")
"""Comparing and rounding have no slope, and a linear map context keeps only closures."""


def _is_declared_constant(function: FuncOp) -> bool:
    """One that also changes an `inout` argument is differentiated after all."""
    has_inout = any(slot.is_inout for slot in function.function_type.parameters)
    return "autodiff.nonvarying" in function.semantics and not has_inout


def _is_mutable_pointer(type: SwiftType) -> bool:
    is_wrapped = isinstance(type, NominalType) and type.path.startswith("UnsafeMutable")
    return is_wrapped or type is RAW_POINTER


def _leads_into_object(path: KeypathOp) -> bool:
    type = path.result.type
    return isinstance(type, NominalType) and type.path == "ReferenceWritableKeyPath"


class _Visit(NamedTuple):
    function: FuncOp
    private: frozenset[int] = frozenset()
    """The arguments that are objects to which only the caller refers."""
    is_nonvarying: bool = False
    """Whether it runs for a function whose result is declared a constant."""


class _Summary(NamedTuple):
    problem: tuple[Operation, str] | None
    callees: list[_Visit]


class HiddenEffects:
    def __init__(
        self,
        types: TypeContext,
        callees: Callees,
        is_log: Callable[[SSAValue], bool] = lambda _: False,
    ):
        """`is_log` tells the memory that no derivative reads."""
        self._types, self._callees, self._is_log = types, callees, is_log
        self._harmless: set[_Visit] = set()
        self.carries = Carriers(types).carries
        self.objects = Objects(types, self.carries, self._callees.implementations)

    def _visits(
        self, call: calls.CallInstruction, private: Container[SSAValue], is_callee: bool
    ) -> list[_Visit]:
        found = self._callees.of(call, is_callee)
        direct = self._callees.implementations(call.callee)
        passed = frozenset(i for i, value in enumerate(call.arguments) if value in private)
        return [_Visit(f, passed) if f in direct else _Visit(f) for f in found]

    def _is_only_tested(self, bits: SSAValue) -> bool:
        """Whether they are only masked and compared, as by an inlined `isFinite`."""

        def users_of_results(op: Operation) -> list[Operation]:
            return [use.operation for v in op.results if v.type is not INT1 for use in v.uses]

        return all(
            isinstance(op, _MOVES_BITS) and not any(self.carries(type_of(v)) for v in op.results)
            for op in reachable([use.operation for use in bits.uses], users_of_results)
        )

    def _builtin_problem(self, op: calls.BuiltinOp) -> str | None:
        operands = [value for value in op.arguments if self.carries(type_of(value))]
        if not operands or op.operation.startswith(_FOLLOWED_BUILTINS):
            return None
        if isinstance(operands[0].owner, StringLiteralOp):
            return None
        if any(isinstance(v.type, AddressType) or v.type is RAW_POINTER for v in operands):
            return f"its address is passed to the builtin '{op.builtin.data}' here"
        if self.carries(type_of(op.result)) or self._is_only_tested(op.result):
            return None
        return _AS_BITS

    def _reinterprets(self, op: Operation) -> bool:
        """Whether it gives real numbers the type of integers, or the reverse."""
        source = op
        if isinstance(op, casts.PointerToAddressOp):
            source = op.operand.owner
            if not isinstance(source, casts.AddressToPointerOp):
                return False
        elif not isinstance(op, casts.UncheckedAddrCastOp | casts.UncheckedValueCastOp):
            return False
        return self.carries(type_of(source.operands[0])) != self.carries(type_of(op.results[0]))

    def _own_problem(self, op: Operation) -> str | None:
        if isinstance(op, casts.UncheckedTrivialBitCastOp | casts.UncheckedBitwiseCastOp):
            source = type_of(op.operand)
            if self._types.is_trivial(source) and self.carries(source):
                return _AS_BITS
        if self._reinterprets(op):
            return _AS_BITS
        if isinstance(op, calls.BuiltinOp):
            return self._builtin_problem(op)
        if writes_by_key_path(op) and any(map(_leads_into_object, self._callees.key_paths)):
            return "a key path may put it in an object here"
        if isinstance(op, calls.ApplyOp) and op.callee_type.representation == "c":
            types = (part for value in op.arguments for part in type_of(value).walk())
            if any(_is_mutable_pointer(type) and self.carries(type) for type in types):
                return "a C function may write it through a pointer here"
        symbol = try_demangle(called_symbol(op) or "")
        if symbol and symbol.module == "Swift":
            if symbol.base_name in _READS_BITS:
                return _AS_BITS
            if (
                symbol.context
                and symbol.context[0].startswith("UnsafeMutable")
                and symbol.kind is SymbolKind.FUNCTION
            ):
                return "it is written through a pointer here"
        return None

    def _owner_of(self, root: SSAValue) -> SSAValue | None:
        """The object with a property here. An accessor that yields other memory is found out."""
        op = root.owner
        if isinstance(op, calls.BeginApplyOp) and self._callees.implementations(op.callee):
            return op.arguments[-1] if op.arguments else None
        return op.operand if isinstance(op, aggregates.RefElementAddrOp) else None

    def _stores_outside(
        self, op: Operation, function: FuncOp, private: Container[SSAValue]
    ) -> bool:
        symbol = try_demangle(function.sym_name.data)
        for address in written_at_once_by(op):
            root = root_of(address)
            if not self.carries(type_of(address)):
                continue
            if (owner := self._owner_of(root)) and owner in private:
                continue
            if isinstance(root, BlockArgument) and root.block is function.body.first_block:
                slot = function.function_type.argument_slots[root.index]
                # A local function that is called directly shows its captures as `inout`.
                if slot.convention == "inout_aliasable" and function in self._callees.closures:
                    if not self._is_log(root):
                        return True
            initializes = symbol is not None and symbol.kind is SymbolKind.NONALLOCATING_INIT
            if is_shared(root) and not (initializes and is_field_of_self(root)):
                if not self._is_log(root):
                    return True
        return False

    def _summarize(self, visit: _Visit) -> _Summary:
        function = visit.function
        is_nonvarying = visit.is_nonvarying or _is_declared_constant(function)
        self.objects.settle(function)
        changed = self.objects.changed_in(function, function.sym_name.data)
        passed = (self.objects.parameter(function, index) for index in visit.private)
        changed += [traced for traced in passed if traced and not traced.escapes]
        private = {reference for traced in changed for reference in traced.references}
        makers = {traced.maker for traced in changed}
        callees = list(map(_Visit, self._callees.deinitializers(function)))
        for op in function.body.walk():
            problem = self._own_problem(op)
            if problem and not (is_nonvarying and problem == _AS_BITS):
                return _Summary((op, problem), [])
            if self._stores_outside(op, function, private):
                return _Summary((op, "it may be kept in a global, an object or a capture here"), [])
            if isinstance(op, calls.CallInstruction) and not isinstance(op, calls.PartialApplyOp):
                if op in makers or any(self.carries(type_of(value)) for value in op.operands):
                    callees += self._visits(op, private, is_callee=True)
        return _Summary(None, [each._replace(is_nonvarying=is_nonvarying) for each in callees])

    def problem_with(
        self, op: Operation, private: Container[SSAValue] = ()
    ) -> tuple[Operation, str] | None:
        """
        Where and how a varied operand of this op could go where no derivative follows. The op may
        change the `private` objects.
        """
        if problem := self._own_problem(op):
            return op, problem
        if not isinstance(op, calls.CallInstruction) or isinstance(op, calls.PartialApplyOp):
            return None
        pending = list(dict.fromkeys(self._visits(op, private, is_callee=False)))
        seen = set(pending)
        for visit in pending:
            if visit not in self._harmless:
                summary = self._summarize(visit)
                if summary.problem:
                    return summary.problem
                fresh = [f for f in dict.fromkeys(summary.callees) if f not in seen]
                pending += fresh
                seen.update(fresh)
        self._harmless |= seen
        return None
