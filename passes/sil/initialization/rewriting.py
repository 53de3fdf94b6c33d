"""Rewrites each access for the state that it finds, consulting flags where that is undecided."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntAttr
from xdsl.ir import SSAValue

from sil_dialect.ops import allocations, memory
from sil_dialect.ops.instruction import Instruction
from sil_dialect.ops.lifetimes import BeginBorrowOp, DestroyValueOp, EndBorrowOp
from sil_dialect.ops.literals import IntegerLiteralOp, MetatypeOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types import INT1, MetatypeType
from sil_dialect.types.attributes import Words
from sil_dialect.types.values import type_of
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.editing.cursor import InsertionCursor, erase
from silad.passes.sil.editing.lifetimes import FrameSlots
from silad.passes.sil.initialization.accesses import WRAPPED_ASSIGNMENTS, AccessKind, VariableAccess
from silad.passes.sil.initialization.states import FILLING, State
from silad.passes.sil.initialization.variables import IN_BOX, SUPERCLASS, VariableElement
from silad.passes.sil.initialization.wrappers import call_initializer, call_setter


def lower_assign(op: memory.AssignOp, types: TypeContext, qualifier: str) -> None:
    if types.is_trivial(type_of(op.source)):
        qualifier = "trivial"
    InsertionCursor(op).add(memory.StoreOp(op.source, op.destination, flags=[qualifier]))
    erase(op)


def _tested_elements(access: VariableAccess, state: State) -> int:
    """The elements whose flags the rewritten access will read."""
    variable = access.variable
    if access.effect is AccessKind.RELEASE and variable.is_instance:
        return state.undecided
    if access.effect in (
        AccessKind.ASSIGN,
        AccessKind.ASSIGN_WRAPPED,
        AccessKind.DESTROY,
        AccessKind.RELEASE,
    ):
        return sum(e.bit for e in variable.select(access.mask & state.undecided) if e.needs_destroy)
    return 0


def _mark_dynamic_lifetime(storage: SSAValue) -> None:
    """Tells swiftc's verifier that paths may meet with the variable in different states."""
    op = storage.owner
    if isinstance(op, allocations.AllocStackOp | allocations.AllocBoxOp):
        op.flag_words = Words(tuple(dict.fromkeys(("dynamic_lifetime", *op.flags))))


