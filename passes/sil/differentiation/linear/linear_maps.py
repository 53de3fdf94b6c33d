"""Emits the body of a differential or a pullback from linear steps."""

from collections.abc import Mapping

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import SSAValue

from sil_dialect.ops import aggregates
from sil_dialect.ops.casts import CheckedCastAddrBrOp, UnconditionalCheckedCastAddrOp
from sil_dialect.ops.control import BrOp, SwitchEnumAddrOp
from sil_dialect.ops.literals import MetatypeOp
from sil_dialect.ops.memory import CopyAddrOp
from sil_dialect.ops.symbols import FuncOp
from sil_dialect.types import (
    MetatypeType,
    SwiftType,
    TupleType,
)
from sil_dialect.types.attributes import Member
from sil_dialect.types.values import pointee
from sil_dialect.typesystem.context import TypeContext
from silad.passes.sil.differentiation.context.config import MapSignature, Part, Port
from silad.passes.sil.differentiation.linear.additive import ADD, ZERO, StaticRequirement
from silad.passes.sil.differentiation.linear.steps import (
    Apply,
    Cast,
    Move,
    TangentPlace,
    TangentSlot,
    Unwrap,
    Wrap,
)
from silad.passes.sil.editing.builder import FunctionFrame, SILBuilder, function_type

SOME, NONE = Member("Optional", "some", "enumelt"), Member("Optional", "none", "enumelt")


