"""Linear steps of SIL's stack slots, boxes, loads and stores."""

from xdsl.ir import Operation

from sil_dialect.ops import aggregates, allocations, casts, existentials, lifetimes, memory, packs
from sil_dialect.types import SwiftType, TupleType
from sil_dialect.types.values import pointee, type_of
from silad.passes.autodiff.engine.facts import Facts
from silad.passes.sil.differentiation.context.addresses import array_literal_of, root_of, writers_of
from silad.passes.sil.differentiation.linear.linearization import Linearization, RuleTable, SILRule
from silad.passes.sil.differentiation.linear.steps import Move, Unwrap, Wrap
from silad.passes.sil.differentiation.linear.value_rules import (
    element_place,
    field_place,
    optional_place,
)

MEMORY_RULES = RuleTable()


@MEMORY_RULES.register(allocations.AllocStackOp, allocations.AllocBoxOp)
class _Allocation(SILRule[Operation]):
    def derive(self, op: Operation, lin: Linearization) -> None:
        lin.new_place(op.results[0])


@MEMORY_RULES.register(memory.LoadOp, memory.LoadBorrowOp)
class _Load(SILRule[memory.LoadOp]):
    def describe(self, op: memory.LoadOp, facts: Facts) -> None:
        self.connect(facts, op.operand, op.result)

    def derive(self, op: memory.LoadOp, lin: Linearization) -> None:
        lin.add(Move(lin.new_place(op.result), lin.place(op.operand)))


_Write = memory.Storing | memory.Copying | memory.StoreBorrowOp


@MEMORY_RULES.register(
    memory.StoreOp,
    memory.StoreBorrowOp,
    memory.CopyAddrOp,
    memory.ExplicitCopyAddrOp,
    memory.MarkUnresolvedMoveAddrOp,
)
class _Store(SILRule[_Write]):
    def describe(self, op: _Write, facts: Facts) -> None:
        self.connect(facts, op.source, op.destination)
        facts.writes(op.destination)
        for result in op.results:
            facts.view(op.destination, result)

    def derive(self, op: _Write, lin: Linearization) -> None:
        if target := lin.place(op.destination):
            lin.add(Move(target, lin.place(op.source)))
        for result in op.results:
            lin.alias(result, target)


@MEMORY_RULES.register(memory.TupleAddrConstructorOp)
class _TupleInMemory(SILRule[memory.TupleAddrConstructorOp]):
    """Its operands are the elements of nested tuples too, in order."""

    def _leaves(self, type: SwiftType) -> list[tuple[int, ...]]:
        if not isinstance(type, TupleType):
            return [()]
        return [(i, *path) for i, part in enumerate(type.elements) for path in self._leaves(part)]

    def derive(self, op: memory.TupleAddrConstructorOp, lin: Linearization) -> None:
        whole, paths = lin.new_place(op.destination), self._leaves(pointee(op.destination))
        lin.add(Move(whole, None))
        for element in op.elements:
            # An operand that is itself a tuple stands for all its leaves.
            inner = self._leaves(type_of(element).object_type)
            own, paths = paths[: len(inner)], paths[len(inner) :]
            if source := lin.place(element):
                target, type = whole, pointee(op.destination)
                for index in own[0][: len(own[0]) - len(inner[0])]:
                    target, type = element_place(lin, target, type, index), type.children[index]
                lin.add(Move(target, source))


_Projection = aggregates.StructElementAddrOp | aggregates.TupleElementAddrOp


@MEMORY_RULES.register(aggregates.StructElementAddrOp, aggregates.TupleElementAddrOp)
class _Part(SILRule[_Projection]):
    def _is_followed(self, op: _Projection) -> bool:
        if isinstance(op, aggregates.StructElementAddrOp):
            if self.types.field(pointee(op.operand), op.field.identifier).no_derivative:
                return False
        return bool(self.carrying(op.result))

    def describe(self, op: _Projection, facts: Facts) -> None:
        if self._is_followed(op):
            facts.view(op.operand, op.result)

    def derive(self, op: _Projection, lin: Linearization) -> None:
        if not self._is_followed(op):
            lin.add(Move(lin.new_place(op.result), None))
        elif isinstance(op, aggregates.TupleElementAddrOp):
            whole = lin.new_place(op.operand)
            lin.alias(op.result, element_place(lin, whole, pointee(op.operand), op.index.data))
        else:
            whole = lin.new_place(op.operand)
            lin.alias(op.result, field_place(lin, whole, pointee(op.operand), op.field.identifier))


