"""Parameter packs."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import IntAttr, StringAttr
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from sil_dialect.ops.instruction import Instruction, Types
from sil_dialect.ops.traits import READS
from sil_dialect.types import TOKEN, WORD, AddressType, BuiltinType, GenericSignature, SwiftType
from sil_dialect.types.attributes import TypeList, Words
from sil_dialect.typesystem.context import TypeContext

PACK_INDEX = BuiltinType("PackIndex")


@irdl_op_definition
class AllocPackOp(Instruction):
    name = "sil.alloc_pack"
    SYNTAX: ClassVar = "$allocated"
    allocated = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(self.allocated)]


@irdl_op_definition
class DeallocPackOp(Instruction):
    name = "sil.dealloc_pack"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(READS)


@irdl_op_definition
class PackLengthOp(Instruction):
    name = "sil.pack_length"
    SYNTAX: ClassVar = "$~pack"
    pack = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [WORD]


@irdl_op_definition
class ScalarPackIndexOp(Instruction):
    name = "sil.scalar_pack_index"
    SYNTAX: ClassVar = "{int:index} of $~pack"
    index = prop_def(IntAttr)
    pack = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [PACK_INDEX]


@irdl_op_definition
class DynamicPackIndexOp(Instruction):
    name = "sil.dynamic_pack_index"
    SYNTAX: ClassVar = "%%operand of $~pack"
    operand = operand_def()
    pack = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [PACK_INDEX]


@irdl_op_definition
class PackPackIndexOp(Instruction):
    name = "sil.pack_pack_index"
    SYNTAX: ClassVar = "{int:index}, %%operand of $~pack"
    index = prop_def(IntAttr)
    operand = operand_def()
    pack = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [PACK_INDEX]


@irdl_op_definition
class OpenPackElementOp(Instruction):
    name = "sil.open_pack_element"
    SYNTAX: ClassVar = (
        "%%operand of {named_signature} at {substitutions}, shape $shape, uuid {string:identity}"
    )
    operand = operand_def()
    signature = prop_def(GenericSignature)
    generic_names = opt_prop_def(Words)
    """Those of `signature`, unless they are the function's. `shape` and the elements use them."""
    substitutions = opt_prop_def(TypeList)
    shape = prop_def(SwiftType)
    identity = prop_def(StringAttr)
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [TOKEN]


@irdl_op_definition
class PackElementGetOp(Instruction):
    name = "sil.pack_element_get"
    SYNTAX: ClassVar = "%%index of %pack as $result"
    index = operand_def()
    pack = operand_def()
    result = result_def()
    traits = traits_def(READS)


@irdl_op_definition
class PackElementSetOp(Instruction):
    name = "sil.pack_element_set"
    SYNTAX: ClassVar = "%source into %%index of %pack"
    source = operand_def()
    index = operand_def()
    pack = operand_def()
    traits = traits_def(READS)


@irdl_op_definition
class TuplePackElementAddrOp(Instruction):
    name = "sil.tuple_pack_element_addr"
    SYNTAX: ClassVar = "%%index of %operand as $result"
    index = operand_def()
    operand = operand_def()
    result = result_def()
    traits = traits_def(READS)


OPS = [
    AllocPackOp,
    DeallocPackOp,
    PackLengthOp,
    ScalarPackIndexOp,
    DynamicPackIndexOp,
    PackPackIndexOp,
    OpenPackElementOp,
    PackElementGetOp,
    PackElementSetOp,
    TuplePackElementAddrOp,
]
