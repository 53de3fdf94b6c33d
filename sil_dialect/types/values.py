"""The types of SSA values. Each function raises `VerifyException` for a type of the wrong kind."""

from collections.abc import Sequence
from typing import TypeVar

from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException

from sil_dialect.types import AddressType, SwiftType, TupleType
from sil_dialect.types.unstated import Unstated, is_unstated

_T = TypeVar("_T", bound=SwiftType)


def type_of(value: SSAValue) -> SwiftType:
    if not isinstance(value.type, SwiftType):
        raise VerifyException(f"expected a SIL type, not {value.type}")
    return value.type


def expect(type: SwiftType, kind: type[_T], description: str) -> _T:
    if not isinstance(type, kind):
        if is_unstated(type):
            raise Unstated(type)
        raise VerifyException(f"expected {description}, not ${type.spelling}")
    return type


def pointee(value: SSAValue) -> SwiftType:
    return expect(type_of(value), AddressType, "an address").pointee


def object_type(value: SSAValue) -> SwiftType:
    if isinstance(type := type_of(value), AddressType):
        raise VerifyException(f"expected a value, not the address ${type.spelling}")
    return type


def tuple_of(values: Sequence[SSAValue]) -> TupleType:
    """A single element is labelled `_`, since `(T)` is `T`."""
    return TupleType(tuple(map(type_of, values)), ("_",) if len(values) == 1 else ())
