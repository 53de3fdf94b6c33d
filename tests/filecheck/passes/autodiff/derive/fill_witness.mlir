// RUN: xdsl-opt %s -p differentiation | filecheck %s

func.func @f(%x: f64, %y: f64) -> f64 {
  %product = arith.mulf %x, %y : f64
  func.return %product : f64
}

// An empty witness gets two functions, whose requests become calls in turn.
ad.witness @f wrt [0] of [0]
// CHECK:      func.func @f_jvp(%[[X:.*]]: f64, %[[Y:.*]]: f64, %[[DX:.*]]: f64) -> (f64, f64)
// CHECK-NEXT:   func.call @f_jvp_1(%[[X]], %[[Y]], %[[DX]])
// CHECK:      func.func @f_vjp(%[[X:.*]]: f64, %[[Y:.*]]: f64, %[[SEED:.*]]: f64) -> f64
// CHECK-NEXT:   %{{.*}}, %[[ADJOINT:.*]] = func.call @f_vjp_1(%[[X]], %[[Y]], %[[SEED]])
// CHECK-NEXT:   func.return %[[ADJOINT]]
// CHECK:      ad.witness generated @f wrt [0] of [0] jvp @f_jvp vjp @f_vjp

// One that names a derivative stays as it is.
func.func private @g(f64) -> f64
func.func private @g_adjoint(f64, f64) -> f64
ad.witness @g wrt [0] of [0] vjp @g_adjoint
// CHECK: ad.witness @g wrt [0] of [0] vjp @g_adjoint
