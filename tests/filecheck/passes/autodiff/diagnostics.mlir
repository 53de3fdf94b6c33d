// RUN: xdsl-opt %s -f ad-mlir --split-input-file --verify-diagnostics -p differentiation | filecheck %s

// All errors come in one run, each with the calls that lead to it.
func.func private @mystery(f64) -> f64
func.func @inner(%x: f64) -> f64 {
  %r = func.call @mystery(%x) : (f64) -> f64
  func.return %r : f64
}
func.func @outer(%x: f64) -> f64 {
  %r = func.call @inner(%x) : (f64) -> f64
  func.return %r : f64
}
ad.witness @outer wrt [0] of [0]
func.func @bits(%x: f64) -> f64 {
  %i = arith.bitcast %x : f64 to i64
  %r = arith.sitofp %i : i64 to f64
  func.return %r : f64
}
ad.witness @bits wrt [0] of [0]
// CHECK:      diagnostics.mlir:6:3: error: 'mystery' has no body and no registered derivative
// CHECK:      diagnostics.mlir:10:3: note: in 'inner', called here
// CHECK:      diagnostics.mlir:13:1: note: the derivative was asked for here
// CHECK:      diagnostics.mlir:15:3: error: a differentiated value is reinterpreted as bits

// -----

func.func @f(%x: f64) -> f64 {
  %r = "test.op"(%x) : (f64) -> f64
  func.return %r : f64
}
ad.witness @f wrt [0] of [0]
// CHECK: error: 'test.op' has no derivative

// -----

func.func @f(%n: i64) -> i64 {
  func.return %n : i64
}
ad.witness @f wrt [0] of [0]
// CHECK: error: parameter 0 of 'f' is i64, which has no derivative

// -----

func.func @f(%x: f64) -> f64 {
  %v, %g = ad.gradient @f(%x) wrt [0] : (f64) -> (f64, f64)
  func.return %g : f64
}
// CHECK: error: derivatives are nested without end

// -----

func.func @f(%x: f64) -> f64 {
  func.return %x : f64
}
func.func @main(%x: f64) {
  %v, %g = ad.gradient @f(%x) wrt [0] : (f64) -> (f64, f32)
  func.return
}
// CHECK: error: this derivative has type (f64) -> (f64, f64), not (f64) -> (f64, f32)

// -----

func.func @f(%x: f64, %a: memref<f64>, %b: memref<f64>) -> f64 {
  memref.store %x, %a[] : memref<f64>
  %r = memref.load %b[] : memref<f64>
  func.return %r : f64
}
func.func @main(%x: f64, %m: memref<f64>) {
  %v, %g = ad.gradient @f(%x, %m, %m) wrt [0] : (f64, memref<f64>, memref<f64>) -> (f64, f64)
  func.return
}
// CHECK: error: arguments 1 and 2 may overlap and one is written

// -----

// A pullback that is not linear in its seed gives no differential.
func.func private @g(f64) -> f64
func.func @g_vjp(%x: f64, %seed: f64) -> f64 {
  %r = arith.mulf %seed, %seed : f64
  func.return %r : f64
}
ad.witness @g wrt [0] of [0] vjp @g_vjp
func.func @main(%x: f64) {
  %v, %t = ad.jvp @g(%x) wrt [0] of [0] tangents(%x : f64) : (f64) -> (f64, f64)
  func.return
}
// CHECK: error: 'g_vjp' is not linear, because of 'arith.mulf'

// -----

ad.witness @f wrt [1, 0] of [0]
// CHECK: indices must not be negative, and must increase

// -----

ad.witness @f wrt [0] of [0] forward @g
// CHECK: `forward` and `pullback` go together

// -----

%z = ad.zero : tensor<?xf64>
// CHECK: expected 1 extents, got 0
