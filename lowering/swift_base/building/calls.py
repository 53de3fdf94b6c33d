"""
One call being emitted.

Whatever SIL's convention, arguments and results are values here, and `inout` arguments are places.
A callee may leave by several exits, so that its caller can tell them apart without a test.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from silad.lowering.swift_base.building.builder import ValueBuilder
from silad.lowering.swift_base.building.flow import Label, OpenBlock
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.checks.exclusivity import property_claim
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.unsupported import Unsupported
from silad.lowering.swift_base.model.values import Atom, Head, Static, Value

UNCAUGHT_ERROR = "an error was thrown and not caught"

Exit = tuple[OpenBlock, Sequence[Atom]]
"""A block in which a callee has finished, and the result or the error that it gives there."""


@dataclass
class Argument:
    """What is still `owned` after the call, because the callee did not take it, is destroyed."""

    item: Value | Place
    owned: bool = False

    @property
    def type(self) -> Type:
        return self.item.type

    @property
    def value(self) -> Value:
        return self.item.load() if isinstance(self.item, Place) else self.item

    @property
    def has_static(self) -> bool:
        """Whether it holds a closure or a literal that has no object yet."""
        item = self.item
        return isinstance(item, Value) and any(isinstance(atom, Static) for atom in item.atoms)

    def take(self, b: ValueBuilder) -> Value:
        owned, self.owned = self.owned, False
        return self.value if owned else b.copy(self.value)


@dataclass(frozen=True)
class Suspension:
    """What a coroutine lends. `resume(aborted)` emits its rest, on each path that ends the loan."""

    yields: Sequence[Value | Place]
    resume: Callable[[bool], None]


@dataclass
class Outcome:
    returned: list[Exit] = field(default_factory=list[Exit])
    thrown: list[Exit] = field(default_factory=list[Exit])
    suspension: Suspension | None = None


@dataclass(frozen=True)
class Call:
    """`result` is all results as one type; for a coroutine, all that it yields."""

    b: ValueBuilder
    arguments: Sequence[Argument]
    result: Type
    error: Type | None = None
    access: str | None = None
    """For a coroutine, "read" or "modify"."""
    outcome: Outcome = field(default_factory=Outcome)

    @property
    def is_coroutine(self) -> bool:
        return self.access is not None

    def with_arguments(self, arguments: Sequence[Argument]) -> Call:
        """The same call, with the same exits, as a function that forwards it sees it."""
        return replace(self, arguments=arguments)

    def with_values(self, items: Sequence[Value | Place]) -> Call:
        return self.with_arguments(values_as_arguments(items))

    def finish(self, atoms: Sequence[Atom]) -> None:
        """Returns owned results from the current block."""
        if not self.b.reachable:
            return
        if len(atoms) != len(self.result.leaves):
            raise Unsupported(f"the function's result cannot be converted to '{self.result}'")
        self.outcome.returned.append((self.b.suspend(), atoms))

    def fail(self, atoms: Sequence[Atom]) -> None:
        """Throws an owned error from the current block."""
        if self.error is None:
            self.b.trap(UNCAUGHT_ERROR)
        elif self.b.reachable:
            self.outcome.thrown.append((self.b.suspend(), atoms))

    def destroy_arguments(self) -> None:
        for argument in self.arguments:
            if argument.owned:
                self.b.destroy(argument.value)

    def _visit(self, exits: Sequence[Exit], type: Type) -> Iterator[Value]:
        for node, atoms in exits:
            self.b.resume(node)
            self.destroy_arguments()
            yield Value(type, tuple(atoms))
        self.b.suspend()

    def each_return(self) -> Iterator[Value]:
        """Resumes after the call at each normal exit in turn. The caller must leave the block."""
        return self._visit(self.outcome.returned, self.result)

    def each_throw(self) -> Iterator[Value]:
        return self._visit(self.outcome.thrown, self.error or self.result)

    def merged(self) -> Value:
        """Resumes after the call where all normal exits meet, and gives the owned result."""
        if len(self.outcome.returned) == 1:
            return next(self.each_return())
        label = Label(self.result.leaves)
        for value in self.each_return():
            self.b.jump(label, value.atoms)
        return Value(self.result, self.b.enter(label))


@dataclass(frozen=True)
class Callee(Head, ABC):
    """The head of a function value. In each method, `this` is the value that it is the head of."""

    @abstractmethod
    def call(self, call: Call, this: Static) -> None:
        """Emits a call of `this`, which is borrowed."""

    def accessor(self, this: Static, name: str) -> Static:
        """Another accessor of the same property or subscript."""
        raise Unsupported("a coroutine that is chosen at run time is not supported")

    def member_name(self, this: Static) -> str:
        """The name of the method or property, or nothing for any other function."""
        return ""


def callee_of(function: Static) -> Callee:
    if not isinstance(function.head, Callee):
        raise Unsupported("this value cannot be called")
    return function.head


def call_static(call: Call, function: Static) -> None:
    """Emits a call of a borrowed function value that is known at lowering time."""
    callee_of(function).call(call, function)


def values_as_arguments(items: Sequence[Value | Place]) -> list[Argument]:
    return [Argument(item) for item in items]


def lend_through_accessors(call: Call, coroutine: Static) -> None:
    """
    A `read` as a call of the getter; a `modify` as that, and then a call of the setter.
    If an instance stores the property, that is not to be used in between.
    """
    b, getter = call.b, callee_of(coroutine).accessor(coroutine, "getter")
    read = Call(b, [Argument(argument.value) for argument in call.arguments], call.result)
    call_static(read, getter)
    storage = b.variable(call.result)
    storage.store(read.merged())
    receiver, access = call.arguments[-1], None
    if call.access == "modify" and receiver.type.is_tagged:
        claim = property_claim(
            callee_of(coroutine).member_name(coroutine), call.result, modifies=True
        )
        access = b.program.accesses.begin(b, receiver.value.ssa, claim, is_tested=False)

    def resume(aborted: bool) -> None:
        if call.access == "read":
            return storage.destroy()
        if access:
            access.end(b)
        setter = callee_of(coroutine).accessor(coroutine, "setter")
        arguments = [Argument(argument.item) for argument in call.arguments]
        write = Call(b, [Argument(storage.take(), owned=True), *arguments], b.types.void)
        call_static(write, setter)
        write.merged()

    call.outcome.suspension = Suspension([storage], resume)