class LinearMap:
    """Add steps in the order in which they are to run, in `b`; then `finish`."""

    def __init__(
        self,
        function: FuncOp,
        types: TypeContext,
        part: Part,
        layout: MapSignature,
        ports: Mapping[Port, TangentPlace],
        skipped: int = 0,
    ):
        """The function's parameters are `skipped` others, the inputs, and one capture."""
        self.frame = FunctionFrame(function, types)
        slots = zip(self.frame.inputs[skipped:], self.frame.type.parameters[skipped:])
        self._inputs = list(zip(layout.inputs, slots))
        self.transposed = part == "vjp"
        self._layout, self._ports = layout, ports
        self._cells: dict[TangentSlot, SSAValue] = {}
        self._zeros: dict[SwiftType, SSAValue] = {}
        self._methods: dict[tuple[Member, SwiftType], tuple[SSAValue, SSAValue]] = {}
        self._allocated: list[SSAValue] = []
        self.b = self.frame.entry.new_block()
        self.frame.entry.terminate(BrOp((), successors=[self.b.block]))
        for port, (value, _) in self._inputs:
            address = self._address(ports[port])
            self.b.destroy(address)
            self.b.copy_into(value, address)

    @property
    def captured(self) -> SSAValue:
        return self.frame.inputs[-1]

    def finish(self) -> None:
        frame, b = self.frame, self.b
        for port, (value, slot) in self._inputs:
            if slot.is_inout:
                b.add(CopyAddrOp(self._address(self._ports[port]), value))
        for port, output in zip(self._layout.outputs, frame.outputs):
            b.copy_into(self._address(self._ports[port]), output)
        for slot in self._allocated:
            b.destroy(slot)
        b.deallocate(self._allocated)
        frame.finish(b)

    # Tangents in memory

    def variable(self, type: SwiftType) -> SSAValue:
        """A slot for the whole function, which the caller initializes in the entry block."""
        self._allocated.append(slot := self.frame.entry.allocate(type))
        return slot

    def _call(self, b: SILBuilder, method: StaticRequirement, *addresses: SSAValue) -> None:
        """Tuples conform to no protocol, so they go element by element."""
        type, entry = pointee(addresses[0]), self.frame.entry
        if isinstance(type, TupleType):
            for index in range(len(type.elements)):
                self._call(b, method, *(b.project(address, index) for address in addresses))
            return
        if (key := (method.member, type)) not in self._methods:
            metatype = MetatypeOp(type=MetatypeType(type, "thick"))
            self._methods[key] = entry.value(method.lookup(type)), entry.value(metatype)
        callee, metatype = self._methods[key]
        b.call(callee, (*addresses, metatype), (type,))

    def _zero(self, type: SwiftType) -> SSAValue:
        if type not in self._zeros:
            self._zeros[type] = self.variable(type)
            self._call(self.frame.entry, ZERO, self._zeros[type])
        return self._zeros[type]

    def _address(self, place: TangentPlace) -> SSAValue:
        if place.cell not in self._cells:
            zero = self._zero(place.cell.type)
            self._cells[place.cell] = self.variable(place.cell.type)
            self.frame.entry.copy_into(zero, self._cells[place.cell])
        address = self._cells[place.cell]
        for step in place.path:
            address = self.b.project(address, step)
        return address

    def scratch(self, type: SwiftType) -> SSAValue:
        """The address of a zero that may be changed."""
        return self._address(TangentPlace.new(type))

    def _clear(self, place: TangentPlace) -> None:
        self.b.add(CopyAddrOp(self._zero(place.type), self._address(place)))

    def _deliver(self, value: SSAValue, place: TangentPlace) -> None:
        """Forwards a tangent replaces what is there; backwards an adjoint adds to it."""
        if self.transposed:
            self._call(self.b, ADD, self._address(place), value)
        else:
            self.b.add(CopyAddrOp(value, self._address(place)))

    # Steps

    def run(self, step: Move | Wrap | Unwrap | Cast) -> None:
        if step.source is None:
            self._clear(step.target)
            return
        if step.source == step.target:
            return
        source, target = step.source, step.target
        if self.transposed:
            source, target = target, source
        if isinstance(step, Move):
            self._deliver(self._address(source), target)
        else:
            result = self.b.allocate(target.type)
            # Wrapping and unwrapping are each other's transposes.
            wraps = isinstance(step, Unwrap) if self.transposed else isinstance(step, Wrap)
            if isinstance(step, Cast) and step.in_optional:
                self._cast_through_optional(self._address(source), result, step.in_optional)
            elif isinstance(step, Cast):
                self._cast(self._address(source), result)
            elif wraps:
                self._wrap(self._address(source), result)
            else:
                self._unwrap(self._address(source), result)
            self._deliver(result, target)
            self.b.destroy(result)
            self.b.deallocate([result])
        if self.transposed:
            self._clear(source)

    def _cast(self, tangent: SSAValue, result: SSAValue) -> None:
        b, source, target = self.b, pointee(tangent), pointee(result)
        b.copy_into(tangent, copy := b.allocate(source))
        b.add(
            UnconditionalCheckedCastAddrOp(copy, result, (), source_type=source, target_type=target)
        )
        b.deallocate([copy])

    def _try_cast(self, tangent: SSAValue, result: SSAValue) -> SILBuilder:
        """Goes on where the cast succeeds, and gives where it fails."""
        success, failure = self.b.new_block(), self.b.new_block()
        cast = CheckedCastAddrBrOp(
            tangent,
            result,
            (),
            source_type=pointee(tangent),
            target_type=pointee(result),
            consumption=StringAttr("copy_on_success"),
            successors=[success.block, failure.block],
        )
        self.b.terminate(cast)
        self.b = success
        return failure

    def _cast_through_optional(
        self, tangent: SSAValue, result: SSAValue, in_optional: Mapping[SwiftType, SwiftType]
    ) -> None:
        """Which of the two types is an Optional of the other, if any, shows only at run time."""
        done = self.b.new_block()

        def finish(otherwise: SILBuilder) -> None:
            self.b.terminate(BrOp((), successors=[done.block]))
            self.b = otherwise

        finish(self._try_cast(tangent, result))

        wrapped = self.b.allocate(in_optional[pointee(result)])
        is_payload = self._try_cast(tangent, wrapped)
        self._unwrap(wrapped, result)
        self.b.destroy(wrapped)
        for side in (self.b, is_payload):
            side.deallocate([wrapped])
        finish(is_payload)

        wrapped = self.b.allocate(in_optional[pointee(tangent)])
        self._wrap(tangent, wrapped)
        self._cast(wrapped, result)
        self.b.destroy(wrapped)
        self.b.deallocate([wrapped])
        finish(done)

    def _wrap(self, payload: SSAValue, result: SSAValue) -> None:
        b = self.b
        optional = b.project(result, "value")
        b.copy_into(
            payload, b.value(aggregates.InitEnumDataAddrOp(optional, case=SOME, types=b.types))
        )
        b.add(aggregates.InjectEnumAddrOp(optional, case=SOME))

    def _unwrap(self, tangent: SSAValue, result: SSAValue) -> None:
        b = self.b
        value = b.project(tangent, "value")
        b.copy_into(value, optional := b.allocate(pointee(value)))
        some, none, self.b = b.new_block(), b.new_block(), b.new_block()
        targets = [some.block, none.block]
        b.terminate(SwitchEnumAddrOp(optional, cases=ArrayAttr([SOME, NONE]), successors=targets))
        payload = aggregates.UncheckedTakeEnumDataAddrOp(optional, case=SOME, types=b.types)
        some.add(CopyAddrOp(some.value(payload), result, flags=["take", "init"]))
        none.copy_into(self._zero(pointee(result)), result)
        for side in (some, none):
            side.terminate(BrOp((), successors=[self.b.block]))
        self.b.deallocate([optional])

    def apply(self, step: Apply, callee: SSAValue, layout: MapSignature) -> None:
        b = self.b
        type = b.types.instantiate(function_type(callee))
        inputs: list[SSAValue] = []
        spent: list[TangentPlace] = []
        for port, slot in zip(layout.inputs, type.parameters):
            place = step.places.get(port)
            if place and not slot.is_inout:
                spent.append(place)
            elif not place and slot.is_inout:
                place = TangentPlace.new(slot.type)
                self._clear(place)
            inputs.append(self._address(place) if place else self._zero(slot.type))
        outputs = [b.allocate(slot.type) for slot in type.results]
        b.invoke(callee, inputs, outputs)
        if self.transposed:
            for place in spent:
                self._clear(place)
        for port, output in zip(layout.outputs, outputs):
            if place := step.places.get(port):
                self._deliver(output, place)
            b.destroy(output)
        b.deallocate(outputs)
