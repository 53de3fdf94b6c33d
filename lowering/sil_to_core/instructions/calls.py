"""Function values and calls: from SIL's conventions to values, and back."""

from collections.abc import Callable, Sequence

from xdsl.ir import Operation, SSAValue

from sil_dialect.mangling.derivatives import is_linear_map
from sil_dialect.ops import calls, literals
from sil_dialect.ownership.storage import ALIASABLE
from sil_dialect.self_order import misplaces_gradients
from sil_dialect.types.functions import Slot
from silad.lowering.abi.shapes import TAG
from silad.lowering.sil_to_core.differentiation.stopping import Stopping
from silad.lowering.sil_to_core.instructions.accesses import note_captures
from silad.lowering.sil_to_core.instructions.globals import addressed_constant
from silad.lowering.sil_to_core.instructions.inline_arrays import addressed_element
from silad.lowering.sil_to_core.instructions.noncopyable import end_on_other_paths
from silad.lowering.sil_to_core.instructions.storage import in_memory
from silad.lowering.sil_to_core.walk.frame import Frame, lowers
from silad.lowering.sil_to_core.walk.functions import Closure, NamedFunction
from silad.lowering.sil_to_core.walk.methods import ClassMethod, ProtocolRequirement
from silad.lowering.sil_to_core.walk.opened_calls import OpenedCall
from silad.lowering.swift_base.building.calls import UNCAUGHT_ERROR, Argument, Call, Suspension
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.elements import has_inline_array
from silad.lowering.swift_base.building.places import Borrowed, Memory, Place, Variable
from silad.lowering.swift_base.model.boundary import is_array
from silad.lowering.swift_base.model.leaves import UNCOUNTED
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Head, Static, Template, Value, split
from silad.lowering.swift_base.source.bodies import (
    decides_soon,
    is_passed_by_address,
    must_not_escape,
    needs_address,
)


def static_result(frame: Frame, op: Operation, head: Head, *parts: Value) -> Value:
    type = frame.type(op.results[0].type)
    return Value(type, (Static(head, type, parts),))


@lowers(literals.FunctionRefOp, literals.DynamicFunctionRefOp)
def function_ref(frame: Frame, op: literals.FunctionReference) -> Value:
    return static_result(frame, op, NamedFunction(op.callee.root_reference.data))


@lowers(calls.WitnessMethodOp)
def witness_method(frame: Frame, op: calls.WitnessMethodOp) -> Value:
    return static_result(frame, op, ProtocolRequirement(op.member, op.formal_type))


@lowers(calls.ClassMethodOp)
def class_method(frame: Frame, op: calls.ClassMethodOp) -> Value:
    return static_result(frame, op, ClassMethod(op.member, op.formal_type))


@lowers(calls.SuperMethodOp)
def super_method(frame: Frame, op: calls.SuperMethodOp) -> Value:
    type = frame.type(op.operand.type)
    parent = (type.arguments[0] if type.kind is TypeKind.METATYPE else type).superclass
    return static_result(frame, op, ClassMethod(op.member, op.formal_type, (), parent))


def _callee(frame: Frame, op: calls.CallInstruction) -> Value:
    callee = frame.value(op.callee)
    if not op.generic_arguments:
        return callee
    if (static := callee.static) is None:
        raise Unsupported("a generic function that is chosen at run time is not supported")
    generics = tuple(map(frame.type, op.generic_arguments))
    opened = {archetype for type in generics for archetype in type.opened}
    if not opened:
        return Value(callee.type, (static.head.specialized(static, generics),))
    if len(opened) > 1:
        raise Unsupported("a call that opens two existentials at once is not supported")
    archetype = opened.pop()
    tag = Value(frame.b.types.raw(TAG), (frame.opened[archetype],))
    return Value(
        callee.type, (Static(OpenedCall(generics, archetype), callee.type, (callee, tag)),)
    )


def _address(frame: Frame, place: Place) -> Value:
    return Value(frame.b.types.address(place.type), in_memory(place).address())


