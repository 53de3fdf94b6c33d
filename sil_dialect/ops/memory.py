"""Allocation, loads, stores and access scopes."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure

from sil_dialect.attributes import Member, TypeList, Words
from sil_dialect.ops.instruction import (
    Instruction,
    Types,
    expect,
    object_type,
    pointee,
    require_type,
    segments,
    type_of,
)
from sil_dialect.ops.lifetimes import referent
from sil_dialect.traits import (
    CONSUMES,
    FORWARDS,
    POINTS_INSIDE,
    PRODUCES,
    READS,
    OnlyWithOwnership,
    Ownership,
    OwnershipKind,
    Use,
)
from sil_dialect.types import RAW_POINTER, WORD, AddressType, BoxType, SwiftType

if TYPE_CHECKING:
    from sil_dialect.typesystem.context import TypeContext


@irdl_op_definition
class AllocStackOp(Instruction):
    name = "sil.alloc_stack"
    SYNTAX: ClassVar = (
        "[dynamic_lifetime|non_nested|lexical|var_decl|moveable_value_debuginfo] "
        "$allocated{variable}"
    )
    allocated = prop_def(SwiftType)
    variable = opt_prop_def(Words)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(self.allocated)]


@irdl_op_definition
class DeallocStackOp(Instruction):
    name = "sil.dealloc_stack"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(READS)


@irdl_op_definition
class AllocBoxOp(Instruction):
    name = "sil.alloc_box"
    SYNTAX: ClassVar = (
        "[dynamic_lifetime|reflection|pointer_escape|moveable_value_debuginfo|"
        "inferred_immutable] $result{variable}"
    )
    variable = opt_prop_def(Words)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(PRODUCES)

    def check(self, types: TypeContext) -> None:
        expect(type_of(self.result), BoxType, "a box")


@irdl_op_definition
class ProjectBoxOp(Instruction):
    name = "sil.project_box"
    SYNTAX: ClassVar = "%operand, 0"
    operand = operand_def()
    result = result_def()
    traits = traits_def(POINTS_INSIDE, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(expect(type_of(self.operand), BoxType, "a box").content)]


@irdl_op_definition
class DeallocBoxOp(Instruction):
    name = "sil.dealloc_box"
    SYNTAX: ClassVar = "[dead_end] %operand"
    operand = operand_def()
    traits = traits_def(CONSUMES)


@irdl_op_definition
class AllocRefOp(Instruction):
    name = "sil.alloc_ref"
    SYNTAX: ClassVar = "[objc|bare|stack] {tail} $result"
    tail_types = opt_prop_def(TypeList)
    tail_counts = var_operand_def()
    type_operands = var_operand_def()
    irdl_options = segments()
    result = result_def()
    traits = traits_def(PRODUCES)


@irdl_op_definition
class AllocRefDynamicOp(Instruction):
    name = "sil.alloc_ref_dynamic"
    SYNTAX: ClassVar = "[objc|stack] {tail} %metatype, $result"
    tail_types = opt_prop_def(TypeList)
    tail_counts = var_operand_def()
    metatype = operand_def()
    type_operands = var_operand_def()
    irdl_options = segments()
    result = result_def()
    traits = traits_def(PRODUCES)


@irdl_op_definition
class DeallocRefOp(Instruction):
    name = "sil.dealloc_ref"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(CONSUMES)


@irdl_op_definition
class DeallocStackRefOp(Instruction):
    name = "sil.dealloc_stack_ref"
    SYNTAX: ClassVar = "%operand"
    operand = operand_def()
    traits = traits_def(Ownership(uses=(Use.NONE,)))


@irdl_op_definition
class DeallocPartialRefOp(Instruction):
    name = "sil.dealloc_partial_ref"
    SYNTAX: ClassVar = "%operand, %metatype"
    operand = operand_def()
    metatype = operand_def()
    traits = traits_def(CONSUMES)


@irdl_op_definition
class LoadOp(Instruction):
    name = "sil.load"
    SYNTAX: ClassVar = "[take|copy|trivial] %operand"
    operand = operand_def()
    result = result_def()
    traits = traits_def(PRODUCES)

    def infer(self, types: TypeContext) -> Types:
        return [pointee(self.operand)]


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
    SYNTAX: ClassVar = "%source to [init|assign|trivial] %destination"


@irdl_op_definition
class AssignOp(Storing):
    """A store that definite initialization has yet to classify."""

    name = "sil.assign"
    SYNTAX: ClassVar = "%source to [init|reassign|reinit] %destination"


@irdl_op_definition
class StoreBorrowOp(Instruction):
    name = "sil.store_borrow"
    SYNTAX: ClassVar = "%source to %destination"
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
    SYNTAX: ClassVar = "[take] %source to [init] %destination"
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
    SYNTAX: ClassVar = "%source to %destination"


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


@irdl_op_definition
class IndexAddrOp(Instruction):
    name = "sil.index_addr"
    SYNTAX: ClassVar = "[stack_protection|projection] %base, %index"
    base = operand_def()
    index = operand_def()
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(pointee(self.base))]


@irdl_op_definition
class TailAddrOp(Instruction):
    name = "sil.tail_addr"
    SYNTAX: ClassVar = "%base, %index, $element"
    base = operand_def()
    index = operand_def()
    element = prop_def(SwiftType)
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [AddressType(self.element)]


@irdl_op_definition
class IndexRawPointerOp(Instruction):
    name = "sil.index_raw_pointer"
    SYNTAX: ClassVar = "%base, %index"
    base = operand_def()
    index = operand_def()
    result = result_def()
    traits = traits_def(READS, Pure())

    def infer(self, types: TypeContext) -> Types:
        return [RAW_POINTER]


@irdl_op_definition
class BindMemoryOp(Instruction):
    name = "sil.bind_memory"
    SYNTAX: ClassVar = "%base, %count to $bound"
    base = operand_def()
    count = operand_def()
    bound = prop_def(SwiftType)
    type_operands = var_operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [WORD]


@irdl_op_definition
class RebindMemoryOp(Instruction):
    name = "sil.rebind_memory"
    SYNTAX: ClassVar = "%base to %token"
    base = operand_def()
    token = operand_def()
    result = result_def()
    traits = traits_def(READS)

    def infer(self, types: TypeContext) -> Types:
        return [WORD]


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
    SYNTAX: ClassVar = "%source to [init] %destination"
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
    SYNTAX: ClassVar = "%source to [init] %destination"
    source = operand_def()
    destination = operand_def()
    traits = traits_def(READS)


OPS = [
    AllocStackOp,
    DeallocStackOp,
    AllocBoxOp,
    ProjectBoxOp,
    DeallocBoxOp,
    AllocRefOp,
    AllocRefDynamicOp,
    DeallocRefOp,
    DeallocStackRefOp,
    DeallocPartialRefOp,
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
    IndexAddrOp,
    TailAddrOp,
    IndexRawPointerOp,
    BindMemoryOp,
    RebindMemoryOp,
    LoadWeakOp,
    StoreWeakOp,
    LoadUnownedOp,
    StoreUnownedOp,
]
