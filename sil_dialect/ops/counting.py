"""Reference counts, which functions without ownership keep by hand."""

from __future__ import annotations

from typing import ClassVar

from xdsl.irdl import irdl_op_definition, traits_def
from xdsl.utils.exceptions import VerifyException

from sil_dialect.ops.lifetimes import Effect
from sil_dialect.ops.traits import READS, OnlyWithoutOwnership
from sil_dialect.types.functions import FunctionType
from sil_dialect.types.values import object_type, type_of
from sil_dialect.typesystem.context import TypeContext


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
class UnmanagedRetainValueOp(Effect):
    name = "sil.unmanaged_retain_value"
    SYNTAX: ClassVar = Counting.SYNTAX


@irdl_op_definition
class UnmanagedReleaseValueOp(Effect):
    name = "sil.unmanaged_release_value"
    SYNTAX: ClassVar = Counting.SYNTAX


OPS = [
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
