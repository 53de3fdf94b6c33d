// RUN: xdsl-opt %s -p 'ad-lower-structured{contractions=true}' | filecheck %s

// The zeros are never written, and the function's own sums keep their order.
// CHECK-LABEL: @from_zero
// CHECK-NOT:   scf.for
// CHECK:       ad.contract {{.*}} batch 0 {overwrites, ordered} : memref<40x50xf32, strided<[50, 1]>>, memref<50x60xf32, strided<[60, 1]>>, memref<40x60xf32, strided<[60, 1]>>
func.func @from_zero(%a: tensor<40x50xf32>, %b: tensor<50x60xf32>) -> tensor<40x60xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<40x60xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<40x60xf32>) -> tensor<40x60xf32>
  %c = linalg.matmul ins(%a, %b : tensor<40x50xf32>, tensor<50x60xf32>) outs(%zeros : tensor<40x60xf32>) -> tensor<40x60xf32>
  func.return %c : tensor<40x60xf32>
}

// The adjoint of a convolution's input adds to windows that overlap.
// CHECK-LABEL: @windows
// CHECK:       ad.contract {{.*}} batch 0 {overlapping = array<i64: 0, 1>, tangent = "lhs"} : {{.*}} memref<30x3x32xf64, strided<[32, 32, 1]>>
func.func @windows(%seed: tensor<30x16xf64>, %weights: tensor<3x32x16xf64>, %sums: tensor<32x32xf64>) -> tensor<32x32xf64> {
  %adjoint = linalg.generic {
    indexing_maps = [affine_map<(w, f, p, c) -> (w, f)>, affine_map<(w, f, p, c) -> (p, c, f)>, affine_map<(w, f, p, c) -> (w + p, c)>],
    iterator_types = ["reduction", "reduction", "reduction", "parallel"]}
    ins(%seed, %weights : tensor<30x16xf64>, tensor<3x32x16xf64>) outs(%sums : tensor<32x32xf64>) {
  ^bb0(%tangent: f64, %weight: f64, %sum: f64):
    %product = ad.scale %tangent by %weight : f64
    %next = ad.add %sum, %product : f64
    linalg.yield %next : f64
  } -> tensor<32x32xf64>
  func.return %adjoint : tensor<32x32xf64>
}

// CHECK-LABEL: @any_size
// CHECK:       scf.if
// CHECK:         ad.contract
// CHECK-NEXT:  } else {
// CHECK-COUNT-3: scf.for
func.func @any_size(%a: tensor<?x?xf64>, %b: tensor<?x?xf64>, %c: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %sum = linalg.matmul ins(%a, %b : tensor<?x?xf64>, tensor<?x?xf64>) outs(%c : tensor<?x?xf64>) -> tensor<?x?xf64>
  func.return %sum : tensor<?x?xf64>
}

// CHECK-LABEL: @small
// CHECK-NOT:   ad.contract
func.func @small(%a: tensor<8x8xf64>, %c: tensor<8x8xf64>) -> tensor<8x8xf64> {
  %sum = linalg.matmul ins(%a, %a : tensor<8x8xf64>, tensor<8x8xf64>) outs(%c : tensor<8x8xf64>) -> tensor<8x8xf64>
  func.return %sum : tensor<8x8xf64>
}
