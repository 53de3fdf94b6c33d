"""
Pullbacks of arrays that treat each element's tangent as Swift does: they move it, or call its `+`.

The early order asks for them. The engine derives the same from the model, and faster, unless the
tangent of an element is more than that of its stored numbers.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress

from ad_dialect.emit import Expr
from sil_dialect.mangling.symbol import readable_name
from silad.lowering.abi.tangents import MISFIT
from silad.lowering.sil_to_core.differentiation.operators import value_with_pullback, with_map_type
from silad.lowering.sil_to_core.differentiation.tangent_maps import is_linear_storage
from silad.lowering.sil_to_core.differentiation.tangents.parts import tangent_type, zero_of
from silad.lowering.swift_base.building.calls import Argument, Call, Callee
from silad.lowering.swift_base.building.dispatch import invoke
from silad.lowering.swift_base.building.places import Place
from silad.lowering.swift_base.emitters.context import Context, Item
from silad.lowering.swift_base.model.types import Type
from silad.lowering.swift_base.model.values import Static, Value, split
from silad.lowering.swift_library.basics import buffers
from silad.lowering.swift_library.basics.buffers import element, length, tabulate

_Emitter = Callable[..., object]


def _count(c: Context, array: Item) -> Value:
    whole = array.load() if isinstance(array, Place) else array
    return c.b.make(c.types.int, length(c, whole))


def _step(c: Context, view: Value, index: Expr) -> Value:
    """An empty view is zero."""
    steps = view["base"]
    type = steps.type.arguments[0]

    def stored() -> Value:
        buffers.check_index(c, steps, index)
        return element(c, steps, index).load()

    return c.choose(length(c, steps).eq(0), type, lambda: zero_of(c, type), stored)


def _part(c: Context, view: Value, start: Expr, count: Expr) -> Value:
    count = length(c, view["base"]).eq(0).select(count.like(0), count)
    return tabulate(c, view["base"].type, count, lambda i: _step(c, view, start + i))


def _of_element(c: Context, step: Value, index: Value, count: Value) -> Value:
    zero = zero_of(c, step.type)
    steps = tabulate(c, c.result.fields[0].type, count, lambda _: zero)
    element(c, steps, index).assign(step)
    return steps


def _of_assignment(c: Context, view: Place, index: Value) -> Value:
    step = _step(c, view.load(), c(index))
    with c.when(length(c, view["base"].load()).ne(0)):
        element(c, buffers.make_unique(c, view["base"]), index).assign(zero_of(c, step.type))
    return step


def _of_append(c: Context, view: Place, count: Value) -> Value:
    step, steps = _step(c, view.load(), c(count)), buffers.make_unique(c, view["base"])
    with c.when(length(c, steps).ne(0)):
        element(c, steps, count).destroy()
        buffers.set_length(c, steps, count)
    return step


def _of_concatenation(c: Context, view: Value, first: Value, second: Value) -> tuple[Value, Value]:
    count = length(c, view["base"])
    c.b.check(count.eq(0) | count.eq(c(first) + c(second)), MISFIT)
    return _part(c, view, c(c.b.i64(0)), c(first)), _part(c, view, c(first), c(second))


def _of_extension(c: Context, view: Place, first: Value, second: Value) -> Value:
    own, added = _of_concatenation(c, view.load(), first, second)
    view.assign(own)
    return added


def _of_repetition(c: Context, view: Value) -> Value:
    total = c.variable(c.result, zero_of(c, c.result))
    for i in c.count(0, length(c, view["base"])):
        step = element(c, view["base"], i).load()
        total.assign(c.method(c.result, "AdditiveArithmetic.+", total.load(), step))
    return total.load()


def _of_view(c: Context, view: Value) -> Value:
    return view


def _of_map(c: Context, view: Value, pairs: Value) -> Value:
    def step(index: Expr) -> Value:
        return c.apply(element(c, pairs, index)[1].load(), _step(c, view, index))

    return tabulate(c, c.result.fields[0].type, length(c, pairs), step)


def _of_reduction(c: Context, seed: Value, pairs: Value) -> tuple[Value, Value]:
    total, count, type = c.variable(seed.type, seed), length(c, pairs), c.result.fields[1].type
    zero = zero_of(c, type.arguments[0])
    steps = tabulate(c, type.fields[0].type, count, lambda _: zero)
    for i in c.count(0, count):
        index = count - 1 - i
        earlier, step = c.apply(element(c, pairs, index)[1].load(), total.load())
        total.assign(earlier)
        element(c, steps, index).assign(step)
    return total.load(), steps


def _with_pullbacks(
    c: Context, array: Value, pair_at: Callable[[Value], Value], bundle: Value, *points: Type
) -> Value:
    type = c.types.named("Array", with_map_type(c, "vjp", bundle, points))
    return tabulate(c, type, length(c, array), lambda i: pair_at(element(c, array, i).load()))


def _map(c: Context, bundle: Value, array: Value) -> tuple[Value, Value]:
    """The result, and each of its elements with a pullback."""
    pairs = _with_pullbacks(
        c, array, lambda x: value_with_pullback(c, x, bundle), bundle, array.type.arguments[0]
    )
    type = c.result.fields[0].type
    return tabulate(c, type, length(c, array), lambda i: element(c, pairs, i)[0].load()), pairs


def _reduce(c: Context, initial: Value, bundle: Value, array: Value) -> tuple[Value, Value]:
    total = c.variable(initial.type, initial)

    def pair_at(item: Value) -> Value:
        pair = value_with_pullback(c, total.load(), item, bundle)
        total.assign(pair[0])
        return pair

    pairs = _with_pullbacks(c, array, pair_at, bundle, initial.type, array.type.arguments[0])
    return total.load(), pairs


@dataclass(frozen=True)
class _Rule:
    wrt: tuple[int, ...]
    pullback: _Emitter
    counts: tuple[int, ...] = ()
    """The arguments that the pullback needs: an index itself, or the count of an array."""
    forward: Callable[..., tuple[Value, Value]] | None = None
    """In place of the function, if it needs more."""
    keeps_zero: bool = False
    """Whether Swift promises `.zero` for `.zero`, where the engine gives an array of zeros."""


_RULES = {
    "Array.subscript(_:).getter": _Rule((1,), _of_element, (0, 1)),
    "Array.subscript(_:).setter": _Rule((0, 2), _of_assignment, (1,)),
    "Array.append(_:)": _Rule((0, 1), _of_append, (1,)),
    "Array.+(_:_:)": _Rule((0, 1), _of_concatenation, (0, 1), keeps_zero=True),
    "Array.+=(_:_:)": _Rule((0, 1), _of_extension, (0, 1), keeps_zero=True),
    "Array.init(repeating:count:)": _Rule((0,), _of_repetition),
    "Array.DifferentiableView.init(_:)": _Rule((0,), _of_view),
    "Array.DifferentiableView.base.getter": _Rule((0,), _of_view),
    "Array.differentiableMap(_:)": _Rule((1,), _of_map, forward=_map),
    "Array.differentiableReduce(_:_:)": _Rule((0, 2), _of_reduction, forward=_reduce),
}


@dataclass(frozen=True)
class _Pullback(Callee):
    """Its parts are what the emitter takes after the seed. Only the wanted tangents are given."""

    emitter: _Emitter
    tangents: tuple[Type, ...]
    is_wanted: tuple[bool, ...]

    def call(self, call: Call, this: Static) -> None:
        def wanted(c: Context, *seeds: Item) -> list[Value]:
            items, result = [*seeds, *this.parts], c.types.tuple(*self.tangents)
            found = c.emit(lambda inner: Context(inner).run(self.emitter), items, result)
            return list(compress(split(found.atoms, self.tangents), self.is_wanted))

        Context(call).run(wanted)


@dataclass(frozen=True)
class ArrayVJP(Callee):
    """Of a function of the library. Its parts are that function, and the VJP that is derived."""

    name: str
    wrt: tuple[int, ...]
    generics: tuple[Type, ...] = ()

    @staticmethod
    def of(symbol: str, wrt: tuple[int, ...]) -> ArrayVJP | None:
        name = readable_name(symbol)
        return ArrayVJP(name, wrt) if name in _RULES and {*wrt} <= {*_RULES[name].wrt} else None

    def specialized(self, this: Static, substitutions: tuple[Type, ...]) -> Static:
        parts = super().specialized(this, substitutions).parts
        return Static(replace(self, generics=substitutions), this.type, parts)

    def call(self, call: Call, this: Static) -> None:
        original, derived = this.parts
        is_by_range = any(argument.type.name == "Range" for argument in call.arguments)
        is_plain = all(map(is_linear_storage, self.generics))
        if is_by_range or (is_plain and not _RULES[self.name].keeps_zero):
            return invoke(call, derived)
        Context(call.with_arguments([Argument(original), *call.arguments])).run(self._emit)

    def _emit(self, c: Context, original: Value, *items: Item) -> tuple[Value, Static]:
        rule = _RULES[self.name]
        *results, map_type = c.result.arguments if c.result.is_tuple else [c.result]
        needed = (items[index] for index in rule.counts)
        saved = [
            x if isinstance(x, Value) and x.type is c.types.int else _count(c, x) for x in needed
        ]
        if rule.forward:
            value, *saved = rule.forward(c, *items)
        else:
            value = c.emit(lambda call: invoke(call, original), items, c.types.tuple(*results))
        returned = [index for index in rule.wrt if isinstance(items[index], Value)]
        tangents = tuple(tangent_type(items[index].type) for index in returned)
        head = _Pullback(rule.pullback, tangents, tuple(index in self.wrt for index in returned))
        return value, Static(head, map_type, tuple(saved))
