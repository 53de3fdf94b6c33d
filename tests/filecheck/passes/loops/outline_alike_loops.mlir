// RUN: xdsl-opt %s -p 'ad-outline-loops{most_loops=1}' | filecheck %s

// The first two loops share a function. The third stores another constant.
func.func @clear(%x: memref<?xf64>, %y: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %minus_zero = arith.constant -0.0 : f64
  scf.for %i = %c0 to %n step %c1 {
    memref.store %zero, %x[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    memref.store %zero, %y[%i] : memref<?xf64>
  }
  scf.for %i = %c0 to %n step %c1 {
    memref.store %minus_zero, %y[%i] : memref<?xf64>
  }
  return
}
// CHECK:      func.call @[[SHARED:[a-z_0-9]+]](%n, %x)
// CHECK-NEXT: func.call @[[SHARED]](%n, %y)
// CHECK-NOT:  func.call @[[SHARED]](
// CHECK:      func.func private @[[SHARED]](
// CHECK:      arith.constant -0.0
