"""Products of square matrices beside NumPy's OpenBLAS, both on one thread."""

import os
from unittest.mock import patch

import numpy as np

import silad
from benchmarks.timing import fastest, isolated, table

SIZES = (128, 1024)
DTYPES = {"f32": np.float32, "f64": np.float64}

SOURCE = """
func.func @product(%a: {matrix}, %b: {matrix}) -> {matrix} {{
  %zero = arith.constant 0.0 : {element}
  %empty = tensor.empty() : {matrix}
  %zeros = linalg.fill ins(%zero : {element}) outs(%empty : {matrix}) -> {matrix}
  %c = linalg.matmul ins(%a, %b : {matrix}, {matrix}) outs(%zeros : {matrix}) -> {matrix}
  return %c : {matrix}
}}
"""


def row(size: int, element: str) -> list[str]:
    a, b = np.random.default_rng(0).uniform(0, 1, (2, size, size)).astype(DTYPES[element])
    source = SOURCE.format(matrix=f"tensor<{size}x{size}x{element}>", element=element)
    fast, strict = (silad.loads(source, "mlir", fastmath=x)["product"] for x in (True, False))
    for product in (fast, strict):
        np.testing.assert_allclose(product(a, b), a @ b, rtol=size * np.finfo(a.dtype).eps)
    calls = (lambda: a @ b, lambda: fast(a, b), lambda: strict(a, b))
    peer, *own = (2e-9 * size**3 / fastest(call) for call in calls)
    speeds = (f"{speed:.0f} ({speed / peer:.2f})" for speed in own)
    return [f"{size}, `{element}`", f"{peer:.0f}", *speeds]


def report() -> str:
    with patch.dict(os.environ, OPENBLAS_NUM_THREADS="1"):
        # These would choose other kernels than those for this CPU.
        os.environ.pop("OPENBLAS_CORETYPE", None)
        os.environ.pop("OPENBLAS_L2_SIZE", None)
        rows = [isolated(row, size, element) for size in SIZES for element in DTYPES]
    return table(["product, GFLOP/s", "OpenBLAS", "silad, `fastmath`", "silad, strict"], rows)