class AccessLowering:
    def __init__(self, function: FuncOp, accesses: Sequence[tuple[VariableAccess, State]]):
        self._accesses = accesses
        tested = dict.fromkeys(
            element
            for access, state in accesses
            for element in access.variable.select(_tested_elements(access, state))
        )
        slots = FrameSlots(function)
        self._flags = {element: slots.allocate(INT1) for element in tested}
        for access, state in accesses:
            if _tested_elements(access, state):
                _mark_dynamic_lifetime(access.variable.mark.operand)

    def run(self) -> None:
        for access, _ in self._accesses:
            if access.effect is not AccessKind.READ and self._flags:
                self._update_flags(access)
        # Backwards, so that a block is split at its end and no op moves more than a few times.
        for access, state in reversed(self._accesses):
            match access.effect:
                case AccessKind.ASSIGN:
                    self._assign(access, state)
                case AccessKind.ASSIGN_WRAPPED:
                    self._assign_wrapped(access, state)
                case AccessKind.DESTROY if access.mask & state.empty:
                    self._destroy(InsertionCursor(access.op), access, state, access.op.operands[0])
                    erase(access.op)
                case AccessKind.RELEASE if state.empty:
                    self._release(access, state)
                case _:
                    pass

    def _update_flags(self, access: VariableAccess) -> None:
        following = access.op.next_op
        assert following is not None
        cursor = InsertionCursor(following)
        for element in access.variable.select(access.mask):
            if flag := self._flags.get(element):
                bit = IntAttr(-1 if access.effect in FILLING else 0)
                value = cursor.value(IntegerLiteralOp(type=INT1, value=bit))
                cursor.add(memory.StoreOp(value, flag, flags=["trivial"]))

    def _decide(
        self, cursor: InsertionCursor, element: VariableElement, state: State
    ) -> tuple[InsertionCursor | None, InsertionCursor | None]:
        """Where the element is initialized, and where it is not. None stands for nowhere."""
        if element.bit & state.undecided:
            flag = memory.LoadOp(self._flags[element], flags=["trivial"])
            return cursor.branch(cursor.value(flag))
        return (cursor, None) if element.bit & state.full else (None, cursor)

    def _destroy(
        self, cursor: InsertionCursor, access: VariableAccess, state: State, base: SSAValue
    ) -> None:
        """Destroys those of the accessed elements that are initialized."""
        for element in access.variable.select(access.mask & state.full):
            if element.needs_destroy and (there := self._decide(cursor, element, state)[0]):
                address = access.variable.project(there, base, element.path[len(access.path) :])
                there.add(memory.DestroyAddrOp(address))

    def _assign(self, access: VariableAccess, state: State) -> None:
        op = access.op
        assert isinstance(op, Instruction)
        if not access.mask & state.empty or "trivial" in op.flags:
            return
        self._destroy(InsertionCursor(op), access, state, op.operands[access.operand])
        if isinstance(op, memory.AssignOp):
            lower_assign(op, access.variable.types, "init")
        else:
            op.flag_words = Words(tuple(sorted({*op.flags, "init"} - {"assign"})))

    def _assign_wrapped(self, access: VariableAccess, state: State) -> None:
        op, variable = access.op, access.variable
        assert isinstance(op, WRAPPED_ASSIGNMENTS)
        if not state.empty:
            call_setter(op, variable.types)
            return
        cursor, base = InsertionCursor(op), op.operands[access.operand]
        if variable.is_instance and not access.path:
            assert op.next_op is not None
            base = cursor.value(BeginBorrowOp(base))
            InsertionCursor(op.next_op).add(EndBorrowOp(base))
        self._destroy(cursor, access, state, base)
        call_initializer(op, variable, base)

    def _release(self, access: VariableAccess, state: State) -> None:
        variable, cursor = access.variable, InsertionCursor(access.op)
        if variable.is_derived:
            self._release_derived(cursor, access, state)
        elif variable.is_instance:
            self._release_root(cursor, access, state)
        elif any(element.needs_destroy for element in variable.select(state.empty)):
            self._release_box(cursor, access, state)
        else:
            return
        erase(access.op)

    def _unless_complete(
        self,
        cursor: InsertionCursor,
        access: VariableAccess,
        state: State,
        elements: Sequence[VariableElement],
    ) -> list[InsertionCursor]:
        """Releases as usual where all these elements are initialized. Gives the other places."""
        if any(not element.bit & state.full for element in elements):
            return [cursor]
        undecided = [element for element in elements if element.bit & state.undecided]
        incomplete: list[InsertionCursor] = []
        for element in undecided:
            flag = memory.LoadOp(self._flags[element], flags=["trivial"])
            cursor, missing = cursor.branch(cursor.value(flag))
            incomplete.append(missing)
        cursor.add(DestroyValueOp(access.op.operands[0]))
        return incomplete

    def _release_box(self, cursor: InsertionCursor, access: VariableAccess, state: State) -> None:
        # A complete box may have been captured, so its content is not ours to destroy.
        box = access.op.operands[0]
        elements = [element for element in access.variable.elements if element.needs_destroy]
        for partial in self._unless_complete(cursor, access, state, elements):
            if any(element.bit & state.full for element in elements) and len(elements) > 1:
                borrowed = partial.value(BeginBorrowOp(box))
                self._destroy(
                    partial, access, state, partial.value(allocations.ProjectBoxOp(borrowed))
                )
                partial.add(EndBorrowOp(borrowed))
            partial.add(allocations.DeallocBoxOp(box))

    def _free_instance(
        self, cursor: InsertionCursor, access: VariableAccess, state: State, instance: SSAValue
    ):
        """Frees an instance whose initializer failed. No `deinit` runs."""
        borrowed = cursor.value(BeginBorrowOp(instance))
        self._destroy(cursor, access, state, borrowed)
        cursor.add(EndBorrowOp(borrowed))
        metatype = cursor.value(MetatypeOp(type=MetatypeType(access.variable.type, "thick")))
        cursor.add(allocations.DeallocPartialRefOp(instance, metatype))

    def _release_root(self, cursor: InsertionCursor, access: VariableAccess, state: State) -> None:
        for partial in self._unless_complete(cursor, access, state, access.variable.elements):
            self._free_instance(partial, access, state, access.op.operands[0])

    def _release_derived(
        self, cursor: InsertionCursor, access: VariableAccess, state: State
    ) -> None:
        variable, box = access.variable, access.op.operands[0]
        superclass, in_box = variable.select(variable.mask(SUPERCLASS) | variable.mask(IN_BOX))
        for partial in self._unless_complete(cursor, access, state, [superclass]):
            # If `super.init` failed, it has freed the instance.
            if holding := self._decide(partial, in_box, state)[0]:
                borrowed = holding.value(BeginBorrowOp(box))
                slot = holding.value(allocations.ProjectBoxOp(borrowed))
                instance = holding.value(memory.LoadOp(slot, flags=["take"]))
                holding.add(EndBorrowOp(borrowed))
                self._free_instance(holding, access, state, instance)
            partial.add(allocations.DeallocBoxOp(box))
