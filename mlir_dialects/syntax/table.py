"""Which function reads which operation. Each is imported when its operation is first met."""

from collections.abc import Callable
from pkgutil import resolve_name

from xdsl.ir import Operation
from xdsl.parser import Parser

_READERS = {
    "affine.if": "control:affine_if",
    "arith.cmpf": "values:compare_floats",
    "arith.cmpi": "values:compare_integers",
    "arith.select": "values:select",
    "linalg.batch_matvec": "structured:batch_matvec",
    "linalg.conv_2d_nchw_fchw": "structured:conv_2d_nchw_fchw",
    "linalg.conv_2d_ngchw_fgchw": "structured:conv_2d_ngchw_fgchw",
    "linalg.conv_2d_ngchw_gfchw": "structured:conv_2d_ngchw_gfchw",
    "linalg.conv_2d_nhwc_fhwc": "structured:conv_2d_nhwc_fhwc",
    "linalg.conv_2d_nhwc_hwcf": "structured:conv_2d_nhwc_hwcf",
    "linalg.conv_2d_nhwgc_gfhwc": "structured:conv_2d_nhwgc_gfhwc",
    "linalg.dot": "structured:dot",
    "linalg.map": "structured:elementwise",
    "linalg.matmul": "structured:matmul",
    "linalg.matmul_transpose_a": "structured:matmul_transpose_a",
    "linalg.matmul_transpose_b": "structured:matmul_transpose_b",
    "linalg.matvec": "structured:matvec",
    "linalg.pooling_nchw_max": "structured:pooling_nchw_max",
    "linalg.reduce": "structured:reduce",
    "linalg.vecmat": "structured:vecmat",
    "memref.atomic_rmw": "memory:atomic_rmw",
    "memref.cast": "memory:cast",
    "memref.copy": "memory:copy",
    "memref.global": "memory:global_",
    "memref.rank": "memory:rank",
    "scf.index_switch": "control:index_switch",
    "scf.parallel": "control:parallel",
    "vector.splat": "values:splat",
}


def reader_of(name: str) -> Callable[[Parser], Operation] | None:
    """It starts after the operation's name."""
    path = _READERS.get(name)
    return resolve_name(f"{__package__}.{path}") if path else None
