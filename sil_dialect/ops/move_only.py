"""Values that cannot be copied, and the wrapper that makes a copyable value one of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from xdsl.ir import Operation
from xdsl.irdl import irdl_op_definition, traits_def

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.lifetimes import Identity
from sil_dialect.ops.traits import FORWARDS, READS, TRANSFERS, Ownership, OwnershipKind, Use
from sil_dialect.types import AddressType, BoxType, ModifiedType, SwiftType
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext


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


OPS = [
    MarkUnresolvedNonCopyableValueOp,
    DropDeinitOp,
    CopyableToMoveonlywrapperOp,
    CopyableToMoveonlywrapperAddrOp,
    MoveonlywrapperToCopyableOp,
    MoveonlywrapperToCopyableAddrOp,
    MoveonlywrapperToCopyableBoxOp,
]