@lowers(calls.PartialApplyOp)
def partial_apply(frame: Frame, op: calls.PartialApplyOp) -> Value:
    if misplaces_gradients(op):
        return frame.value(op.arguments[0]).as_type(frame.type(op.result.type))
    b, callee, borrows = frame.b, _callee(frame, op), "on_stack" in op.flags
    note_captures(frame, op)
    captures: list[Value] = []
    for operand, slot in zip(op.arguments, op.passed_slots(op.callee_type)):
        if slot.is_inout:
            captures.append(_address(frame, frame.place(operand)))
        elif not slot.is_indirect:
            value = frame.value(operand)
            captures.append(b.copy(value) if borrows or frame.is_uncounted(value.type) else value)
        elif borrows or isinstance(frame.place(operand), Borrowed):
            captures.append(b.copy(frame.place(operand).load()))
        else:
            captures.append(frame.place(operand).take())
    closure = static_result(frame, op, Closure(), callee, *captures)
    # Only an object has a count, which tells whether a copy has outlived the variables it borrows.
    if must_not_escape(op) and UNCOUNTED in Template.of(closure, []).leaves:
        return b.stored(closure)
    return frame.with_one_count(closure, op.result)


def _adds_tangents(frame: Frame, op: calls.CallInstruction) -> bool:
    method = op.callee.owner
    if not isinstance(method, calls.WitnessMethodOp) or method.member.identifier != "+=":
        return False
    return is_linear_map(frame.function.sym_name.data)


class _CallSite:
    """Emits a call instruction, with its arguments as values, and keeps the callee's exits."""

    def __init__(
        self, frame: Frame, op: calls.CallInstruction, direct: Sequence[Type], error: Type | None
    ):
        self.frame = frame
        self.op = op
        self.slots = op.callee_type.results
        self.after: list[Callable[[], None]] = []
        """What is emitted at each exit of the call."""
        note_captures(frame, op)
        type, operands = op.callee_type, op.arguments
        hidden = len(operands) - len(type.parameters)
        self.outputs = [frame.place(address) for address in operands[:hidden]]
        arguments = list(map(self._argument, operands[hidden:], type.parameters))
        if type.error and type.error.is_indirect:
            error = self.outputs[-1].type
        access = None
        if type.coroutine:
            self.types = list(direct)
            access = "modify" if any(slot.is_inout for slot in type.yields) else "read"
        else:
            places, values = iter(self.outputs), iter(direct)
            self.types = [next(places).type if s.is_indirect else next(values) for s in self.slots]
        if error is not None and error.name == "Never":
            error = None
        self.call = Call(frame.b, arguments, frame.b.types.tuple(*self.types), error, access)
        callee = _callee(frame, op)
        if type.representation == "callee_owned":
            self.after.append(lambda: frame.b.destroy(callee))
        outer = frame.b.adds_tangents
        frame.b.adds_tangents |= _adds_tangents(frame, op)
        invoke(self.call, callee)
        frame.b.adds_tangents = outer

    def _argument(self, operand: SSAValue, slot: Slot) -> Argument:
        frame = self.frame
        if not slot.is_indirect:
            return Argument(frame.value(operand), slot.is_consumed)
        place = frame.place(operand)
        if slot.convention == ALIASABLE and isinstance(place, Memory):
            return Argument(_address(frame, place))
        if is_passed_by_address(self.op, slot):
            if has_inline_array(place.type) or (isinstance(place, Memory) and place.is_addressable):
                return Argument(_address(frame, place))
        if slot.is_consumed:
            end_on_other_paths(frame, self.op, operand)
        if not slot.is_inout:
            return Argument(place.take() if slot.is_consumed else place.load(), slot.is_consumed)
        if not isinstance(place, Stopping):
            return Argument(place)
        # The callee may write behind a reference, so all is stopped once it has finished.
        local = frame.b.variable(place.type)
        callee = self.op.callee_type
        gives_nothing = not (callee.results or callee.yields) and (
            sum(parameter.is_inout for parameter in callee.parameters) == 1
        )
        # Frozen elements could not be stored in the copy that `append` would make.
        local.store((place.inner if gives_nothing and is_array(place.type) else place).take())
        self.after.append(lambda: place.store(local.load()))
        return Argument(local)

    def end(self) -> None:
        for action in self.after:
            action()

    def deliver(self, result: Value, type: Type) -> Value:
        """Stores the indirect results, and gives the direct ones as one value."""
        self.end()
        if not self.outputs:
            return Value(type, result.atoms)
        places, direct = iter(self.outputs), list[Value]()
        for slot, value in zip(self.slots, split(result.atoms, self.types)):
            if slot.is_indirect:
                next(places).store(value)
            else:
                direct.append(value)
        return self.frame.b.make(type, direct)


