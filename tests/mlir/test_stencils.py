"""What xDSL's stencil lowering makes reaches the halo by indices outside of its views."""

import numpy as np
import pytest
from xdsl.passes import PassPipeline
from xdsl.transforms import get_all_passes

import silad
from silad.driver.context import new_context
from silad.mlir_dialects.text.printer import print_mlir
from silad.mlir_dialects.text.reader import parse_mlir

FIELD, TEMP = "!stencil.field<[-2,8]x[-2,8]xf64>", "!stencil.temp<?x?xf64>"
TWO_STEPS = f"""
func.func @f(%u: {FIELD}, %v: {FIELD}) {{
  %t = stencil.load %u : {FIELD} -> {TEMP}
  %a = stencil.apply(%x = %t : {TEMP}) -> ({TEMP}) {{
    %l = stencil.access %x[-1, 0] : {TEMP}
    %r = stencil.access %x[0, 1] : {TEMP}
    %p = arith.mulf %l, %r : f64
    stencil.return %p : f64
  }}
  %b = stencil.buffer %a : {TEMP} -> {TEMP}
  %c = stencil.apply(%x = %b : {TEMP}) -> ({TEMP}) {{
    %l = stencil.access %x[-1, -1] : {TEMP}
    %r = stencil.access %x[1, 0] : {TEMP}
    %p = arith.subf %l, %r : f64
    stencil.return %p : f64
  }}
  stencil.store %c to %v(<[0, 2], [6, 6]>) : {TEMP} to {FIELD}
  func.return
}}"""
AS_FUNCTION = """
func.func @g(%u: memref<10x10xf64>) -> memref<10x10xf64> {
  %v = memref.alloc() : memref<10x10xf64>
  memref.copy %u, %v : memref<10x10xf64> to memref<10x10xf64>
  func.call @f(%u, %v) : (memref<10x10xf64>, memref<10x10xf64>) -> ()
  return %v : memref<10x10xf64>
}}"""


def two_steps(u):
    a = np.roll(u, 1, 0) * np.roll(u, -1, 1)
    v = u.copy()
    v[2:8, 4:8] = a[1:7, 3:7] - a[3:9, 4:8]
    return v


@pytest.mark.parametrize(
    "passes",
    [
        "convert-stencil-to-ll-mlir",
        "stencil-bufferize,convert-stencil-to-ll-mlir,canonicalize,cse",
        "convert-stencil-to-ll-mlir,scf-parallel-loop-tiling{parallel-loop-tile-sizes=4,3}",
    ],
)
def test_value_and_both_modes(passes):
    context = new_context()
    module = parse_mlir(context, TWO_STEPS, "stencil")
    PassPipeline.parse_spec(get_all_passes(), f"shape-inference,{passes}").apply(context, module)
    g = silad.loads(print_mlir(module).rstrip().removesuffix("}") + AS_FUNCTION, "mlir")["g"]
    u, direction, seed = np.random.default_rng(0).normal(size=(3, 10, 10))
    # The function is quadratic, so this difference is exact.
    slope = (two_steps(u + direction) - two_steps(u - direction)) / 2
    np.testing.assert_allclose(silad.jvp(g, (u,), (direction,)), (two_steps(u), slope), atol=1e-12)
    (adjoint,) = silad.vjp(g, u)[1](seed)
    assert np.vdot(adjoint, direction) == pytest.approx(np.vdot(seed, slope))
