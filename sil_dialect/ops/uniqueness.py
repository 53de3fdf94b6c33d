"""Whether a reference is the only one, as copy-on-write and non-escaping closures need to know."""

from __future__ import annotations

from typing import ClassVar

from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.lifetimes import Effect, Identity
from sil_dialect.ops.traits import CONSUMES, READS, TRANSFERS
from sil_dialect.types import INT1
from sil_dialect.types.values import object_type
from sil_dialect.typesystem.context import TypeContext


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


OPS = [
    IsUniqueOp,
    IsEscapingClosureOp,
    DestroyNotEscapedClosureOp,
    BeginCowMutationOp,
    EndCowMutationOp,
    EndCowMutationAddrOp,
]
