"""Copies, borrows and the ends of lifetimes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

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

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import (
    CONSUMES,
    FORWARDS,
    PRODUCES,
    READS,
    TRANSFERS,
    OnlyWithOwnership,
    Ownership,
    OwnershipKind,
    Use,
)
from sil_dialect.types import SwiftType
from sil_dialect.types.values import object_type, type_of
from sil_dialect.typesystem.context import TypeContext

ARGUMENT_KINDS = ("owned", "guaranteed", "unowned")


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

    def check(self, types: TypeContext) -> None:
        function = self.parent_op()
        kinds = [flag for flag in self.flags if flag in ARGUMENT_KINDS]
        if kinds and isinstance(function, FuncOp) and not function.has_ownership:
            raise VerifyException(f"@{kinds[0]} is not allowed outside an [ossa] function")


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
    BeginDeallocRefOp,
    EndInitLetRefOp,
]
