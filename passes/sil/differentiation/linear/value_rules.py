"""Linear steps of SIL's copies, aggregates and branches."""

from xdsl.ir import Operation, SSAValue

from sil_dialect.ops import aggregates, allocations, control, lifetimes, memory, move_only
from sil_dialect.types import VOID, SwiftType, TupleType, optional_payload
from sil_dialect.types.values import type_of
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.sil.differentiation.context.floats import WRAPPERS
from silad.passes.sil.differentiation.linear.linearization import Linearization, RuleTable, SILRule
from silad.passes.sil.differentiation.linear.steps import Move, TangentPlace, Unwrap, Wrap

VALUE_RULES = RuleTable()


def element_place(
    lin: Linearization, whole: TangentPlace, type: SwiftType, index: int
) -> TangentPlace:
    assert isinstance(whole.type, TupleType)
    assert isinstance(type, TupleType)
    if whole.type.elements[index] is VOID:
        lin.require_tangent(type.elements[index])
    return whole.part(index, whole.type.elements[index])


def field_place(
    lin: Linearization, whole: TangentPlace, type: SwiftType, name: str
) -> TangentPlace:
    """The tangent of a stored property is the `TangentVector`'s stored property of that name."""
    types, vector = lin.types, whole.type
    what = f"cannot differentiate the property '{type.spelling}.{name}':"
    stored = types.field(type, name).type
    if WRAPPERS.get(stored) is type:
        return whole
    if isinstance(stored, TupleType) or (tangent := lin.tangent_type(stored)) is None:
        lin.refuse(f"{what} its type '{stored.spelling}' is not Differentiable")
    if types.kind(vector) != "struct" or not types.has_layout(vector):
        lin.refuse(f"{what} '{vector.spelling}' is not a struct with stored properties")
    field = next((field for field in types.fields(vector) if field.name == name), None)
    if field is None and lin.has_computed_property(vector, name):
        lin.refuse(f"{what} '{vector.spelling}.{name}' is not a stored property")
    if field is None:
        lin.refuse(f"{what} '{vector.spelling}' has no stored property named '{name}'")
    if types.reduce(field.type, lin.function.function_type.signature) is not tangent:
        lin.refuse(f"{what} '{vector.spelling}.{name}' does not have the type '{tangent.spelling}'")
    return whole.part(name, tangent)


def optional_place(lin: Linearization, enum: SSAValue) -> TangentPlace | None:
    if lin.is_active(enum) and not optional_payload(type_of(enum).object_type):
        lin.refuse("the payload of an enum other than Optional has no derivative")
    return lin.place(enum)


@VALUE_RULES.register(
    lifetimes.BeginBorrowOp,
    lifetimes.BorrowedOp,
    lifetimes.CopyValueOp,
    lifetimes.EndInitLetRefOp,
    lifetimes.ExplicitCopyValueOp,
    lifetimes.MoveValueOp,
    lifetimes.MarkDependenceOp,
    move_only.MarkUnresolvedNonCopyableValueOp,
    move_only.CopyableToMoveonlywrapperOp,
    move_only.CopyableToMoveonlywrapperAddrOp,
    move_only.MoveonlywrapperToCopyableOp,
    move_only.MoveonlywrapperToCopyableAddrOp,
    memory.BeginAccessOp,
    allocations.ProjectBoxOp,
)
class _Same(SILRule[Operation]):
    def describe(self, op: Operation, facts: Facts) -> None:
        facts.same(op.operands[0], op.results[0])

    def derive(self, op: Operation, lin: Linearization) -> None:
        lin.alias(op.results[0], lin.place(op.operands[0]))


@VALUE_RULES.register(aggregates.TupleOp)
class _Tuple(SILRule[aggregates.TupleOp]):
    def derive(self, op: aggregates.TupleOp, lin: Linearization) -> None:
        whole = lin.new_place(op.result)
        lin.add(Move(whole, None))
        for index, element in enumerate(op.elements):
            if place := lin.place(element):
                lin.add(Move(element_place(lin, whole, type_of(op.result), index), place))


@VALUE_RULES.register(aggregates.TupleExtractOp, aggregates.DestructureTupleOp)
class _TupleParts(SILRule[Operation]):
    def derive(self, op: Operation, lin: Linearization) -> None:
        first = op.index.data if isinstance(op, aggregates.TupleExtractOp) else 0
        whole = lin.new_place(op.operands[0])
        for index, part in enumerate(op.results, first):
            if lin.is_active(part):
                lin.alias(part, element_place(lin, whole, type_of(op.operands[0]), index))


