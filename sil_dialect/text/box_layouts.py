"""To swiftc, boxes with different generic layouts differ in type. Ours keep only what they hold."""

from collections.abc import Iterator

from xdsl.ir import Block, Operation, SSAValue

from sil_dialect.ops.aggregates import EnumOp, UncheckedEnumDataOp
from sil_dialect.ops.allocations import AllocBoxOp
from sil_dialect.ops.calls import CallInstruction
from sil_dialect.ops.control import SwitchEnumOp
from sil_dialect.types import (
    BoxType,
    GenericParameter,
    GenericSignature,
    NominalType,
    SwiftType,
)
from sil_dialect.types.attributes import Member
from sil_dialect.types.sil_spelling import SILSpeller
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext


def _cases_holding(box: SSAValue) -> Iterator[tuple[SwiftType, Member]]:
    """The enums, with their cases, that a box is taken from or put into."""
    if isinstance(box.owner, Block):
        for use in box.owner.uses:
            if isinstance(switch := use.operation, SwitchEnumOp) and use.index < len(switch.cases):
                yield type_of(switch.operand), switch.cases.data[use.index]
    elif isinstance(box.owner, UncheckedEnumDataOp):
        yield type_of(box.owner.operand), box.owner.case
    for use in box.uses:
        if isinstance(use.operation, EnumOp):
            yield type_of(use.operation.result), use.operation.case


def _payload_box(value: SSAValue, types: TypeContext, spell: SILSpeller) -> str | None:
    """The box of an indirect case has the layout that its enum declares, whatever it holds."""
    for enum, case in _cases_holding(value):
        declared = types.declaration(enum)
        if isinstance(enum, NominalType) and declared and (bound := enum.substitutions):
            if not (found := types.case(declared.type, case.identifier)).indirect:
                continue
            assert found.payload is not None
            parameters = (p for p in declared.type.substitutions if isinstance(p, GenericParameter))
            signature = GenericSignature(tuple(parameters), types.requirements(declared))
            arguments = tuple(bound[parameter] for parameter in signature.parameters)
            return f"{signature.spelling} {found.payload.spelling} {spell.arguments(arguments)}"
    return None


def _passed_box(box: SSAValue, types: TypeContext, spell: SILSpeller) -> str | None:
    """One that is passed to a generic function has the layout of that function's parameter."""
    aliases = [box]
    for use in (use for alias in aliases for use in alias.uses):
        if not isinstance(call := use.operation, CallInstruction):
            aliases += (result for result in call.results if result.type is box.type)
        elif (signature := call.callee_type.signature) and not call.callee_type.pattern:
            slots = call.passed_slots(call.callee_type)
            declared = slots[use.index - 1].type
            if isinstance(declared, BoxType) and not declared.is_concrete:
                layout, parts = spell.box_layout(declared)
                bound = signature.bind(call.generic_arguments)
                arguments = tuple(types.substitute(part, bound, lowered=False) for part in parts)
                return f"{layout} {spell.arguments(arguments)}"
    return None


def spell_required_layout(value: SSAValue, user: Operation, spell: SILSpeller) -> str | None:
    """The type of a box whose layout is decided by where it comes from or goes."""
    if not isinstance(value.type, BoxType):
        return None
    types = TypeContext.of(user)
    if layout := _payload_box(value, types, spell):
        return layout
    return _passed_box(value, types, spell) if isinstance(value.owner, AllocBoxOp) else None