@MEMORY_RULES.register(aggregates.InitEnumDataAddrOp)
class _FuturePayload(SILRule[aggregates.InitEnumDataAddrOp]):
    def describe(self, op: aggregates.InitEnumDataAddrOp, facts: Facts) -> None:
        self.connect(facts, op.result, op.operand)

    def derive(self, op: aggregates.InitEnumDataAddrOp, lin: Linearization) -> None:
        optional_place(lin, op.operand)


@MEMORY_RULES.register(aggregates.InjectEnumAddrOp)
class _Inject(SILRule[aggregates.InjectEnumAddrOp]):
    def describe(self, op: aggregates.InjectEnumAddrOp, facts: Facts) -> None:
        facts.writes(op.operand)

    def derive(self, op: aggregates.InjectEnumAddrOp, lin: Linearization) -> None:
        if (whole := optional_place(lin, op.operand)) is None:
            return
        users = (use.operation for use in op.operand.uses)
        payloads = [u.result for u in users if isinstance(u, aggregates.InitEnumDataAddrOp)]
        if op.case.identifier == "none" or not any(map(lin.is_active, payloads)):
            lin.add(Move(whole, None))
            return
        first = lin.new_place(next(filter(lin.is_active, payloads)))
        if len(payloads) > 1:
            lin.refuse("an Optional that is filled in place in several ways has no derivative")
        lin.add(Wrap(whole, first))


@MEMORY_RULES.register(aggregates.UncheckedTakeEnumDataAddrOp)
class _PayloadInMemory(SILRule[aggregates.UncheckedTakeEnumDataAddrOp]):
    """The payload's tangent is a copy, which goes back into the Optional's after each change."""

    def describe(self, op: aggregates.UncheckedTakeEnumDataAddrOp, facts: Facts) -> None:
        if writers_of(op.result):
            facts.view(op.operand, op.result)
        else:
            self.connect(facts, op.operand, op.result)

    def derive(self, op: aggregates.UncheckedTakeEnumDataAddrOp, lin: Linearization) -> None:
        if whole := optional_place(lin, op.operand):
            payload = lin.new_place(op.result)
            lin.add(Unwrap(payload, whole))
            for writer in writers_of(op.result):
                lin.add_after(writer, Wrap(whole, payload))


@MEMORY_RULES.register(existentials.ProjectExistentialBoxOp)
class _ErrorInBox(SILRule[existentials.ProjectExistentialBoxOp]):
    """The box is filled after it is made, through this address."""

    def describe(self, op: existentials.ProjectExistentialBoxOp, facts: Facts) -> None:
        super().describe(op, facts)
        box = op.operand
        while isinstance(box.owner, lifetimes.Identity):
            box = box.owner.operand
        self.connect(facts, op.result, box)


@MEMORY_RULES.register(packs.PackElementGetOp, packs.PackElementSetOp, packs.TuplePackElementAddrOp)
class _PackElement(SILRule[Operation]):
    """A pack is the addresses of its elements."""

    def describe(self, op: Operation, facts: Facts) -> None:
        facts.view(*filter(facts.is_reference, (*op.operands, *op.results)))


@MEMORY_RULES.register(casts.PointerToAddressOp, aggregates.RefTailAddrOp)
class _Elements(SILRule[Operation]):
    """Array literals that have a tangent are gone by now. Others, as of `print`, may be varied."""

    def describe(self, op: Operation, facts: Facts) -> None:
        super().describe(op, facts)
        if allocation := array_literal_of(root_of(op.results[0])):
            self.connect(facts, op.results[0], allocation.result)
