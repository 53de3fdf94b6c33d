"""
The means by which a library function is written in a few lines.

Everything that an emitter holds is borrowed. What a call returns or `own` is given belongs to the
innermost scope (the function, a loop's iteration, the body of a `when`), which destroys it on every
way out, errors included. To keep a value longer, `assign` it to a place or return it.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from ad_dialect.emit import Expr
from silad.lowering.abi.shapes import REF
from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.calls import Call, Suspension, values_as_arguments
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.flow import Label, OpenBlock
from silad.lowering.swift_base.building.outlining import (
    Interface,
    Parameter,
    call_outlined,
    outlined,
)
from silad.lowering.swift_base.building.places import Memory, Place, Variable
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Template, Value

Number = Value | Expr | SSAValue
Item = Value | Place
"""An argument: a place is passed `inout`."""


@dataclass(frozen=True)
class Lend:
    """What the emitter of a `modify` or `read` accessor returns. `after` ends the access."""

    item: Item
    after: Callable[[], None] | None = None


class Context:
    """The body of one call. `self_type` is the receiver's, also for a static member."""

    def __init__(self, call: Call, self_type: Type | None = None, generics: Sequence[Type] = ()):
        self.call = call
        self.b = call.b
        self.types = call.b.types
        self.result = call.result
        self.self_type = self_type or self.types.void
        self.generics = generics
        self._scopes: list[list[Value | Place]] = [[]]
        self._loops: list[tuple[Label, Label, int]] = []

    @staticmethod
    def outside_calls(b: ValueBuilder) -> Context:
        """For code that needs its branches and loops, and has no arguments or result."""
        return Context(Call(b, (), b.types.void))

    def __call__(self, source: Number | Operation) -> Expr:
        """A number, an enum's tag or an object's reference, with operators. An op is inserted."""
        return self.b(source.ssa if isinstance(source, Value) else source)

    def run(self, emitter: Callable[..., object]) -> None:
        """Emits `emitter(self, *arguments)`, whose result is read as by `ValueBuilder.make`."""
        result = emitter(self, *(argument.item for argument in self.call.arguments))
        if isinstance(result, Lend):

            def resume(aborted: bool) -> None:
                if result.after:
                    result.after()
                self._unwind(0)

            self.call.outcome.suspension = Suspension([result.item], resume)
        elif self.b.reachable:
            self.returns(result)

    def returns(self, *parts: object) -> None:
        value = self.b.make(self.result, *parts)
        self._unwind(0, value)
        self.call.finish(value.atoms)

    def throws(self, error: Value) -> None:
        """Throws an owned error."""
        self._unwind(0)
        self.call.fail(error.atoms)

    def own(self, value: Value) -> Value:
        """Hands a new value to the current scope."""
        self._scopes[-1] += value.references
        return value

    def variable(self, type: Type, *initial: object) -> Variable:
        """A local variable of the current scope."""
        variable = self.b.variable(type)
        if initial:
            variable.store(self.b.copy(self.b.make(type, *initial)))
        self._scopes[-1].append(variable)
        return variable

    def slot(self, type: Type) -> Memory:
        """A local variable of the current scope that has an address."""
        memory = self.b.slot(type)
        self._scopes[-1] += (Value(self.types.raw(REF), (memory.object,)), memory)
        return memory

    def _unwind(self, depth: int, kept: Value | None = None) -> None:
        """Destroys what the scopes from `depth` on hold, and makes `kept` an owned value."""
        held: list[Value] = []
        for scope in self._scopes[depth:]:
            for entry in scope:
                held += entry.references() if isinstance(entry, Place) else [entry]
        for reference in kept.references if kept else ():
            if twin := next((x for x in held if x.atoms == reference.atoms), None):
                held.remove(twin)
            else:
                self.b.copy(reference)
        self.b.destroy(*reversed(held))

    @contextmanager
    def scope(self) -> Generator[None]:
        self._scopes.append([])
        yield
        self._unwind(len(self._scopes) - 1)
        self._scopes.pop()

    def when(self, condition: Number) -> AbstractContextManager[None]:
        """`with c.when(x > 0):` is an `if` without an `else`."""
        return self._branch(*self.b.fork(self(condition).value))

    def unless(self, condition: Number) -> AbstractContextManager[None]:
        return self._branch(*reversed(self.b.fork(self(condition).value)))

    @contextmanager
    def _branch(self, taken: OpenBlock, skipped: OpenBlock) -> Generator[None]:
        b, end = self.b, Label()
        b.resume(taken)
        with self.scope():
            yield
        b.jump(end)
        b.resume(skipped)
        b.jump(end)
        b.enter(end)

    def choose(
        self,
        condition: Number,
        type: Type,
        then: Callable[[], object],
        otherwise: Callable[[], object],
    ) -> Value:
        """The value of one of two branches."""
        b, end = self.b, Label(type.leaves)
        for node, side in zip(b.fork(self(condition).value), (then, otherwise)):
            b.resume(node)
            self._scopes.append([])
            value = b.make(type, side() if node.live else None)
            self._unwind(len(self._scopes) - 1, value)
            self._scopes.pop()
            b.jump(end, value.atoms)
        return self.own(Value(type, b.enter(end)))

    @contextmanager
    def loop(self) -> Generator[None]:
        """Repeats its body until `leave` or `returns`."""
        b, header, end = self.b, Label(), Label()
        b.jump(header)
        b.enter(header, is_header=True)
        self._loops.append((header, end, len(self._scopes)))
        with self.scope():
            yield
        self._loops.pop()
        b.jump(header)
        b.enter(end)

    def leave(self) -> None:
        """`break`."""
        _, end, depth = self._loops[-1]
        self._unwind(depth)
        self.b.jump(end)

    def leave_unless(self, condition: Number) -> None:
        stay, go = self.b.fork(self(condition).value)
        self.b.resume(go)
        self.leave()
        self.b.resume(stay)

    def count(self, start: Number | int, stop: Number) -> Iterator[Expr]:
        """`for i in c.count(0, n):` emits its body once, as a loop over `start..<stop`."""
        counter = self.variable(self.types.int, start)
        with self.loop():
            index = self(counter.load())
            self.leave_unless(index < self(stop))
            counter.assign(index + 1)
            yield index

    def each(self, sequence: Value) -> Iterator[Value]:
        """`for element in c.each(sequence):` emits its body once, as a loop over any sequence."""
        type, element = sequence.type.member("Iterator"), sequence.type.member("Element")
        start = self.method(sequence.type, "Sequence.makeIterator", sequence, result=type)
        iterator = self.variable(type, start)
        with self.loop():
            yield self.next(iterator, element, self.leave)

    def next(self, iterator: Place, element: Type, at_end: Callable[[], None]) -> Value:
        """The iterator's next element. If it has none, `at_end` must leave or return."""
        b, found = self.b, Label(element.leaves)
        call = self._method(iterator.type, "IteratorProtocol.next", [iterator], element.optional)
        for optional in call.each_return():
            some, none = b.fork(self.is_case(optional, "some").value)
            b.resume(some)
            b.jump(found, optional["some"].atoms)
            b.resume(none)
            if b.reachable:
                at_end()
        return self.own(Value(element, b.enter(found)))

    def is_case(self, enum: Value, name: str) -> Expr:
        return self(self.b.equals(enum.ssa, enum.type.index(name)))

    def emit(self, body: Callable[[Call], None], items: Sequence[Item], result: Type) -> Value:
        """Calls a callee that emits itself. An error that it throws is thrown on."""
        return self.own(self._emit(body, items, result).merged())

    def _emit(self, body: Callable[[Call], None], items: Sequence[Item], result: Type) -> Call:
        call = Call(self.b, values_as_arguments(items), result, self.call.error)
        if self.b.reachable:
            body(call)
        for error in call.each_throw():
            self.throws(error)
        return call

    def apply(self, function: Value, *items: Item) -> Value:
        """Calls a closure."""
        results = (self.types.of(slot.type) for slot in function.type.function.results)
        return self.emit(lambda call: invoke(call, function), items, self.types.tuple(*results))

    def method(self, type: Type, name: str, *items: Item, result: Type | None = None) -> Value:
        """
        Calls a protocol's requirement, such as `Comparable.<` or `Collection.count.getter`, on any
        type. `self` comes last, unless it is a metatype. The result is by default of that type.
        """
        return self.own(self._method(type, name, items, result or type).merged())

    def _method(self, type: Type, name: str, items: Sequence[Item], result: Type) -> Call:
        call_requirement = self.b.program.callbacks.call_requirement
        return self._emit(lambda call: call_requirement(call, type, name), items, result)

    def helper(self, emitter: Callable[..., object], *items: Item, result: Type) -> Value:
        """Calls a core function that `emitter` defines, once for each list of argument types."""
        call = Call(self.b, values_as_arguments(items), result)
        call_outlined(call, emitter, _name(emitter), lambda inner: Context(inner).run(emitter))
        return self.own(call.merged())

    def helper_symbol(
        self,
        emitter: Callable[..., object],
        types: Sequence[Type],
        result: Type,
        inline: bool = True,
    ) -> str:
        """Such a function, for a `func.call` that borrows its operands and owns its results."""
        interface = Interface(tuple(Parameter(Template.dynamic(type)) for type in types), result)
        function, is_new = outlined(self.b, emitter, _name(emitter), interface)
        if is_new:
            function.define(lambda call: Context(call).run(emitter))
        if not inline:
            function.op.attributes["no_inline"] = UnitAttr()
        return function.symbol


def _name(emitter: Callable[..., object]) -> str:
    return "swift." + emitter.__name__.strip("_<>")
