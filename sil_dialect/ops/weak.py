"""Weak, unowned and unmanaged references."""

from __future__ import annotations

from typing import ClassVar

from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.lifetimes import Identity
from sil_dialect.ops.traits import PRODUCES, READS
from sil_dialect.types import ModifiedType, SwiftType
from sil_dialect.types.values import expect, pointee, type_of
from sil_dialect.typesystem.context import TypeContext


def referent(storage: SwiftType) -> SwiftType:
    """The type behind `@sil_weak`, `@sil_unowned` or `@sil_unmanaged`."""
    return expect(storage, ModifiedType, "reference storage").base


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


@irdl_op_definition
class LoadWeakOp(Instruction):
    name = "sil.load_weak"
    SYNTAX: ClassVar = "[take] %operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(PRODUCES)

    def infer(self, types: TypeContext) -> Types:
        return [referent(pointee(self.operand))]


@irdl_op_definition
class StoreWeakOp(Instruction):
    name = "sil.store_weak"
    SYNTAX: ClassVar = "%%source to [init] %destination"
    source = operand_def()
    destination = operand_def()
    traits = traits_def(READS)


@irdl_op_definition
class LoadUnownedOp(Instruction):
    name = "sil.load_unowned"
    SYNTAX: ClassVar = "[take] %operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(PRODUCES)

    def infer(self, types: TypeContext) -> Types:
        return [referent(pointee(self.operand))]


@irdl_op_definition
class StoreUnownedOp(Instruction):
    name = "sil.store_unowned"
    SYNTAX: ClassVar = "%%source to [init] %destination"
    source = operand_def()
    destination = operand_def()
    traits = traits_def(READS)


OPS = [
    StrongCopyUnownedValueOp,
    StrongCopyUnmanagedValueOp,
    StrongCopyWeakValueOp,
    LoadWeakOp,
    StoreWeakOp,
    LoadUnownedOp,
    StoreUnownedOp,
]
