"""Copies, borrows and the ends of lifetimes; reference counts in functions without ownership."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Block, BlockArgument, Operation
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.utils.exceptions import VerifyException

from sil_dialect.function_types import FunctionType
from sil_dialect.ops.instruction import Instruction, Types, expect, object_type, type_of
from sil_dialect.traits import (
    CONSUMES,
    FORWARDS,
    PRODUCES,
    READS,
    TRANSFERS,
    OnlyWithoutOwnership,
    OnlyWithOwnership,
    Ownership,
    OwnershipKind,
    Use,
)
from sil_dialect.types import INT1, AddressType, BoxType, ModifiedType, SwiftType

if TYPE_CHECKING:
    from sil_dialect.typesystem.context import TypeContext


def referent(storage: SwiftType) -> SwiftType:
    """The type behind `@sil_weak`, `@sil_unowned` or `@sil_unmanaged`."""
    return expect(storage, ModifiedType, "reference storage").base


@irdl_op_definition
class ArgumentOp(Instruction):
    """Holds what SIL writes before the type of a block argument, such as `@owned`."""

    name = "sil.argument"
    SYNTAX: ClassVar = (
        "[owned|guaranteed|unowned|reborrow|pointer_escape|noImplicitCopy|_eagerMove|_lexical|"
        "closureCapture|inferredImmutable] %operand"
    )
    operand = operand_def()
    traits = traits_def(Ownership(uses=(Use.NONE,)))


def argument_kind(argument: BlockArgument) -> OwnershipKind:
    """The ownership that a block argument is declared with."""
    for use in argument.uses:
        if isinstance(use.operation, ArgumentOp):
            flags = use.operation.flags
            if "reborrow" in flags:
                return OwnershipKind.GUARANTEED
            return next((kind for kind in OwnershipKind if kind.value in flags), OwnershipKind.NONE)
    return OwnershipKind.NONE


def add_argument(
    block: Block, type: SwiftType, kind: OwnershipKind = OwnershipKind.NONE
) -> BlockArgument:
    """Appends an argument with this ownership to a block."""
    argument = block.insert_arg(type, len(block.args))
    if kind is not OwnershipKind.NONE:
        marker = ArgumentOp(argument, flags=[kind.value])
        if block.first_op:
            block.insert_op_before(marker, block.first_op)
        else:
            block.add_op(marker)
    return argument


class Identity(Instruction):
    """The result is the operand, under another lifetime or with a mark on it."""

    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    result = result_def()

    def infer(self, types: TypeContext) -> Types:
        return [type_of(self.operand)]


class Effect(Instruction):
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()


@irdl_op_definition
class CopyValueOp(Identity):
    name = "sil.copy_value"
    traits = traits_def(PRODUCES, OnlyWithOwnership())

    def check(self, types: TypeContext) -> None:
        object_type(self.operand)


@irdl_op_definition
class ExplicitCopyValueOp(Identity):
    name = "sil.explicit_copy_value"
    traits = traits_def(PRODUCES)


@irdl_op_definition
class CopyBlockOp(Identity):
    name = "sil.copy_block"
    traits = traits_def(PRODUCES)


@irdl_op_definition
class MoveValueOp(Identity):
    name = "sil.move_value"
    SYNTAX: ClassVar = "[allows_diagnostics|lexical|pointer_escape|var_decl] %operand"
    traits = traits_def(TRANSFERS)


@irdl_op_definition
class DestroyValueOp(Effect):
    name = "sil.destroy_value"
    SYNTAX: ClassVar = "[poison|dead_end] %operand"
    traits = traits_def(CONSUMES, OnlyWithOwnership())

    def check(self, types: TypeContext) -> None:
        object_type(self.operand)


@irdl_op_definition
class BeginBorrowOp(Identity):
    name = "sil.begin_borrow"
    SYNTAX: ClassVar = "[lexical|pointer_escape|var_decl|fixed] %operand"
    traits = traits_def(Ownership(OwnershipKind.GUARANTEED, (Use.BORROW,)), OnlyWithOwnership())


@irdl_op_definition
class EndBorrowOp(Effect):
    name = "sil.end_borrow"
    traits = traits_def(Ownership(uses=(Use.END_BORROW,)), OnlyWithOwnership())


@irdl_op_definition
class BorrowedOp(Instruction):
    name = "sil.borrowed"
    SYNTAX: ClassVar = "%operand from (%enclosing)"
    operand = operand_def()
    enclosing = var_operand_def()
    result = result_def()
    traits = traits_def(Ownership(OwnershipKind.FORWARDED, (Use.PROJECT, Use.NONE)))

    def infer(self, types: TypeContext) -> Types:
        return [type_of(self.operand)]


@irdl_op_definition
class EndLifetimeOp(Effect):
    name = "sil.end_lifetime"
    traits = traits_def(CONSUMES)


@irdl_op_definition
class ExtendLifetimeOp(Effect):
    name = "sil.extend_lifetime"
    traits = traits_def(Ownership(uses=(Use.NONE,)))


@irdl_op_definition
class FixLifetimeOp(Effect):
    name = "sil.fix_lifetime"
    traits = traits_def(READS)


@irdl_op_definition
class MarkDependenceOp(Instruction):
    name = "sil.mark_dependence"
    SYNTAX: ClassVar = "[nonescaping|unresolved] %operand on %base"
    operand = operand_def()
    base = operand_def()
    result = result_def()
    traits = traits_def(Ownership(OwnershipKind.FORWARDED, (Use.FORWARD, Use.READ)))

    def infer(self, types: TypeContext) -> Types:
        return [type_of(self.operand)]


@irdl_op_definition
class MarkDependenceAddrOp(Instruction):
    name = "sil.mark_dependence_addr"
    SYNTAX: ClassVar = "[nonescaping|unresolved] %operand on %base"
    operand = operand_def()
    base = operand_def()
    traits = traits_def(READS)


@dataclass(frozen=True)
class _Converted(Ownership):
    def result_kind(self, op: Operation, index: int) -> OwnershipKind:
        assert isinstance(op, UncheckedOwnershipConversionOp)
        return OwnershipKind(op.to_kind.root_reference.data)

    def operand_use(self, op: Operation, index: int) -> Use:
        assert isinstance(op, UncheckedOwnershipConversionOp)
        return Use.CONSUME if op.from_kind.root_reference.data == "owned" else Use.READ


@irdl_op_definition
class UncheckedOwnershipConversionOp(Identity):
    name = "sil.unchecked_ownership_conversion"
    SYNTAX: ClassVar = "%operand, @from_kind to @to_kind"
    from_kind = prop_def(SymbolRefAttr)
    to_kind = prop_def(SymbolRefAttr)
    traits = traits_def(_Converted())

    def check(self, types: TypeContext) -> None:
        for kind in (self.from_kind, self.to_kind):
            if kind.root_reference.data not in ("none", "unowned", "owned", "guaranteed"):
                raise VerifyException(f"{kind} is no kind of ownership")


@irdl_op_definition
class UncheckedOwnershipOp(Identity):
    name = "sil.unchecked_ownership"
    traits = traits_def(FORWARDS)


@irdl_op_definition
class MarkUnresolvedNonCopyableValueOp(Identity):
    name = "sil.mark_unresolved_non_copyable_value"
    SYNTAX: ClassVar = (
        "[strict|consumable_and_assignable|no_consume_or_assign|assignable_but_not_consumable|"
        "initable_but_not_consumable] %operand"
    )
    traits = traits_def(FORWARDS)


@irdl_op_definition
class DropDeinitOp(Identity):
    name = "sil.drop_deinit"
    traits = traits_def(TRANSFERS)


@irdl_op_definition
class BeginDeallocRefOp(Instruction):
    name = "sil.begin_dealloc_ref"
    SYNTAX: ClassVar = "%operand of %allocation"
    operand = operand_def()
    allocation = operand_def()
    result = result_def()
    traits = traits_def(Ownership(OwnershipKind.OWNED, (Use.CONSUME, Use.NONE)))

    def infer(self, types: TypeContext) -> Types:
        return [type_of(self.operand)]


@irdl_op_definition
class EndInitLetRefOp(Identity):
    name = "sil.end_init_let_ref"
    traits = traits_def(TRANSFERS)


def _move_only(type: SwiftType, wrapped: bool) -> SwiftType:
    if isinstance(type, AddressType | BoxType):
        return type.map(lambda inner: _move_only(inner, wrapped))
    if isinstance(type, ModifiedType) and type.modifier == "@moveOnly":
        type = type.base
    return ModifiedType("@moveOnly", type) if wrapped else type


@dataclass(frozen=True)
class _AsFlagged(Ownership):
    def operand_use(self, op: Operation, index: int) -> Use:
        assert isinstance(op, Instruction)
        return Use.CONSUME if "owned" in op.flags else Use.PROJECT

    def result_kind(self, op: Operation, index: int) -> OwnershipKind:
        assert isinstance(op, Instruction)
        return OwnershipKind.OWNED if "owned" in op.flags else OwnershipKind.FORWARDED


class Wrapping(Identity):
    def infer(self, types: TypeContext) -> Types:
        return [_move_only(type_of(self.operand), True)]


class Unwrapping(Identity):
    def infer(self, types: TypeContext) -> Types:
        return [_move_only(type_of(self.operand), False)]


@irdl_op_definition
class CopyableToMoveonlywrapperOp(Wrapping):
    name = "sil.copyable_to_moveonlywrapper"
    SYNTAX: ClassVar = "[owned|guaranteed]! %operand"
    traits = traits_def(_AsFlagged())


@irdl_op_definition
class CopyableToMoveonlywrapperAddrOp(Wrapping):
    name = "sil.copyable_to_moveonlywrapper_addr"
    traits = traits_def(READS)


@irdl_op_definition
class MoveonlywrapperToCopyableOp(Unwrapping):
    name = "sil.moveonlywrapper_to_copyable"
    SYNTAX: ClassVar = "[owned|guaranteed]! %operand"
    traits = traits_def(_AsFlagged())


@irdl_op_definition
class MoveonlywrapperToCopyableAddrOp(Unwrapping):
    name = "sil.moveonlywrapper_to_copyable_addr"
    traits = traits_def(READS)


@irdl_op_definition
class MoveonlywrapperToCopyableBoxOp(Unwrapping):
    name = "sil.moveonlywrapper_to_copyable_box"
    traits = traits_def(FORWARDS)


@irdl_op_definition
class IsUniqueOp(Instruction):
    name = "sil.is_unique"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [INT1]


@irdl_op_definition
class IsEscapingClosureOp(Instruction):
    name = "sil.is_escaping_closure"
    SYNTAX: ClassVar = "[objc] %operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [INT1]


@irdl_op_definition
class DestroyNotEscapedClosureOp(Instruction):
    name = "sil.destroy_not_escaped_closure"
    SYNTAX: ClassVar = "[objc] %operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(CONSUMES)

    def infer(self, types: TypeContext) -> Types:
        return [INT1]


@irdl_op_definition
class BeginCowMutationOp(Instruction):
    name = "sil.begin_cow_mutation"
    SYNTAX: ClassVar = "[native] %operand"
    operand = operand_def()
    is_unique = result_def()
    buffer = result_def()
    traits = traits_def(TRANSFERS)

    def infer(self, types: TypeContext) -> Types:
        return [INT1, object_type(self.operand)]


@irdl_op_definition
class EndCowMutationOp(Identity):
    name = "sil.end_cow_mutation"
    SYNTAX: ClassVar = "[keep_unique] %operand"
    traits = traits_def(TRANSFERS)

    def check(self, types: TypeContext) -> None:
        object_type(self.operand)


@irdl_op_definition
class EndCowMutationAddrOp(Effect):
    name = "sil.end_cow_mutation_addr"
    traits = traits_def(READS)


class Strengthening(Identity):
    traits = traits_def(PRODUCES)

    def infer(self, types: TypeContext) -> Types:
        return [referent(type_of(self.operand))]


@irdl_op_definition
class StrongCopyUnownedValueOp(Strengthening):
    name = "sil.strong_copy_unowned_value"


@irdl_op_definition
class StrongCopyUnmanagedValueOp(Strengthening):
    name = "sil.strong_copy_unmanaged_value"


@irdl_op_definition
class StrongCopyWeakValueOp(Strengthening):
    name = "sil.strong_copy_weak_value"


class Counting(Effect):
    SYNTAX: ClassVar = "[nonatomic] %operand"
    traits = traits_def(READS, OnlyWithoutOwnership())


class CountingReference(Counting):
    def check(self, types: TypeContext) -> None:
        type = type_of(self.operand)
        if isinstance(type, FunctionType) and type.differentiability:
            raise VerifyException(
                "a @differentiable function is an aggregate, not one reference: "
                "use retain_value or release_value"
            )
        if types.is_reference(type) is False:
            raise VerifyException(f"expected a reference, not ${type.spelling}")


@irdl_op_definition
class StrongRetainOp(CountingReference):
    name = "sil.strong_retain"


@irdl_op_definition
class StrongReleaseOp(CountingReference):
    name = "sil.strong_release"


@irdl_op_definition
class RetainValueOp(Counting):
    name = "sil.retain_value"

    def check(self, types: TypeContext) -> None:
        object_type(self.operand)


@irdl_op_definition
class ReleaseValueOp(Counting):
    name = "sil.release_value"

    def check(self, types: TypeContext) -> None:
        object_type(self.operand)


@irdl_op_definition
class RetainValueAddrOp(Counting):
    name = "sil.retain_value_addr"


@irdl_op_definition
class ReleaseValueAddrOp(Counting):
    name = "sil.release_value_addr"


@irdl_op_definition
class UnownedRetainOp(Counting):
    name = "sil.unowned_retain"


@irdl_op_definition
class UnownedReleaseOp(Counting):
    name = "sil.unowned_release"


@irdl_op_definition
class StrongRetainUnownedOp(Counting):
    name = "sil.strong_retain_unowned"


@irdl_op_definition
class UnmanagedRetainValueOp(Counting):
    name = "sil.unmanaged_retain_value"
    traits = traits_def(READS)


@irdl_op_definition
class UnmanagedReleaseValueOp(Counting):
    name = "sil.unmanaged_release_value"
    traits = traits_def(READS)


OPS = [
    ArgumentOp,
    CopyValueOp,
    ExplicitCopyValueOp,
    CopyBlockOp,
    MoveValueOp,
    DestroyValueOp,
    BeginBorrowOp,
    EndBorrowOp,
    BorrowedOp,
    EndLifetimeOp,
    ExtendLifetimeOp,
    FixLifetimeOp,
    MarkDependenceOp,
    MarkDependenceAddrOp,
    UncheckedOwnershipConversionOp,
    UncheckedOwnershipOp,
    MarkUnresolvedNonCopyableValueOp,
    DropDeinitOp,
    BeginDeallocRefOp,
    EndInitLetRefOp,
    CopyableToMoveonlywrapperOp,
    CopyableToMoveonlywrapperAddrOp,
    MoveonlywrapperToCopyableOp,
    MoveonlywrapperToCopyableAddrOp,
    MoveonlywrapperToCopyableBoxOp,
    IsUniqueOp,
    IsEscapingClosureOp,
    DestroyNotEscapedClosureOp,
    BeginCowMutationOp,
    EndCowMutationOp,
    EndCowMutationAddrOp,
    StrongCopyUnownedValueOp,
    StrongCopyUnmanagedValueOp,
    StrongCopyWeakValueOp,
    StrongRetainOp,
    StrongReleaseOp,
    RetainValueOp,
    ReleaseValueOp,
    RetainValueAddrOp,
    ReleaseValueAddrOp,
    UnownedRetainOp,
    UnownedReleaseOp,
    StrongRetainUnownedOp,
    UnmanagedRetainValueOp,
    UnmanagedReleaseValueOp,
]
