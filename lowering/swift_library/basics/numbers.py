"""The scalar types, and what several families of functions share about them."""

from collections.abc import Callable, Collection

from xdsl.dialects.builtin import AnyFloat, IntegerType, f32, f64

from ad_dialect.emit import Expr
from silad.lowering.abi.shapes import REF
from silad.lowering.swift_base.emitters.context import Context
from silad.lowering.swift_base.emitters.registry import function, representation
from silad.lowering.swift_base.model.types import Type, Types
from silad.lowering.swift_base.model.values import Value

_BITS = {"": 64, "8": 8, "16": 16, "32": 32, "64": 64}
SIGNED = tuple(f"Int{suffix}" for suffix in _BITS)
UNSIGNED = tuple(f"UInt{suffix}" for suffix in _BITS)
INTEGERS = SIGNED + UNSIGNED
FLOATS = ("Double", "Float", "CGFloat")
NUMBERS = INTEGERS + FLOATS
INT_MAX = 2**63 - 1

_LEAVES: dict[str, str | tuple[str, ...]] = {
    **{f"{sign}Int{suffix}": f"i{bits}" for sign in ("", "U") for suffix, bits in _BITS.items()},
    "Double": "f64",
    "CGFloat": "f64",
    "Float": "f32",
    "Bool": "i1",
    "String": REF,
}


def _primitive(name: str) -> None:
    @representation(name)
    def leaves(types: Types, *arguments: Type) -> str | tuple[str, ...]:
        return _LEAVES[name]


for _name in _LEAVES:
    _primitive(_name)


def is_float(type: Type) -> bool:
    return type.name in FLOATS and not type.is_users


def is_integer(type: Type) -> bool:
    return type.name in INTEGERS and not type.is_users


def is_signed(type: Type) -> bool:
    return type.name in SIGNED


def bits(type: Type) -> int:
    return int(type.leaves[0][1:])


def limits(type: Type) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    count = 1 << bits(type)
    return (-count // 2, count // 2 - 1) if is_signed(type) else (0, count - 1)


def formula(compute: Callable[..., object]) -> Callable[..., object]:
    """The emitter for a formula over the arguments, such as `lambda x, y: x * y`."""

    def emit(c: Context, *values: Value) -> object:
        numbers: list[Expr] = [c(value) for value in values]
        return compute(*numbers)

    return emit


def takes_floats(c: Context, *values: Value) -> bool:
    return all(is_float(value.type) for value in values)


def takes_integer(c: Context, x: Value) -> bool:
    return is_integer(x.type)


def converts_float(c: Context, x: Value) -> bool:
    """A witness is called without labels, so its result tells `init(_:)` from `init(exactly:)`."""
    return is_float(x.type) and c.result is c.self_type


def converts_integer(c: Context, x: Value) -> bool:
    return is_integer(x.type) and c.result is c.self_type


def same_types(c: Context, x: Value, y: Value) -> bool:
    return x.type is y.type


Formula = Callable[[Expr], Expr] | Callable[[Expr, Expr], Expr] | Callable[[Expr, Expr, Expr], Expr]
"""A function of expressions."""
_OneLiner = (
    Callable[[Context], object]
    | Callable[[Context, Value], object]
    | Callable[[Context, Value, Value], object]
)


def define(*names: str, on: Collection[str] = (), body: _OneLiner) -> None:
    """`registry.function`, for an emitter that is one expression."""
    function(*names, on=on)(body)


def integer_type(type: Type) -> IntegerType:
    return IntegerType(bits(type))


def float_type(type: Type) -> AnyFloat:
    return f32 if bits(type) == 32 else f64
