// RUN: xdsl-opt %s -f ad-mlir -p differentiation --split-input-file --verify-diagnostics | filecheck %s

// The pullback of a contraction is a contraction for each operand, and no loop or tape.
func.func @product(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x4xf32>) outs(%c : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %r : tensor<2x4xf32>
}
ad.witness @product wrt [0, 1] of [0]
// CHECK-LABEL: func.func private @product_vjp
// CHECK-NOT:     {{scf.for|ad.tape}}
// CHECK:         iterator_types = ["parallel", "reduction", "parallel"]} ins(%b, %{{.*}} : tensor<3x4xf32>, tensor<2x4xf32>) outs(%{{.*}} : tensor<2x3xf32>)
// CHECK-NOT:     {{scf.for|ad.tape}}
// CHECK:         iterator_types = ["reduction", "parallel", "parallel"]} ins(%a, %{{.*}} : tensor<2x3xf32>, tensor<2x4xf32>) outs(%{{.*}} : tensor<3x4xf32>)
// CHECK-NOT:     {{scf.for|ad.tape}}
// CHECK:         func.return

// -----

// On buffers it stays on buffers. The input is overwritten, so it is copied first.
func.func @in_place(%x: memref<4xf64>) {
  linalg.exp ins(%x : memref<4xf64>) outs(%x : memref<4xf64>)
  return
}
ad.witness @in_place wrt [0] of []
// CHECK-LABEL: func.func private @in_place_vjp
// CHECK-NOT:     {{scf.for|tensor}}
// CHECK:         "memref.copy"(%x, %[[OLD:[0-9]+]])
// CHECK:         linalg.generic {{.*}} ins(%x : memref<4xf64>) outs(%x : memref<4xf64>)
// CHECK:         linalg.generic {{.*}} ins(%[[OLD]], %{{.*}} : memref<4xf64>, memref<4xf64>)
// CHECK-NOT:     {{scf.for|tensor}}
// CHECK:         func.return

// -----

func.func @bits(%x: tensor<4xf64>, %e: tensor<4xi64>) -> tensor<4xf64> {
  %bits = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%x : tensor<4xf64>) outs(%e : tensor<4xi64>) {
  ^bb0(%a: f64, %old: i64):
    %b = arith.bitcast %a : f64 to i64
    linalg.yield %b : i64
  } -> tensor<4xi64>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%bits : tensor<4xi64>) outs(%x : tensor<4xf64>) {
  ^bb0(%b: i64, %old: f64):
    %a = arith.bitcast %b : i64 to f64
    linalg.yield %a : f64
  } -> tensor<4xf64>
  return %r : tensor<4xf64>
}
ad.witness @bits wrt [0] of [0]
// CHECK: linalg.mlir:{{[0-9]+}}:5: error: a differentiated value is reinterpreted as bits

// -----

func.func @lanes_as_bits(%x: vector<2xf32>) -> vector<1xf64> {
  %r = vector.bitcast %x : vector<2xf32> to vector<1xf64>
  return %r : vector<1xf64>
}
ad.witness @lanes_as_bits wrt [0] of [0]
// CHECK: error: 'vector.bitcast' has no derivative
