"""Class instances, existentials and casts."""

from xdsl.ir import Operation, SSAValue

from ad_dialect import runtime as rt
from sil_dialect.ops import (
    aggregates,
    allocations,
    casts,
    existentials,
    lifetimes,
    literals,
    memory,
)
from silad.lowering.sil_to_core.differentiation.stopping import property_place
from silad.lowering.sil_to_core.walk.frame import Frame, Meaning, lowers
from silad.lowering.swift_base.building.builder import PAYLOAD, ValueBuilder
from silad.lowering.swift_base.building.calls import Argument, Call
from silad.lowering.swift_base.building.dispatch import Body, dispatch
from silad.lowering.swift_base.building.existentials import (
    box,
    metatype_value,
    new_box,
    type_tag,
    unbox,
)
from silad.lowering.swift_base.building.instances import (
    forget_fields,
    instance_field,
    new_instance,
    target_of,
    weak_cell_of,
)
from silad.lowering.swift_base.building.places import Borrowed, Memory, Place
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.model.types import Type, TypeKind
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Atom, Value
from silad.lowering.swift_library.language.casts import cast


@lowers(allocations.AllocRefOp)
def alloc_ref(frame: Frame, op: allocations.AllocRefOp) -> Value:
    if op.tail_counts:
        raise Unsupported("an instance with elements after its properties is not supported")
    return new_instance(frame.b, frame.type(op.result.type))


@lowers(allocations.AllocRefDynamicOp)
def alloc_ref_dynamic(frame: Frame, op: allocations.AllocRefDynamicOp) -> Value:
    b, declared = frame.b, frame.type(op.result.type)

    def case(type: Type) -> Body | None:
        if not type.inherits(declared):
            return None
        return lambda call: call.finish(new_instance(call.b, type).atoms)

    call = Call(b, (), declared)
    dispatch(call, "allocate", frame.value(op.metatype).ssa, b.program.dynamic_types, case)
    return call.merged()


@lowers(lifetimes.BeginDeallocRefOp)
def begin_deallocation(frame: Frame, op: lifetimes.BeginDeallocRefOp) -> Value:
    b, instance = frame.b, frame.value(op.operand)
    if b.types.finalizes:
        target_of(b, weak_cell_of(b, instance.ssa)).write(0, b.null)
    return instance


@lowers(allocations.DeallocRefOp)
def deallocate_instance(frame: Frame, op: allocations.DeallocRefOp) -> None:
    """Without ownership, a field that has been loaded and released still holds its reference."""
    forget_fields(frame.b, instance := frame.value(op.operand))
    frame.b.release(instance.ssa)


@lowers(existentials.DeallocExistentialBoxOp)
def deallocate(frame: Frame, op: Operation) -> None:
    """The destructor finds null wherever nothing is left to release."""
    frame.b.release(frame.value(op.operands[0]).ssa)


@lowers(allocations.DeallocPartialRefOp)
def abandon_instance(frame: Frame, op: allocations.DeallocPartialRefOp) -> None:
    """After a failed initializer no `deinit` runs, but those of the fields that were set do."""
    b, instance = frame.b, frame.value(op.operand)
    if not frame.function.has_ownership:
        # The fields of this class and its superclasses have been released, perhaps after a load.
        forget_fields(b, instance.as_type(frame.type(op.operands[1].type).arguments[0]))

    def case(type: Type) -> Body | None:
        def destroy_fields(c: Context, object: Value) -> None:
            target_of(c.b, weak_cell_of(c.b, object.ssa)).write(0, c.b.null)
            level: Type | None = type
            while level is not None:
                inherited = len(level.superclass.fields) if level.superclass else 0
                for index in range(inherited, len(level.fields)):
                    instance_field(c.b, object.as_type(type), index).destroy()
                level = level.superclass

        is_possible = type.inherits(instance.type)
        return (lambda call: Context(call).run(destroy_fields)) if is_possible else None

    if b.types.finalizes:
        call = Call(b, [Argument(instance)], b.types.void)
        dispatch(call, "abandon", b.tag_of(instance.ssa), b.program.dynamic_types, case)
        call.merged()
    b.release(instance.ssa)


