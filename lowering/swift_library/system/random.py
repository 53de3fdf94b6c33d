"""The system's random generator, and the functions that use it when they are given none."""

from collections.abc import Callable, Collection, Mapping

from xdsl.dialects import arith
from xdsl.dialects.builtin import i32

from ad_dialect import runtime as rt
from ad_dialect.emit import Expr
from silad.lowering.swift_base.building.places import Memory, Place
from silad.lowering.swift_base.emitters.context import Context, Item
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.boundary import ARRAYS
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value
from silad.lowering.swift_library.basics.numbers import FLOATS, INTEGERS, define
from silad.lowering.swift_library.collections import random
from silad.lowering.swift_library.hashed.hashing import combine
from silad.lowering.swift_library.system.services import ask

_GENERATOR = "SystemRandomNumberGenerator"


@representation(_GENERATOR)
def stateless(types: Types) -> tuple[str, ...]:
    return ()


define("init()", on=_GENERATOR, body=lambda c: ())


@function("next()", on=_GENERATOR, when=lambda c, _: c.result.name == "UInt64")
def next_word(c: Context, generator: Item) -> Expr:
    return ask(c, rt.Service.RANDOM)


def _without_generator(name: str, on: str | Collection[str], using: Callable[..., object]) -> None:
    @function(name, on=on)
    def draw(c: Context, *items: Item) -> object:
        # The generator comes after a range, and before `self`.
        generator, position = c.variable(c.types.named(_GENERATOR)), name.count(":")
        return using(c, *items[:position], generator, *items[position:])


_without_generator("random(in:)", INTEGERS, random.integer)
_without_generator("random(in:)", FLOATS, random.real)
_without_generator("random()", "Bool", random.boolean)
_without_generator("shuffle()", ARRAYS, random.shuffle)
_without_generator("shuffled()", "Sequence", random.shuffled)
_without_generator("randomElement()", "Collection", random.any_element)


@function("swift_stdlib_random(_:_:)")
def fill_word(c: Context, pointer: Value, size: Value) -> None:
    """What the toolchain's own code calls, where it has the generator inlined."""
    c.b.check(c(size).eq(8), "Only a word can be filled with random bits")
    object, offset, _ = map(c.b.dynamic, pointer.atoms)
    Memory(c.b, c.types.int, object, offset).assign(ask(c, rt.Service.RANDOM))


@function("arc4random()")
def half_word(c: Context) -> Expr:
    return c(arith.TruncIOp(ask(c, rt.Service.RANDOM).value, i32))


@function("arc4random_uniform(_:)")
def below(c: Context, bound: Value) -> Value:
    with c.when(c(bound).eq(0)):
        c.returns(0)
    return random.next_below(c, bound, c.variable(c.types.named(_GENERATOR)))


@representation("UUID")
def two_words(types: Types) -> Mapping[str, Type]:
    return {"high": types.named("UInt64"), "low": types.named("UInt64")}


@function("init()", on="UUID")
def new_identifier(c: Context) -> tuple[Expr, Expr]:
    return ask(c, rt.Service.RANDOM), ask(c, rt.Service.RANDOM)


@function("==(_:_:)", on="UUID")
def same_identifier(c: Context, x: Value, y: Value) -> Expr:
    return c(x["high"]).eq(y["high"].ssa) & c(x["low"]).eq(y["low"].ssa)


@function("hash(into:)", on="UUID")
def hash_identifier(c: Context, hasher: Place, identifier: Value) -> None:
    combine(c, identifier["low"], hasher)
