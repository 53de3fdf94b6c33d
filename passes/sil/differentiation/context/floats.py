"""The functions of Swift's library that compute what LLVM's and libm's operations on floats do."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sil_dialect.types import (
    DOUBLE,
    FLOAT,
    SELF,
    BuiltinType,
    GenericSignature,
    MetatypeType,
    NominalType,
    Requirement,
    SwiftType,
)
from sil_dialect.types.functions import FunctionType, Slot

WRAPPERS: dict[SwiftType, SwiftType] = {
    BuiltinType("FPIEEE32"): FLOAT,
    BuiltinType("FPIEEE64"): DOUBLE,
}
"""The struct that stores each builtin float, and is its tangent."""
ELEMENTARY = r"a?(?:sin|cos|tan)h?|exp(?:2|m1)?|log(?:2|10|1p)?|erfc?|pow"
EXACT = r"sqrt|fma|fmod|remainder|ceil|floor|round|trunc"
"""Patterns of libm's names. For `Float`, the exact functions are generic."""

_LETTERS: dict[SwiftType, str] = {FLOAT: "f", DOUBLE: "d"}
_OPERATORS = {"fadd": "p", "fsub": "s", "fmul": "m", "fdiv": "d"}
_OPERAND_COUNTS = {"atan2": 2, "fma": 3, "fmod": 2, "hypot": 2, "pow": 2, "remainder": 2}
_MAX, _MIN = "$ss3maxyxx_xtSLRzlF", "$ss3minyxx_xtSLRzlF"
EXTREMA = {"fmax": _MAX, "fmin": _MIN, "maxnum": _MAX, "minnum": _MIN}
"""Swift's functions differ from these operations where an operand is NaN."""


class LibraryFunction(NamedTuple):
    symbol: str
    type: FunctionType
    flags: tuple[str, ...] = ()


def _direct(representation: str, parameters: Sequence[SwiftType], type: SwiftType) -> FunctionType:
    return FunctionType(tuple(map(Slot, parameters)), (Slot(type),), representation)


def _static(symbol: str, operands: Sequence[SwiftType], type: SwiftType) -> LibraryFunction:
    return LibraryFunction(symbol, _direct("method", (*operands, MetatypeType(type, "thin")), type))


def _generic(symbol: str, protocol: str, count: int) -> LibraryFunction:
    signature = GenericSignature((SELF,), (Requirement(SELF, ":", NominalType(protocol)),))
    parameters = (Slot(SELF, "in_guaranteed"),) * count
    type = FunctionType(parameters, (Slot(SELF, "out"),), "thin", signature=signature)
    return LibraryFunction(symbol, type)


def _of_libm(name: str, operands: Sequence[SwiftType], type: SwiftType) -> LibraryFunction:
    count, identifier = len(operands), f"{len(name)}{name}"
    if type is DOUBLE:
        symbol = f"$sSo{identifier}y{('S2d', 'S2d_Sdt', 'S2d_S2dt')[count - 1]}FTo"
        return LibraryFunction(symbol, _direct("c", operands, type), (f'asmname "{name}"',))
    if re.fullmatch(EXACT, name):
        symbol = f"$s5Glibc{identifier}y{('xx', 'xx_xt', 'xx_xxt')[count - 1]}SFRzlF"
        return _generic(symbol, "FloatingPoint", count)
    symbol = f"$s5Glibc{identifier}y{('S2f', 'S2f_Sft')[count - 1]}F"
    return LibraryFunction(symbol, _direct("thin", operands, type))


def float_function(
    name: str, operands: Sequence[SwiftType], type: SwiftType
) -> LibraryFunction | None:
    """The one for an operation on `Float` or `Double`."""
    if any(each not in _LETTERS for each in (*operands, type)):
        return None
    own, count = _LETTERS[type], len(operands)
    if name in ("fpext", "fptrunc") and count == 1:
        return _static(f"$sS{own}yS{own}S{_LETTERS[operands[0]]}cfC", operands, type)
    if any(operand is not type for operand in operands):
        return None
    if name in _OPERATORS and count == 2:
        return _static(f"$sS{own}1{_OPERATORS[name]}oiyS2{own}_S{own}tFZ", operands, type)
    if (name, count) == ("fneg", 1):
        return _static(f"$sS{own}1sopyS2{own}FZ", operands, type)
    if (name, count) == ("fabs", 1):
        return LibraryFunction(f"$sS{own}9magnitudeS{own}vg", _direct("method", operands, type))
    if name in EXTREMA and count == 2:
        return _generic(EXTREMA[name], "Comparable", count)
    name = "fmod" if name == "frem" else name
    is_known = re.fullmatch(f"{ELEMENTARY}|{EXACT}|atan2|hypot|cbrt", name)
    if is_known and count == _OPERAND_COUNTS.get(name, 1):
        return _of_libm(name, operands, type)
    return None
