"""
The functions of the C library that a module may declare and call.

A symbol does not tell its type, and a call at the wrong type gives garbage or a crash. So only
those listed here can be called.
"""

from xdsl.dialects.builtin import f32, f64, i32, i64
from xdsl.ir import Attribute

from lowering.llvm.builder import Prototype

_UNARY = """
    acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 fabs floor
    j0 j1 lgamma log log10 log1p log2 logb nearbyint rint round roundeven sin sinh sqrt tan tanh
    tgamma trunc y0 y1
"""
_BINARY = "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"

_Table = dict[str, tuple[Attribute | None, ...]]
"""Each function's result, then its parameters."""


def _math(real: Attribute) -> _Table:
    return {
        **dict.fromkeys(_UNARY.split(), (real, real)),
        **dict.fromkeys(_BINARY.split(), (real, real, real)),
        **dict.fromkeys(("ldexp", "scalbn"), (real, real, i32)),
        **dict.fromkeys(("jn", "yn"), (real, i32, real)),
        **dict.fromkeys(("lrint", "llrint", "lround", "llround"), (i64, real)),
        "fma": (real, real, real, real),
        "ilogb": (i32, real),
    }


_TYPES: _Table = {
    **_math(f64),
    **{f"{name}f": types for name, types in _math(f32).items()},
    **dict.fromkeys(("abs", "putchar"), (i32, i32)),
    **dict.fromkeys(("labs", "llabs"), (i64, i64)),
    "rand": (i32,),
    "random": (i64,),
    "drand48": (f64,),
    "clock": (i64,),
    "srand": (None, i32),
    "srand48": (None, i64),
}


def external(name: str) -> Prototype | None:
    if (types := _TYPES.get(name)) is None:
        return None
    result, *inputs = types
    return Prototype(name, tuple(type for type in inputs if type is not None), result)
