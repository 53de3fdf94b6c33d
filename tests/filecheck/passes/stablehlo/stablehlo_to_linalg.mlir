// RUN: xdsl-opt %s -p stablehlo-to-linalg | filecheck %s
// RUN: xdsl-opt %s -p differentiation | filecheck %s --check-prefix DERIVED

// A transposition and a broadcast become indexing maps, and elementwise ops share a generic.
func.func @layer(%x: tensor<4x5xf32>, %w: tensor<3x5xf32>, %b: tensor<3xf32>) -> tensor<4x3xf32> {
  %t = stablehlo.transpose %w, dims = [1, 0] : (tensor<3x5xf32>) -> tensor<5x3xf32>
  %p = stablehlo.dot_general %x, %t, contracting_dims = [1] x [0] : (tensor<4x5xf32>, tensor<5x3xf32>) -> tensor<4x3xf32>
  %c = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<3xf32>) -> tensor<4x3xf32>
  %s = stablehlo.add %p, %c : tensor<4x3xf32>
  %y = stablehlo.tanh %s : tensor<4x3xf32>
  return %y : tensor<4x3xf32>
}
// CHECK-LABEL: func.func @layer
// CHECK:       linalg.generic {{.*}}-> (d0, d2)>, {{.*}}-> (d1, d2)>, {{.*}}"reduction"]} ins(%x, %w :
// CHECK:       linalg.generic {{.*}}-> (d1)>, {{.*}} ins(%{{.*}}, %b :
// CHECK-NEXT:  ^bb
// CHECK-NEXT:    arith.addf
// CHECK-NEXT:    math.tanh
// CHECK-NEXT:    linalg.yield

// A counted loop carries numbers, and updates its table in place although a function does that.
func.func @powers(%x: tensor<f64>) -> tensor<20xf64> {
  %zero = stablehlo.constant dense<0> : tensor<i64>
  %blank = stablehlo.constant dense<0.0> : tensor<20xf64>
  %r:4 = stablehlo.while(%base = %x, %i = %zero, %power = %x, %table = %blank) : tensor<f64>, tensor<i64>, tensor<f64>, tensor<20xf64>
  cond {
    %n = stablehlo.constant dense<20> : tensor<i64>
    %again = stablehlo.compare LT, %i, %n, SIGNED : (tensor<i64>, tensor<i64>) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %updated = func.call @set(%table, %power, %i) : (tensor<20xf64>, tensor<f64>, tensor<i64>) -> tensor<20xf64>
    %next = stablehlo.multiply %power, %base : tensor<f64>
    %one = stablehlo.constant dense<1> : tensor<i64>
    %j = stablehlo.add %i, %one : tensor<i64>
    stablehlo.return %base, %j, %next, %updated : tensor<f64>, tensor<i64>, tensor<f64>, tensor<20xf64>
  }
  return %r#3 : tensor<20xf64>
}
// CHECK-LABEL: func.func @powers
// CHECK:       scf.for {{.*}} -> (f64, tensor<20xf64>)
// CHECK:         arith.mulf {{.*}} : f64
// CHECK:         tensor.insert
// CHECK-NEXT:    scf.yield
// CHECK-NOT:   @set

func.func private @set(%table: tensor<20xf64>, %x: tensor<f64>, %i: tensor<i64>) -> tensor<20xf64> {
  %row = stablehlo.reshape %x : (tensor<f64>) -> tensor<1xf64>
  %r = stablehlo.dynamic_update_slice %table, %row, %i : (tensor<20xf64>, tensor<1xf64>, tensor<i64>) -> tensor<20xf64>
  return %r : tensor<20xf64>
}

func.func @slopes(%x: tensor<f64>, %dx: tensor<f64>) -> tensor<20xf64> {
  %y, %dy = ad.jvp @powers(%x) wrt [0] of [0] tangents(%dx : tensor<f64>) : (tensor<f64>) -> (tensor<20xf64>, tensor<20xf64>)
  return %dy : tensor<20xf64>
}
// DERIVED-NOT: stablehlo.
// DERIVED:     func.call @powers_jvp
// DERIVED-NOT: stablehlo.
