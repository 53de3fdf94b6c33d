"""Loads, stores and access scopes."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.utils.exceptions import VerifyException

from sil_dialect.ops.instruction import Instruction, Types, mnemonic
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.ops.traits import (
    CONSUMES,
    FORWARDS,
    PRODUCES,
    READS,
    OnlyWithOwnership,
    Ownership,
    OwnershipKind,
    Use,
)
from sil_dialect.types import AddressType
from sil_dialect.types.attributes import Member
from sil_dialect.types.values import object_type, pointee, type_of
from sil_dialect.typesystem.context import TypeContext, require_type


def _check_qualifier(op: Instruction, choices: str) -> None:
    """A load or store says what it does to ownership exactly if its function is `[ossa]`."""
    if not isinstance(function := op.parent_op(), FuncOp):
        return
    if function.has_ownership and len(op.flags) != 1:
        raise VerifyException(f"'{mnemonic(op)}' needs an ownership qualifier: {choices}")
    if not function.has_ownership and op.flags:
        raise VerifyException(f"[{op.flags[0]}] is not allowed outside an [ossa] function")


@irdl_op_definition
class LoadOp(Instruction):
    name = "sil.load"
    SYNTAX: ClassVar = "[take|copy|trivial] %operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(PRODUCES)

    def infer(self, types: TypeContext) -> Types:
        return [pointee(self.operand)]

    def check(self, types: TypeContext) -> None:
        _check_qualifier(self, "[take], [copy] or [trivial]")


@irdl_op_definition
class LoadBorrowOp(Instruction):
    name = "sil.load_borrow"
    SYNTAX: ClassVar = "[unchecked] %operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(Ownership(OwnershipKind.GUARANTEED), OnlyWithOwnership())

    def infer(self, types: TypeContext) -> Types:
        return [pointee(self.operand)]


class Storing(Instruction):
    source = operand_def()
    destination = operand_def()
    traits = traits_def(CONSUMES)

    def check(self, types: TypeContext) -> None:
        require_type(types, "the stored value", object_type(self.source), pointee(self.destination))


@irdl_op_definition
class StoreOp(Storing):
    name = "sil.store"
    SYNTAX: ClassVar = "%%source to [init|assign|trivial] %destination"

    def check(self, types: TypeContext) -> None:
        _check_qualifier(self, "[init], [assign] or [trivial]")
        super().check(types)


@irdl_op_definition
class AssignOp(Storing):
    """A store that definite initialization has yet to classify."""

    name = "sil.assign"
    SYNTAX: ClassVar = "%%source to [init|reassign|reinit] %destination"


@irdl_op_definition
class StoreBorrowOp(Instruction):
    name = "sil.store_borrow"
    SYNTAX: ClassVar = "%%source to %destination"
    source = operand_def()
    destination = operand_def()
    result = result_def()
    traits = traits_def(Ownership(uses=(Use.BORROW, Use.READ)), OnlyWithOwnership())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(pointee(self.destination))]


@irdl_op_definition
class AssignByWrapperOp(Instruction):
    name = "sil.assign_by_wrapper"
    SYNTAX: ClassVar = (
        "%source to [init|assign|assign_wrapped_value] %destination, init %initializer, set %setter"
    )
    source = operand_def()
    destination = operand_def()
    initializer = operand_def()
    setter = operand_def()
    traits = traits_def(CONSUMES)


@irdl_op_definition
class AssignOrInitOp(Instruction):
    """Sets a wrapped property. `base_kind` is "self" or "local"."""

    name = "sil.assign_or_init"
    SYNTAX: ClassVar = (
        "[init|set|assign=] #field, {word:base_kind} %base, value %source, init %initializer, "
        "set %setter"
    )
    field = prop_def(Member)
    base_kind = prop_def(StringAttr)
    base = operand_def()
    source = operand_def()
    initializer = operand_def()
    setter = operand_def()
    traits = traits_def(Ownership(uses=(Use.READ, Use.CONSUME, Use.READ)))


class Copying(Instruction):
    SYNTAX: ClassVar = "[take] %%source to [init] %destination"
    source = operand_def()
    destination = operand_def()
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        require_type(types, "the source", pointee(self.source), pointee(self.destination))


@irdl_op_definition
class CopyAddrOp(Copying):
    name = "sil.copy_addr"


@irdl_op_definition
class ExplicitCopyAddrOp(Copying):
    name = "sil.explicit_copy_addr"


@irdl_op_definition
class MarkUnresolvedMoveAddrOp(Copying):
    name = "sil.mark_unresolved_move_addr"
    SYNTAX: ClassVar = "%%source to %destination"


@irdl_op_definition
class TupleAddrConstructorOp(Instruction):
    name = "sil.tuple_addr_constructor"
    SYNTAX: ClassVar = "[init|assign]! %destination with (%elements)"
    destination = operand_def()
    elements = var_operand_def()
    traits = traits_def(Ownership(uses=(Use.READ, Use.CONSUME)))


@irdl_op_definition
class DestroyAddrOp(Instruction):
    name = "sil.destroy_addr"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        pointee(self.operand)


@irdl_op_definition
class MarkUninitializedOp(Instruction):
    name = "sil.mark_uninitialized"
    SYNTAX: ClassVar = (
        "[var|rootself|crossmodulerootself|derivedself|derivedselfonly|delegatingself|"
        "delegatingselfallocated|out]! %operand"
    )
    operand = operand_def()
    result = result_def()
    traits = traits_def(FORWARDS)

    def infer(self, types: TypeContext) -> Types:
        return [type_of(self.operand)]


@irdl_op_definition
class MarkFunctionEscapeOp(Instruction):
    name = "sil.mark_function_escape"
    SYNTAX: ClassVar = "%inputs"
    inputs = var_operand_def()
    traits = traits_def(READS)


@irdl_op_definition
class BeginAccessOp(Instruction):
    name = "sil.begin_access"
    SYNTAX: ClassVar = (
        "[init|read|modify|deinit]! [unknown|static|dynamic|unsafe|signed]! "
        "[no_nested_conflict|builtin] %operand"
    )
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(pointee(self.operand))]


@irdl_op_definition
class EndAccessOp(Instruction):
    name = "sil.end_access"
    SYNTAX: ClassVar = "[abort] %operand"
    operand = operand_def()
    traits = traits_def(READS)

    def check(self, types: TypeContext) -> None:
        pointee(self.operand)


@irdl_op_definition
class BeginUnpairedAccessOp(Instruction):
    name = "sil.begin_unpaired_access"
    SYNTAX: ClassVar = (
        "[init|read|modify|deinit]! [unknown|static|dynamic|unsafe]! [no_nested_conflict|"
        "builtin] %operand, %buffer"
    )
    operand = operand_def()
    buffer = operand_def()
    traits = traits_def(READS)


@irdl_op_definition
class EndUnpairedAccessOp(Instruction):
    name = "sil.end_unpaired_access"
    SYNTAX: ClassVar = "[abort] [unknown|static|dynamic|unsafe]! [builtin] %operand"
    operand = operand_def()
    traits = traits_def(READS)


OPS = [
    LoadOp,
    LoadBorrowOp,
    StoreOp,
    AssignOp,
    StoreBorrowOp,
    AssignByWrapperOp,
    AssignOrInitOp,
    CopyAddrOp,
    ExplicitCopyAddrOp,
    MarkUnresolvedMoveAddrOp,
    TupleAddrConstructorOp,
    DestroyAddrOp,
    MarkUninitializedOp,
    MarkFunctionEscapeOp,
    BeginAccessOp,
    EndAccessOp,
    BeginUnpairedAccessOp,
    EndUnpairedAccessOp,
]
