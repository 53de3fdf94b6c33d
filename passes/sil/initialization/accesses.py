"""Finds the instructions that read, write or destroy the elements of a variable."""

from dataclasses import dataclass
from enum import Enum, auto

from xdsl.ir import BlockArgument, Operation, SSAValue

from sil_dialect.ops import (
    aggregates,
    allocations,
    calls,
    casts,
    existentials,
    lifetimes,
    literals,
    memory,
    move_only,
    weak,
)
from silad.passes.sil.initialization.variables import IN_BOX, SUPERCLASS, MarkedVariable, Path
from silad.passes.sil.initialization.wrappers import initialized_paths


class AccessKind(Enum):
    READ = auto()
    """Needs the elements initialized, and leaves them so."""
    TAKE = auto()
    INITIALIZE = auto()
    ASSIGN = auto()
    """Initializes, or replaces what is there."""
    ASSIGN_WRAPPED = auto()
    """Calls a setter if all of the variable is initialized, and else an initializing accessor."""
    DESTROY = auto()
    """Destroys whichever of the elements are initialized."""
    RELEASE = auto()
    """Ends the lifetime of the variable's box or instance."""
    FORGET = auto()
    """The elements are uninitialized from here on."""


@dataclass(frozen=True)
class VariableAccess:
    op: Operation
    variable: MarkedVariable
    effect: AccessKind
    mask: int
    operand: int = 0
    path: Path = ()
    """Where in the variable that operand points."""


_SAME_VALUE = (
    lifetimes.BeginBorrowOp,
    lifetimes.CopyValueOp,
    move_only.MarkUnresolvedNonCopyableValueOp,
    move_only.Wrapping,
    move_only.Unwrapping,
    memory.BeginAccessOp,
)
_NO_ACCESS = (
    aggregates.InitEnumDataAddrOp,
    calls.BuiltinOp,
    lifetimes.DestroyValueOp,
    lifetimes.EndBorrowOp,
    lifetimes.ExtendLifetimeOp,
    literals.DebugValueOp,
    literals.ValueMetatypeOp,
    allocations.DeallocStackOp,
    memory.EndAccessOp,
)
_WRITES_SECOND_OPERAND = (memory.Storing, memory.Copying, weak.StoreWeakOp, weak.StoreUnownedOp)
_INITIALIZES = (aggregates.InjectEnumAddrOp, existentials.InitExistentialAddrOp)
WRAPPED_ASSIGNMENTS = (memory.AssignOrInitOp, memory.AssignByWrapperOp)


def _only_feeds_wrapped_assignment(op: Operation) -> bool:
    """Whether it makes the setter closure, which is called only if all is initialized."""
    users = [use.operation for result in op.results for use in result.uses]
    return isinstance(op, calls.PartialApplyOp) and any(
        isinstance(user, WRAPPED_ASSIGNMENTS) for user in users
    )


def _effect_on_address(op: Operation, operand: int) -> AccessKind:
    if isinstance(op, _WRITES_SECOND_OPERAND) and operand == 1:
        initializes = "init" in op.flags or isinstance(op, memory.MarkUnresolvedMoveAddrOp)
        return AccessKind.INITIALIZE if initializes else AccessKind.ASSIGN
    match op:
        case memory.TupleAddrConstructorOp() if operand == 0:
            return AccessKind.INITIALIZE if "init" in op.flags else AccessKind.ASSIGN
        case memory.LoadOp() | memory.Copying() if "take" in op.flags:
            return AccessKind.TAKE
        case memory.DestroyAddrOp():
            return AccessKind.DESTROY
        case casts.UnconditionalCheckedCastAddrOp() if operand == 1:
            return AccessKind.INITIALIZE
        case calls.ApplyOp() if 0 < operand <= len(op.callee_type.indirect_results):
            return AccessKind.INITIALIZE
        case _:
            return AccessKind.INITIALIZE if isinstance(op, _INITIALIZES) else AccessKind.READ


def _comes_from_call(value: SSAValue) -> bool:
    """Whether `self` is what `super.init` returned, not put back because an argument threw."""
    while isinstance(
        value.owner, casts.CastInstruction | aggregates.UncheckedEnumDataOp | lifetimes.Identity
    ):
        value = value.owner.operands[0]
    if isinstance(value, BlockArgument):
        return value.block.first_use is not None
    return isinstance(value.owner, calls.ApplyOp)


