// RUN: xdsl-opt %s -p ad-pack | filecheck %s

func.func @matrix_product(
    %a: memref<?x?xf64> {llvm.noalias}, %b: memref<?x?xf64> {llvm.noalias},
    %c: memref<?x?xf64> {llvm.noalias}, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %dot = scf.for %k = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
        %aik = memref.load %a[%i, %k] : memref<?x?xf64>
        %bkj = memref.load %b[%k, %j] : memref<?x?xf64>
        %term = arith.mulf %aik, %bkj : f64
        %next = arith.addf %sum, %term : f64
        scf.yield %next : f64
      }
      memref.store %dot, %c[%i, %j] : memref<?x?xf64>
    }
  }
  func.return
}

// With `i` in the lanes, `a[i, k]` is scattered, and is read again for each `j`. So each `i`
// copies its row first.
// CHECK:      scf.for %i =
// CHECK:        %[[ROW:.*]] = memref.alloc
// CHECK:        scf.for
// CHECK:          %[[CELL:.*]] = memref.load %a[%i,
// CHECK-NEXT:     memref.store %[[CELL]], %[[ROW]]

// `b[k, j]` is the same for every `i`, and stays where it is.
// CHECK:        scf.for %j =
// CHECK:          %aik = memref.load %[[ROW]]
// CHECK-NEXT:     %bkj = memref.load %b[%k, %j]
// CHECK:        memref.dealloc %[[ROW]]
