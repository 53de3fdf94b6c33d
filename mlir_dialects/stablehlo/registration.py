"""
Makes these dialects known to a context, without loading them.

They are not in our `xdsl.universe` entry point: xDSL refuses to start if two packages offer a
dialect of one name, and xdsl-jax offers `stablehlo`.
"""

from functools import partial
from pkgutil import resolve_name

from xdsl.context import Context
from xdsl.ir import Operation

DIALECTS = {
    "stablehlo": "silad.mlir_dialects.stablehlo.dialects:STABLEHLO",
    "chlo": "silad.mlir_dialects.stablehlo.dialects:CHLO",
    "sdy": "silad.mlir_dialects.stablehlo.sdy:SDY",
}

SYMBOLIC_SHAPES = "StableHLO with symbolic shapes is not supported; export with concrete ones"

ON_SHAPES = (
    *("stablehlo.dynamic_broadcast_in_dim", "stablehlo.dynamic_conv", "stablehlo.dynamic_gather"),
    *("stablehlo.dynamic_iota", "stablehlo.dynamic_pad", "stablehlo.dynamic_reshape"),
    *("stablehlo.get_dimension_size", "stablehlo.real_dynamic_slice"),
)
"""The ops that are refused for that reason."""

ANNOTATIONS = ("Sharding", "LayoutConstraint", "annotate_device_placement")
"""The custom calls that give back their operands."""


def lapack_calls(*routines: str, precisions: str = "sdcz") -> list[str]:
    return [f"lapack_{precision}{routine}_ffi" for routine in routines for precision in precisions]


SUPPORTED_CALLS = frozenset(
    (
        *ANNOTATIONS,
        *lapack_calls("potrf", "getrf", "trsm", "gtsv", "geqrf", "gesdd"),
        *lapack_calls("orgqr", "syevd", precisions="sd"),
        *lapack_calls("ungqr", "heevd", precisions="cz"),
    )
)
"""Known here, so that the reader can name the others in a file that it cannot parse."""


def unsupported_call(target: str) -> str:
    return f"the custom call '{target}' is not supported"


_PREFIXES = tuple(f"{name}." for name in DIALECTS)


def register_stablehlo(context: Context) -> None:
    """In place of any other package's dialects of these names that the context has yet to load."""
    for name, path in DIALECTS.items():
        context._registered_dialects[name] = partial(resolve_name, path)  # pyright: ignore[reportPrivateUsage]


def is_stablehlo(op: Operation) -> bool:
    return op.name.startswith(_PREFIXES)
