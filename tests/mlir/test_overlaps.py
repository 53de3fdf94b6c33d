"""Buffers that overlap, however they come to, and views in which a cell has several indices."""

import numpy as np
import pytest

import silad

M = "memref<2x2xf64>"
PRODUCT = f"linalg.matmul ins(%p, %p : {M}, {M}) outs(%q : {M})"
WAYS = {
    "parameters": f"func.call @relay(%a, %a) : ({M}, {M}) -> ()",
    "global": f"""%g = memref.get_global @g : {M}
        memref.copy %a, %g : {M} to {M}
        func.call @into_global(%g) : ({M}) -> ()
        memref.copy %g, %a : {M} to {M}""",
    "select": f"""%b = memref.alloca() : {M}
        %p = arith.select %yes, %a, %b : {M}
        %q = arith.select %yes, %a, %a : {M}
        {PRODUCT}""",
    "result": f"""%p = func.call @same(%a) : ({M}) -> {M}
        %q = memref.cast %a : {M} to {M}
        {PRODUCT}""",
    "branch": f"""%b = memref.alloca() : {M}
        cf.cond_br %yes, ^next(%a, %a : {M}, {M}), ^next(%a, %b : {M}, {M})
        ^next(%p: {M}, %q: {M}): {PRODUCT}""",
}
HELPERS = f"""
memref.global "private" @g : {M} = uninitialized
func.func @product(%p: {M}, %q: {M}) attributes {{no_inline}} {{ {PRODUCT} return }}
func.func @relay(%p: {M}, %q: {M}) attributes {{no_inline}} {{
  func.call @product(%p, %q) : ({M}, {M}) -> () return
}}
func.func @into_global(%p: {M}) attributes {{no_inline}} {{
  %q = memref.get_global @g : {M} {PRODUCT} return
}}
func.func @same(%p: {M}) -> {M} attributes {{no_inline}} {{ return %p : {M} }}
"""


def caller(statements):
    return f"""{HELPERS} func.func @f(%a: {M}, %yes: i1) -> f64 {{
      %one = arith.constant 1 : index
      {statements}
      %r = memref.load %a[%one, %one] : {M}
      return %r : f64
    }}"""


def in_order(a):
    a = a.copy()
    for i, j, k in np.ndindex(2, 2, 2):
        a[i, j] += a[i, k] * a[k, j]
    return a[1, 1]


@pytest.mark.parametrize("way", WAYS)
def test_product_into_its_own_factor(way):
    f, a = silad.loads(caller(WAYS[way]), "mlir")["f"], np.array([[0.3, 0.5], [0.7, 0.2]])
    slopes = [in_order(a + 1e-30j * step).imag * 1e30 for step in np.eye(4).reshape(4, 2, 2)]
    assert f(a.copy(), True) == pytest.approx(in_order(a))
    assert silad.grad(f)(a, True).ravel() == pytest.approx(slopes)


def test_buffers_that_take_turns_stay_structured():
    turns = f"""%b = memref.alloca() : {M}
        memref.copy %a, %b : {M} to {M}
        func.call @relay(%a, %b) : ({M}, {M}) -> ()
        func.call @relay(%b, %a) : ({M}, {M}) -> ()"""
    gradient = silad.grad(silad.loads(caller(turns), "mlir")["f"])
    assert "linalg.generic" in gradient.ir("differentiated")


WINDOWS = "memref<?x?xf64, strided<[1, 1]>>"
THROUGH_WINDOWS = f"""
func.func @f(%x: memref<?xf64>, %w: memref<?x?xf64>) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %w, %c0 : memref<?x?xf64>
  %m = memref.dim %w, %c1 : memref<?x?xf64>
  %v = memref.reinterpret_cast %x to offset: [0], sizes: [%n, %m], strides: [1, 1]
    : memref<?xf64> to {WINDOWS}
  linalg.mul ins(%w, %v : memref<?x?xf64>, {WINDOWS}) outs(%v : {WINDOWS})
  scf.for %i = %c0 to %n step %c1 {{
    %last = scf.for %j = %c0 to %m step %c1 iter_args(%before = %zero) -> f64 {{
      %cell = memref.load %v[%i, %j] : {WINDOWS}
      %sum = arith.addf %cell, %before : f64
      %new = math.sin %sum : f64
      memref.store %new, %v[%i, %j] : {WINDOWS}
      scf.yield %new : f64
    }}
  }}
  %r = memref.load %x[%m] : memref<?xf64>
  return %r : f64
}}"""


def through_windows(x, w):
    for i, j in np.ndindex(w.shape):
        x[i + j] *= w[i, j]
    for i, j in np.ndindex(w.shape):
        x[i + j] = np.sin(x[i + j] + (x[i + j - 1] if j else 0))
    return x[w.shape[1]]


def test_stores_through_sliding_windows():
    f = silad.loads(THROUGH_WINDOWS, "mlir", fastmath=True)["f"]
    random = np.random.default_rng(0)
    (x, dx), (w, dw) = random.uniform(0.5, 1, (2, 23)), random.uniform(0.5, 1, (2, 20, 3))
    want = through_windows(x + 1e-30j * dx, w + 1e-30j * dw)
    by_x, by_w = silad.grad(f, argnums=(0, 1))(x, w)
    assert np.vdot(by_x, dx) + np.vdot(by_w, dw) == pytest.approx(want.imag * 1e30)
    assert f(x, w) == pytest.approx(want.real)