@VALUE_RULES.register(aggregates.StructOp)
class _Struct(SILRule[aggregates.StructOp]):
    def _fields(self, op: aggregates.StructOp) -> list[tuple[str, SSAValue]]:
        fields = zip(self.types.fields(type_of(op.result)), op.elements)
        return [(field.name, value) for field, value in fields if not field.no_derivative]

    def describe(self, op: aggregates.StructOp, facts: Facts) -> None:
        for _, value in self._fields(op):
            self.connect(facts, value, op.result)

    def derive(self, op: aggregates.StructOp, lin: Linearization) -> None:
        if op.result.type in WRAPPERS.values():
            lin.alias(op.result, lin.place(op.elements[0]))
            return
        whole = lin.new_place(op.result)
        lin.add(Move(whole, None))
        for name, value in self._fields(op):
            if place := lin.place(value):
                lin.add(Move(field_place(lin, whole, type_of(op.result), name), place))


_Parts = aggregates.StructExtractOp | aggregates.DestructureStructOp


@VALUE_RULES.register(aggregates.StructExtractOp, aggregates.DestructureStructOp)
class _Properties(SILRule[_Parts]):
    def _fields(self, op: _Parts) -> list[tuple[str, SSAValue]]:
        type = type_of(op.operand)
        if isinstance(op, aggregates.DestructureStructOp):
            fields = self.types.fields(type)
        else:
            fields = (self.types.field(type, op.field.identifier),)
        return [(f.name, result) for f, result in zip(fields, op.results) if not f.no_derivative]

    def describe(self, op: _Parts, facts: Facts) -> None:
        for _, result in self._fields(op):
            self.connect(facts, op.operand, result)

    def derive(self, op: _Parts, lin: Linearization) -> None:
        for name, result in self._fields(op):
            if lin.is_active(result) and (whole := lin.place(op.operand)):
                lin.alias(result, field_place(lin, whole, type_of(op.operand), name))


@VALUE_RULES.register(aggregates.EnumOp)
class _Enum(SILRule[aggregates.EnumOp]):
    def derive(self, op: aggregates.EnumOp, lin: Linearization) -> None:
        whole = optional_place(lin, op.result)
        if whole and op.payload:
            lin.add(Wrap(whole, lin.new_place(op.payload)))


@VALUE_RULES.register(aggregates.UncheckedEnumDataOp)
class _Payload(SILRule[aggregates.UncheckedEnumDataOp]):
    def derive(self, op: aggregates.UncheckedEnumDataOp, lin: Linearization) -> None:
        if whole := optional_place(lin, op.operand):
            lin.add(Unwrap(lin.new_place(op.result), whole))


@VALUE_RULES.register(control.SwitchEnumOp)
class _Switch(SILRule[control.SwitchEnumOp]):
    def derive(self, op: control.SwitchEnumOp, lin: Linearization) -> None:
        whole = optional_place(lin, op.operand)
        for target in op.targets:
            for argument in target.args:
                if whole and (place := lin.place(argument)):
                    # The default case gets the enum itself, and the others its payload.
                    step = Move(place, whole) if target is op.default else Unwrap(place, whole)
                    lin.add(step, target)


@VALUE_RULES.register(control.BrOp)
class _Branch(SILRule[control.BrOp]):
    def describe(self, op: control.BrOp, facts: Facts) -> None:
        for value, argument in zip(op.arguments, op.target.args):
            self.connect(facts, value, argument)
            if facts.is_reference(value):
                facts.view(value, argument)

    def derive(self, op: control.BrOp, lin: Linearization) -> None:
        if any(lin.facts.is_reference(value) and lin.is_active(value) for value in op.arguments):
            lin.refuse("an address or a box that is passed to a block has no derivative")
        pairs = zip(op.target.args, op.arguments)
        moves = [
            Move(place, lin.place(v)) for argument, v in pairs if (place := lin.place(argument))
        ]
        targets = {move.target.cell for move in moves}
        # Block arguments change all at once, so one that is also read goes through a copy.
        for index, move in enumerate(moves):
            if move.source and move.source.cell in targets:
                copy = TangentPlace.new(move.source.type)
                lin.add(Move(copy, move.source))
                moves[index] = Move(move.target, copy)
        for move in moves:
            lin.add(move)
