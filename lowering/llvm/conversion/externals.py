"""
The functions of the C library that a module may declare and call.

A symbol does not tell its type, and a call at the wrong type gives garbage or a crash. So only
those listed here can be called.
"""

from xdsl.dialects.builtin import f32, f64, i32, i64
from xdsl.ir import Attribute

from silad.lowering.llvm.emit.builder import Prototype

_EXACT_UNARY = "ceil fabs floor logb nearbyint rint round roundeven sqrt trunc".split()
_EXACT_BINARY = "copysign fdim fmax fmin fmod nextafter remainder".split()
_ROUNDED_UNARY = """
    acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 j0 j1 lgamma log
    log10 log1p log2 sin sinh tan tanh tgamma y0 y1
""".split()
_ROUNDED_BINARY = "atan2 hypot pow".split()

_ROUNDED = {name + suffix for name in _ROUNDED_UNARY + _ROUNDED_BINARY for suffix in ("", "f")}
"""Each library rounds these in its own way, so LLVM must not compute them in another."""
_OPAQUE = ("memory(none)", "willreturn", "nobuiltin")

# Only glibc has `roundeven`. The rounding mode is never changed, so `rint` does the same.
_SYMBOLS = {"roundeven": "rint", "roundevenf": "rintf"}
_DARWIN_SYMBOLS = {
    **_SYMBOLS,
    "exp10": "__exp10",
    "exp10f": "__exp10f",
    **dict.fromkeys(("j0f", "j1f", "jnf", "y0f", "y1f", "ynf")),
}

_Table = dict[str, tuple[Attribute | None, ...]]
"""Each function's result, then its parameters."""


def _math(real: Attribute) -> _Table:
    return {
        **dict.fromkeys(_EXACT_UNARY + _ROUNDED_UNARY, (real, real)),
        **dict.fromkeys(_EXACT_BINARY + _ROUNDED_BINARY, (real, real, real)),
        **dict.fromkeys(("ldexp", "scalbn"), (real, real, i32)),
        **dict.fromkeys(("jn", "yn"), (real, i32, real)),
        **dict.fromkeys(("lrint", "llrint", "lround", "llround"), (i64, real)),
        "fma": (real, real, real, real),
        "ilogb": (i32, real),
    }


_WITH_EFFECTS: _Table = {
    "putchar": (i32, i32),
    "rand": (i32,),
    **dict.fromkeys(("random", "lrand48", "mrand48"), (i64,)),
    "drand48": (f64,),
    "clock": (i64,),
    **dict.fromkeys(("srand", "srandom"), (None, i32)),
    "srand48": (None, i64),
}
_TYPES: _Table = {
    **_math(f64),
    **{f"{name}f": types for name, types in _math(f32).items()},
    "abs": (i32, i32),
    **dict.fromkeys(("labs", "llabs"), (i64, i64)),
    **_WITH_EFFECTS,
}


def has_effects(name: str) -> bool:
    return name in _WITH_EFFECTS


def external(name: str, darwin: bool) -> Prototype | None:
    """`None` if the target's C library is not known to have the function."""
    symbol = (_DARWIN_SYMBOLS if darwin else _SYMBOLS).get(name, name)
    if symbol is None or name not in _TYPES:
        return None
    result, *inputs = _TYPES[name]
    parameters = tuple(type for type in inputs if type is not None)
    return Prototype(symbol, parameters, result, _OPAQUE if name in _ROUNDED else ())