@lowers(aggregates.RefElementAddrOp)
def ref_element(frame: Frame, op: aggregates.RefElementAddrOp) -> Place:
    instance, name = frame.value(op.operand), op.field.identifier
    place = instance_field(frame.b, instance, name)
    return property_place(place, instance.type.field(name))


@lowers(literals.ValueMetatypeOp, existentials.ExistentialMetatypeOp)
def type_of(frame: Frame, op: Operation) -> Value:
    b, type, meaning = frame.b, frame.type(op.results[0].type), frame.meanings[op.operands[0]]
    if not type.leaves:
        return metatype_value(b, type)
    value = meaning.load() if isinstance(meaning, Place) else frame.value(op.operands[0])
    return Value(type, (b.tag_of(value.ssa),))


@lowers(existentials.InitExistentialAddrOp)
def init_existential(frame: Frame, op: existentials.InitExistentialAddrOp) -> Place:
    place, type = frame.place(op.operand), frame.pointee(op.result)
    if type.is_tagged:
        return place.part(type, 0)
    payload = new_box(frame.b, type)
    place.write(0, payload.object)
    return payload


@lowers(existentials.DeinitExistentialAddrOp)
def deinit_existential(frame: Frame, op: existentials.DeinitExistentialAddrOp) -> None:
    frame.place(op.operand).destroy()


@lowers(existentials.InitExistentialRefOp)
def init_existential_ref(frame: Frame, op: existentials.InitExistentialRefOp) -> Value:
    return frame.value(op.operand).as_type(frame.type(op.result.type))


@lowers(existentials.InitExistentialMetatypeOp)
def init_existential_metatype(frame: Frame, op: existentials.InitExistentialMetatypeOp) -> Value:
    metatype = frame.value(op.operand)
    tag = metatype.ssa if metatype.atoms else type_tag(frame.b, metatype.type.arguments[0])
    return Value(frame.type(op.result.type), (tag,))


@lowers(existentials.AllocExistentialBoxOp)
def alloc_error(frame: Frame, op: existentials.AllocExistentialBoxOp) -> Value:
    b, type = frame.b, frame.type(op.concrete_type)
    return Value(
        frame.type(op.result.type), (b.null if type.is_tagged else new_box(b, type).object,)
    )


class _OwnBox(Place):
    """The contents of an error's box that is an SSA value. Writing an instance defines that."""

    def __init__(self, frame: Frame, box: SSAValue, type: Type):
        super().__init__(frame.b, type)
        self._frame = frame
        self._box = box

    def read(self, leaf: int) -> Atom:
        return self._frame.value(self._box).ssa

    def write(self, leaf: int, atom: Atom) -> None:
        self._frame.meanings[self._box] = Value(self._frame.type(self._box.type), (atom,))

    def part(self, type: Type, start: int) -> Place:
        return _OwnBox(self._frame, self._box, type)


@lowers(existentials.ProjectExistentialBoxOp)
def project_error(frame: Frame, op: existentials.ProjectExistentialBoxOp) -> Place:
    type = frame.type(op.concrete_type)
    if not type.is_tagged:
        return Memory(frame.b, type, frame.value(op.operand).ssa, PAYLOAD)
    # A class instance is its own box, so it goes straight to where the box is stored, if it is.
    if isinstance(store := op.next_op, memory.StoreOp) and store.source is op.operand:
        return frame.place(store.destination).part(type, 0)
    return _OwnBox(frame, op.operand, type)


@lowers(
    existentials.OpenExistentialAddrOp,
    existentials.OpenExistentialBoxOp,
    existentials.OpenExistentialBoxValueOp,
    existentials.OpenExistentialMetatypeOp,
    existentials.OpenExistentialRefOp,
)
def open_(frame: Frame, op: existentials.Opening) -> Meaning:
    b, type, meaning = frame.b, frame.type(op.result.type), frame.meanings[op.operand]
    value = meaning.load() if isinstance(meaning, Place) else frame.value(op.operand)
    if not type.opened:
        return meaning
    is_metatype = isinstance(op, existentials.OpenExistentialMetatypeOp)
    frame.opened[type.opened[0]] = value.ssa if is_metatype else b.tag_of(value.ssa)
    if isinstance(meaning, Place):
        return meaning.part(type.arguments[0], 0)
    if isinstance(op, existentials.OpenExistentialBoxOp):
        return Borrowed(b, value.as_type(type.arguments[0]))
    return value.as_type(type)