class _Collector:
    def __init__(self, variable: MarkedVariable):
        self.variable = variable
        self.found = [VariableAccess(variable.mark, variable, AccessKind.FORGET, variable.mask())]

    def _add(self, op: Operation, effect: AccessKind, mask: int, operand: int = 0, path: Path = ()):
        self.found.append(VariableAccess(op, self.variable, effect, mask, operand, path))

    @staticmethod
    def _uses(value: SSAValue) -> list[tuple[Operation, int]]:
        """The uses that matter, of the value and of its borrows and copies."""
        uses: list[tuple[Operation, int]] = []
        values = [value]
        for current in values:
            for use in current.uses:
                op = use.operation
                if isinstance(op, _SAME_VALUE):
                    values.append(op.result)
                elif not isinstance(op, _NO_ACCESS) and not _only_feeds_wrapped_assignment(op):
                    uses.append((op, use.index))
        return uses

    def collect(self) -> list[VariableAccess]:
        variable, marked = self.variable, self.variable.mark.result
        if variable.is_boxed:
            # A closure that captures the box comes with a `mark_function_escape` of the address.
            for op, _ in self._uses(marked):
                if not isinstance(op, allocations.ProjectBoxOp):
                    continue
                if variable.is_derived:
                    self._self_slot(op.result)
                else:
                    self._address(op.result)
        elif variable.is_instance:
            self._instance(marked)
        else:
            self._address(marked)
        for use in marked.uses:
            if isinstance(use.operation, lifetimes.DestroyValueOp):
                self._add(use.operation, AccessKind.RELEASE, variable.mask())
        return self.found

    def _wrapped_assignment(self, op: Operation, operand: int, path: Path) -> None:
        paths = initialized_paths(op) if isinstance(op, memory.AssignOrInitOp) else [()]
        mask = sum(self.variable.mask(path + inner) for inner in paths)
        self._add(op, AccessKind.ASSIGN_WRAPPED, mask, operand, path)

    def _address(self, root: SSAValue, root_path: Path = ()) -> None:
        pending = [(root, root_path)]
        for address, path in pending:
            enclosing = self.variable.enclosing(path)
            for op, operand in self._uses(address):
                if isinstance(op, aggregates.TupleElementAddrOp):
                    pending.append((op.result, (*path, op.index.data)))
                elif isinstance(op, aggregates.StructElementAddrOp):
                    pending.append((op.result, (*path, op.field.identifier)))
                elif enclosing:
                    self._add(op, AccessKind.READ, enclosing)
                elif isinstance(op, WRAPPED_ASSIGNMENTS) and op.operands[operand] is not op.source:
                    self._wrapped_assignment(op, operand, path)
                else:
                    effect = _effect_on_address(op, operand)
                    self._add(op, effect, self.variable.mask(path), operand, path)

    def _instance(self, reference: SSAValue) -> None:
        for op, operand in self._uses(reference):
            if isinstance(op, aggregates.RefElementAddrOp):
                self._address(op.result, (op.field.identifier,))
            elif isinstance(op, memory.AssignOrInitOp) and operand == 0:
                self._wrapped_assignment(op, operand, ())
            else:
                self._add(op, AccessKind.READ, self.variable.mask())

    def _self_slot(self, address: SSAValue) -> None:
        in_box, superclass = self.variable.mask(IN_BOX), self.variable.mask(SUPERCLASS)
        for op, _ in self._uses(address):
            if isinstance(op, memory.Storing):
                mask = in_box | (superclass if _comes_from_call(op.source) else 0)
                self._add(op, AccessKind.INITIALIZE, mask)
            elif isinstance(op, memory.LoadOp) and "take" in op.flags:
                self._add(op, AccessKind.READ, self.variable.mask() & ~superclass)
                self._add(op, AccessKind.FORGET, in_box)
            elif isinstance(op, memory.LoadOp | memory.LoadBorrowOp):
                self._instance(op.result)
            else:
                self._add(op, AccessKind.READ, self.variable.mask())


def accesses_of(variable: MarkedVariable) -> list[VariableAccess]:
    return _Collector(variable).collect()
