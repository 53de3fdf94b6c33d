"""The kinds of reduction that `affine.parallel`, `memref.atomic_rmw` and `vector` name."""

from collections.abc import Callable
from math import inf, nan

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

COMBINERS: dict[str, Callable[[SSAValue, SSAValue], Operation]] = {
    "addf": arith.AddfOp,
    "addi": arith.AddiOp,
    "andi": arith.AndIOp,
    "maximumf": arith.MaximumfOp,
    "maxnumf": arith.MaxnumfOp,
    "maxs": arith.MaxSIOp,
    "maxu": arith.MaxUIOp,
    "minimumf": arith.MinimumfOp,
    "minnumf": arith.MinnumfOp,
    "mins": arith.MinSIOp,
    "minu": arith.MinUIOp,
    "mulf": arith.MulfOp,
    "muli": arith.MuliOp,
    "ori": arith.OrIOp,
    "xori": arith.XOrIOp,
}


def neutral(kind: str, type: Attribute) -> float:
    """The result of combining no values."""
    half = 1 << ((type.bitwidth if isinstance(type, IntegerType) else 64) - 1)
    return {
        "andi": -1,
        "maximumf": -inf,
        "maxnumf": nan,
        "maxs": -half,
        "minimumf": inf,
        "minnumf": nan,
        "mins": half - 1,
        "minu": -1,
        "mulf": 1,
        "muli": 1,
    }.get(kind, 0)