def _direct_results(op: calls.CallInstruction, type: Type) -> Sequence[Type]:
    return [type] if len(op.callee_type.direct_results) == 1 else type.arguments


@lowers(calls.ApplyOp)
def apply(frame: Frame, op: calls.ApplyOp) -> Value | Place | None:
    if (constant := addressed_constant(frame, op)) is not None:
        return constant
    if (element := addressed_element(frame, op)) is not None:
        return element
    type = frame.type(op.result.type)
    site = _CallSite(frame, op, _direct_results(op, type), None)
    for _ in site.call.each_throw():
        frame.b.trap(UNCAUGHT_ERROR)
    if len(site.call.outcome.returned) < 2 or not decides_soon(op):
        return frame.with_one_count(site.deliver(site.call.merged(), type), op.result)
    # The rest of the block is emitted at each exit, where its branch may be decided already.
    for result in site.call.each_return():
        frame.meanings[op.result] = frame.with_one_count(site.deliver(result, type), op.result)
        frame.lower_from(op.next_op)
    return None


@lowers(calls.TryApplyOp)
def try_apply(frame: Frame, op: calls.TryApplyOp) -> None:
    type = frame.type(op.normal.args[0].type)
    error = frame.type(op.error.args[0].type) if op.error.args else None
    site = _CallSite(frame, op, _direct_results(op, type), error)
    for result in site.call.each_return():
        frame.jump(op.normal, site.deliver(result, type).atoms)
    for thrown in site.call.each_throw():
        site.end()
        if not op.error.args:
            site.outputs[-1].store(thrown)
        frame.jump(op.error, thrown.atoms)


@lowers(calls.BeginApplyOp)
def begin_apply(frame: Frame, op: calls.BeginApplyOp) -> None:
    b, slots = frame.b, op.callee_type.yields
    types = [
        frame.pointee(value) if slot.is_indirect else frame.type(value.type)
        for value, slot in zip(op.yielded, slots)
    ]
    site = _CallSite(frame, op, types, None)
    if (suspension := site.call.outcome.suspension) is None:
        if b.reachable or site.call.outcome.returned:
            raise Unsupported("expected a coroutine")
        return
    moved: list[tuple[Place, Memory]] = []
    for value, slot, lent in zip(op.yielded, slots, suspension.yields):
        if isinstance(lent, Variable) and slot.is_inout and needs_address(value):
            frame.meanings[value] = memory = b.slot(lent.type)
            memory.store(lent.load())
            moved.append((lent, memory))
        elif isinstance(lent, Place):
            frame.meanings[value] = lent if slot.is_indirect else lent.load()
        else:
            frame.meanings[value] = Borrowed(b, lent) if slot.is_indirect else lent

    def resume(aborted: bool) -> None:
        for variable, memory in moved:
            variable.store(memory.load())
            frame.deallocate(memory)
        suspension.resume(aborted)
        site.call.destroy_arguments()
        site.end()

    for token in op.results[len(slots) :]:
        frame.meanings[token] = Suspension((), resume)


@lowers(calls.EndApplyOp, calls.AbortApplyOp)
def end_apply(frame: Frame, op: Operation) -> Value | None:
    suspension = frame.meanings[op.operands[0]]
    assert isinstance(suspension, Suspension)
    suspension.resume(isinstance(op, calls.AbortApplyOp))
    return Value(frame.b.types.void, ()) if op.results else None