@lowers(casts.UncheckedAddrCastOp)
def reinterpret_address(frame: Frame, op: casts.UncheckedAddrCastOp) -> Place:
    place, type = frame.place(op.operand), frame.pointee(op.result)
    if place.type.kind is TypeKind.OPENED and not type.is_tagged:
        return _payload(frame, op.operand, type)
    if type.kind is TypeKind.OPENED and not place.type.is_tagged:
        raise Unsupported(f"cannot reinterpret '{place.type}' as the type in an existential")
    frame.b.zeros(place.type).as_type(type)
    return place.part(type, 0)


def _payload(frame: Frame, opened: SSAValue, type: Type) -> Place:
    """The value in an existential whose type the optimizer knows. Copies share its box."""
    b, opening, place = frame.b, opened.owner, frame.place(opened)
    if not isinstance(opening, existentials.OpenExistentialAddrOp) or any(
        isinstance(use.operation, existentials.DeinitExistentialAddrOp)
        for use in opening.operand.uses
    ):
        raise Unsupported(f"cannot reinterpret the type in an existential as '{type}'")
    if opening.access.data == "mutable_access":
        c, shared = Context.outside_calls(b), place.load()
        with c.unless(c(rt.IsUniqueOp(shared.ssa))):
            place.replace(box(b, b.copy(unbox(b, shared, type)), place.type))
    return Memory(b, type, place.load().ssa, PAYLOAD)


def _cast(b: ValueBuilder, value: Value, target: Type) -> Call:
    call = Call(b, [Argument(value)], target.optional)
    Context(call).run(cast)
    return call


@lowers(casts.CheckedCastBrOp, casts.CheckedCastAddrBrOp)
def checked_cast(frame: Frame, op: casts.CheckedCastBrOp | casts.CheckedCastAddrBrOp) -> None:
    b = frame.b
    if isinstance(op, casts.CheckedCastBrOp):
        value, target = frame.value(op.operand), frame.type(op.success.args[0].type)
    else:
        value, target = frame.place(op.source).load(), frame.pointee(op.destination)
    for result in _cast(b, value, target).each_return():
        success, failure = b.fork(b.equals(result.ssa, result.type.index("some")))
        b.resume(success)
        if isinstance(op, casts.CheckedCastBrOp):
            b.destroy(value)
        else:
            frame.place(op.destination).store(result["some"])
            if op.consumption.data != "copy_on_success":
                frame.place(op.source).destroy()
        frame.jump(op.success, result["some"].atoms)
        b.resume(failure)
        if isinstance(op, casts.CheckedCastAddrBrOp) and op.consumption.data == "take_always":
            frame.place(op.source).destroy()
        frame.jump(op.failure, value.atoms)


def _forced(b: ValueBuilder, value: Value, target: Type) -> Value:
    """Consumes `value`."""
    result = _cast(b, value, target).merged()
    message = f"Could not cast value of type '{value.type}' to '{target}'"
    b.check(b.equals(result.ssa, result.type.index("some")), message)
    b.destroy(value)
    return result["some"]


@lowers(casts.UnconditionalCheckedCastOp)
def forced_cast(frame: Frame, op: casts.UnconditionalCheckedCastOp) -> Value:
    return _forced(frame.b, frame.value(op.operand), frame.type(op.result.type))


@lowers(casts.UnconditionalCheckedCastAddrOp)
def forced_address_cast(frame: Frame, op: casts.UnconditionalCheckedCastAddrOp) -> None:
    destination = frame.place(op.destination)
    destination.store(_forced(frame.b, frame.place(op.source).take(), destination.type))
