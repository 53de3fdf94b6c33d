// RUN: xdsl-opt %s -p differentiation | xdsl-opt | filecheck %s

func.func @f(%x: f64, %y: f64) -> f64 {
  %sine = math.sin %x : f64
  %product = arith.mulf %sine, %y : f64
  %unused = math.exp %x : f64
  func.return %product : f64
}

// An empty witness is filled.
ad.witness @f wrt [0] of [0]
// CHECK: func.func @f_jvp(%{{.*}}: f64, %{{.*}}: f64, %{{.*}}: f64) -> (f64, f64)
// CHECK: func.func @f_vjp(%{{.*}}: f64, %{{.*}}: f64, %{{.*}}: f64) -> f64
// CHECK: ad.witness generated @f wrt [0] of [0] jvp @f_jvp vjp @f_vjp

// A request becomes a call, seeded with one.
func.func @main(%x: f64, %y: f64) -> f64 {
  %value, %slope = ad.gradient @f(%x, %y) wrt [0] : (f64, f64) -> (f64, f64)
  func.return %slope : f64
}
// CHECK-LABEL: func.func @main
// CHECK-NEXT:    %[[ONE:.*]] = arith.constant 1.0
// CHECK-NEXT:    func.call @f_vjp_1(%x, %y, %[[ONE]])

// Forward: the linear ops follow the primal ones. What is not useful gets no derivative.
// CHECK-LABEL: func.func private @f_jvp_1
// CHECK-SAME:    (%x: f64, %y: f64, %[[DX:.*]]: f64)
// CHECK-NEXT:    %sine = math.sin %x
// CHECK-NEXT:    %[[COS:.*]] = math.cos %x
// CHECK-NEXT:    %[[DSINE:.*]] = ad.scale %[[DX]] by %[[COS]]
// CHECK-NEXT:    %product = arith.mulf %sine, %y
// CHECK-NEXT:    %[[DPRODUCT:.*]] = ad.scale %[[DSINE]] by %y
// CHECK-NEXT:    %unused = math.exp %x
// CHECK-NEXT:    func.return %product, %[[DPRODUCT]]

// Reverse: the same ops, last first, and no tape.
// CHECK-LABEL: func.func private @f_vjp_1
// CHECK-SAME:    (%x: f64, %y: f64, %[[SEED:.*]]: f64)
// CHECK-NEXT:    %sine = math.sin %x
// CHECK-NEXT:    %[[COS:.*]] = math.cos %x
// CHECK-NEXT:    %product = arith.mulf %sine, %y
// CHECK-NEXT:    %unused = math.exp %x
// CHECK-NEXT:    %[[DSINE:.*]] = ad.scale %[[SEED]] by %y
// CHECK-NEXT:    %[[DX:.*]] = ad.scale %[[DSINE]] by %[[COS]]
// CHECK-NEXT:    func.return %product, %[[DX]]
