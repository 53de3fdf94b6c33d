"""The `stablehlo` and `chlo` dialects."""

from types import ModuleType

from xdsl.ir import Dialect, Operation

from silad.mlir_dialects.stablehlo import (
    chlo,
    contractions,
    control,
    conversions,
    elementwise,
    indexing,
    library,
    movement,
    reductions,
)
from silad.mlir_dialects.stablehlo.attributes import ATTRIBUTES


def _ops_in(*families: ModuleType) -> list[type[Operation]]:
    found = (each for family in families for each in vars(family).values())
    kinds = (each for each in found if isinstance(each, type) and issubclass(each, Operation))
    return list(dict.fromkeys(kind for kind in kinds if "name" in vars(kind)))


STABLEHLO = Dialect(
    "stablehlo",
    _ops_in(
        elementwise, conversions, movement, indexing, contractions, reductions, control, library
    ),
    ATTRIBUTES,
)
CHLO = Dialect("chlo", _ops_in(chlo))
