"""Instructions that serve the compiler's own tools: its unit tests, profiler and code generator."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.irdl import irdl_op_definition, prop_def, result_def, traits_def, var_operand_def

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.lifetimes import Effect
from sil_dialect.ops.traits import READS, Ownership, Use
from sil_dialect.types import INT1, AddressType, SwiftType
from sil_dialect.types.attributes import Member
from sil_dialect.typesystem.context import TypeContext


@irdl_op_definition
class SpecifyTestOp(Instruction):
    """The arguments of a test for `sil-opt -test-runner`. Each `%` in them is one of `values`."""

    name = "sil.specify_test"
    SYNTAX: ClassVar = "{specification}"
    specification = prop_def(StringAttr)
    values = var_operand_def()
    traits = traits_def(Ownership(uses=(Use.NONE,)))


@irdl_op_definition
class IncrementProfilerCounterOp(Instruction):
    name = "sil.increment_profiler_counter"
    SYNTAX: ClassVar = "{int:index}, {string:function}, num_counters {int:count}, hash {int:hash}"
    index = prop_def(IntAttr)
    function = prop_def(StringAttr)
    count = prop_def(IntAttr)
    hash = prop_def(IntAttr)
    traits = traits_def(READS)


@irdl_op_definition
class AllocPackMetadataOp(Instruction):
    """Marks where the code generator may put the metadata of a pack on the stack."""

    name = "sil.alloc_pack_metadata"
    SYNTAX: ClassVar = "$allocated"
    allocated = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(self.allocated.object_type)]


@irdl_op_definition
class DeallocPackMetadataOp(Effect):
    name = "sil.dealloc_pack_metadata"


@irdl_op_definition
class HasSymbolOp(Instruction):
    """Whether a weakly linked declaration is there at run time."""

    name = "sil.has_symbol"
    SYNTAX: ClassVar = "#member"
    member = prop_def(Member)
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [INT1]


OPS = [
    SpecifyTestOp,
    IncrementProfilerCounterOp,
    AllocPackMetadataOp,
    DeallocPackMetadataOp,
    HasSymbolOp,
]
