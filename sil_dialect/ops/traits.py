"""What an instruction does to the ownership of its operands and results.

Traits describe non-trivial values. A value of trivial type, or an address, has no ownership
whatever they say.
"""

from dataclasses import dataclass
from enum import Enum, auto

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation
from xdsl.traits import OpTrait


class OwnershipKind(Enum):
    NONE = "none"
    UNOWNED = "unowned"
    OWNED = "owned"
    GUARANTEED = "guaranteed"
    FORWARDED = "forwarded"
    """Only in traits: the kind of the operands that are used by `FORWARD` or `PROJECT`."""


class Use(Enum):
    NONE = auto()
    """Only a dependency on the definition, as of a type-dependent operand."""
    READ = auto()
    """The value, of any kind, must be alive at the instruction."""
    CONSUME = auto()
    """Ends the lifetime of an owned value."""
    FORWARD = auto()
    """Consumes an owned value or extends a guaranteed one, into results or block arguments."""
    PROJECT = auto()
    """Needs a guaranteed value; the result is guaranteed within the same scope."""
    BORROW = auto()
    """The value must stay alive until the scope that the instruction opens has ended."""
    END_BORROW = auto()
    INTERIOR = auto()
    """The result is an address inside the value, valid while that is alive."""
    TRIVIAL = auto()
    """Takes only values that have no ownership."""


@dataclass(frozen=True)
class Ownership(OpTrait):
    """The kind of the results, and the use of each operand; the last use repeats."""

    result: OwnershipKind = OwnershipKind.NONE
    uses: tuple[Use, ...] = (Use.READ,)

    def result_kind(self, op: Operation, index: int) -> OwnershipKind:
        return self.result

    def operand_use(self, op: Operation, index: int) -> Use:
        return self.uses[min(index, len(self.uses) - 1)]


@dataclass(frozen=True)
class OnlyWithOwnership(OpTrait):
    """The instruction may appear only in `[ossa]` functions."""


@dataclass(frozen=True)
class OnlyWithoutOwnership(OpTrait):
    """The instruction may not appear in `[ossa]` functions."""


READS = Ownership()
CONSUMES = Ownership(OwnershipKind.NONE, (Use.CONSUME, Use.READ))
PRODUCES = Ownership(OwnershipKind.OWNED)
TRANSFERS = Ownership(OwnershipKind.OWNED, (Use.CONSUME,))
FORWARDS = Ownership(OwnershipKind.FORWARDED, (Use.FORWARD,))
PROJECTS = Ownership(OwnershipKind.FORWARDED, (Use.PROJECT,))
POINTS_INSIDE = Ownership(OwnershipKind.NONE, (Use.INTERIOR,))
ALIASES = Ownership(OwnershipKind.UNOWNED)


def result_kind(op: Operation, index: int = 0) -> OwnershipKind:
    """The ownership of a result, were its type not trivial."""
    if isinstance(stated := op.properties.get("forwarding"), StringAttr):
        return OwnershipKind(stated.data)
    return (op.get_trait(Ownership) or READS).result_kind(op, index)


def operand_use(op: Operation, index: int) -> Use:
    if index >= len(op.operands) - len(getattr(op, "type_operands", ())):
        return Use.NONE
    return (op.get_trait(Ownership) or READS).operand_use(op, index)
