// RUN: xdsl-opt %s -p ad-zero-buffers | filecheck %s

func.func @f(%x: f64, %n: index, %fewer: index) -> (f64, tensor<4xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %filled = memref.alloc(%n) : memref<?xf64>
  %partly = memref.alloc(%n) : memref<?xf64>
  scf.for %i = %c0 to %n step %c1 {
    memref.store %x, %filled[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %fewer step %c1 {
    memref.store %x, %partly[%i] : memref<?xf64>
  }
  %unread = tensor.empty() : tensor<4xf64>
  %full = linalg.fill ins(%x : f64) outs(%unread : tensor<4xf64>) -> tensor<4xf64>
  %read = tensor.empty() : tensor<4xf64>
  %y = tensor.extract %read[%c0] : tensor<4xf64>
  return %y, %full : f64, tensor<4xf64>
}
// CHECK: %filled = memref.alloc(%n) : memref
// CHECK: %partly = {{.*}}ad.zeroed
// CHECK: %unread = tensor.empty() : tensor
// CHECK: %read = {{.*}}ad.zeroed
