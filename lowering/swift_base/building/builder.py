"""Making, copying and destroying values in one core function."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.dialects import func
from xdsl.dialects.builtin import LocationAttr, i32
from xdsl.ir import Attribute, Region, SSAValue

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.flow import BlockEmitter
from silad.lowering.swift_base.building.places import Memory, Variable, counted_offsets
from silad.lowering.swift_base.building.program import CoreModule
from silad.lowering.swift_base.model.leaves import CORE_TYPES, pack
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Atom, Static, Template, Value

PAYLOAD = 8
"""Where a closure's captures, an instance's fields or a boxed value begin, after the tag."""

MAX_CLOSURE_DEPTH = 8
"""A closure with more levels of closures among its captures stores them as objects of their own."""

_INLINING_BUDGET = 20_000


class ValueBuilder(BlockEmitter):
    """The emitter of one core function. Throughout the lowering it is called `b`."""

    def __init__(
        self, program: CoreModule, region: Region, leaves: Sequence[str], location: LocationAttr
    ):
        super().__init__(region, leaves, location)
        self.program = program
        self.types = program.types
        self.inlined: list[str] = []
        """The SIL functions whose bodies are being emitted, outermost first."""
        self.budget = _INLINING_BUDGET
        """How many more SIL instructions may be inlined where a call would also do."""
        self.adds_tangents = False
        """Whether the `+=` of a differential or pullback is being emitted."""

    def make(self, type: Type, *parts: object) -> Value:
        """A value from its leaves in order: values, expressions, numbers and sequences of them."""
        atoms: list[Atom] = []
        pending = list(reversed(parts))
        while pending:
            match part := pending.pop():
                case Value():
                    atoms += part.atoms
                case Expr():
                    atoms.append(part.value)
                case int() | float():
                    atoms.append(self.constant(part, CORE_TYPES[type.leaves[len(atoms)]]))
                case tuple() | list():
                    pending += reversed(cast(Sequence[object], part))
                case None:
                    pass
                case _:
                    atoms.append(cast(Atom, part))
        if len(atoms) != len(type.leaves) and self.reachable:
            raise Unsupported(f"expected a value of type '{type}'")
        return Value(type, tuple(atoms)) if self.reachable else self.zeros(type)

    def zeros(self, type: Type) -> Value:
        """What storage holds before it is initialized."""
        return Value(type, tuple([self.zero(leaf) for leaf in type.leaves]))

    def case(self, enum: Type, name: str, *payload: object) -> Value:
        """A case of an enum, with its payload given as for `make`."""
        atoms, field = list(self.zeros(enum).atoms), enum.field(name)
        atoms[0] = self.constant(enum.index(name), i32)
        atoms[field.start : field.stop] = self.make(field.type, *payload).atoms
        return Value(enum, tuple(atoms))

    def _objects(self, references: Iterable[Value]) -> Iterable[Value]:
        """What a copy must retain: the references not known to be null, captured ones too."""
        for reference in references:
            if isinstance(atom := reference.atoms[0], Static):
                for part in atom.parts:
                    yield from self._objects(part.references)
            elif not isinstance(atom.owner, rt.NullOp):
                yield reference

    def copy(self, value: Value) -> Value:
        if value.type.counted:
            for object in self._objects(value.references):
                self.insert(rt.RetainOp(object.ssa))
        return value

    def destroy(self, *values: Value) -> None:
        for object in self._objects([x for value in values for x in value.references]):
            if self.types.finalizes:
                self.program.callbacks.finalize(self, object.ssa, object.type)
            self.release(object.ssa)

    def release(self, object: SSAValue) -> None:
        """For an object that holds nothing to finalize."""
        self.insert(rt.ReleaseOp(object))

    def variable(self, type: Type) -> Variable:
        """Uninitialized storage without an address."""
        variable = Variable(self, type)
        variable.store(self.zeros(type))
        return variable

    def slot(self, type: Type) -> Memory:
        """Uninitialized storage in an object, which does not destroy its contents."""
        memory = Memory(self, type, self.value(rt.AllocOp(self.i64(type.stride))))
        memory.forget()
        return memory

    def allocate(self, leaves: Sequence[str], tag: int | None = None) -> SSAValue:
        """An object that releases these leaves when it dies. They come after the tag, if any."""
        offsets, size = pack(leaves, 0 if tag is None else PAYLOAD)
        destructor = self.program.destructor(counted_offsets(leaves, offsets), self.location)
        object = self.value(rt.AllocOp(self.i64(size), destructor))
        if tag is not None:
            self.insert(rt.StoreOp(self.constant(tag, i32), object, self.i64(0)))
        return object

    def tag_of(self, object: SSAValue) -> SSAValue:
        return self.value(rt.LoadOp(object, self.i64(0), i32))

    def dynamic(self, atom: Atom) -> SSAValue:
        if not isinstance(atom, Static):
            return atom
        if not self.reachable:
            return self.null
        values: list[SSAValue] = []
        template = Template.of(Value(self.types.raw("ref"), (atom,)), values)
        if template.depth > MAX_CLOSURE_DEPTH:
            parts = tuple(map(self.stored, atom.parts))
            return self.dynamic(Static(atom.head, atom.type, parts))
        leaves = template.leaves
        object = self.allocate(leaves, self.program.closures.tag(template))
        for value, offset in zip(values, pack(leaves, PAYLOAD)[0]):
            self.insert(rt.StoreOp(value, object, self.i64(offset)))
        return object

    def stored(self, value: Value) -> Value:
        """An owned value with nothing static left in it."""
        return Value(value.type, tuple([self.dynamic(atom) for atom in value.atoms]))

    def call(
        self, symbol: str, operands: Sequence[SSAValue], types: Sequence[Attribute]
    ) -> Sequence[SSAValue]:
        return self.insert(func.CallOp(symbol, operands, types)).results

    def check(self, condition: SSAValue | Expr, message: str) -> None:
        self.insert(rt.CheckOp(self(condition).value, message))

    def trap(self, message: str, detail: SSAValue | None = None) -> None:
        self.insert(rt.CheckOp(self.boolean(False), message, detail))
        self.terminate(rt.UnreachableOp())
