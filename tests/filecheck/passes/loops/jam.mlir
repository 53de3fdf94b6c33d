// RUN: xdsl-opt %s -p ad-jam | filecheck %s

func.func @matrix_times_vector(
    %a: memref<?x?xf64> {llvm.noalias}, %x: memref<?xf64> {llvm.noalias},
    %y: memref<?xf64> {llvm.noalias}, %rows: index, %columns: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  scf.for %i = %c0 to %rows step %c1 {
    %dot = scf.for %j = %c0 to %columns step %c1 iter_args(%sum = %zero) -> (f64) {
      %xj = memref.load %x[%j] : memref<?xf64>
      %aij = memref.load %a[%i, %j] : memref<?x?xf64>
      %term = arith.mulf %aij, %xj : f64
      %next = arith.addf %sum, %term : f64
      scf.yield %next : f64
    }
    memref.store %dot, %y[%i] : memref<?xf64>
  }
  func.return
}

// Four rows share each load of `x`, and each has a sum of its own.
// CHECK:           scf.for %{{.*}} = %c0 to %[[JAMMED:[0-9]+]] step
// CHECK:             scf.for {{.*}} -> (f64, f64, f64, f64)
// CHECK-NEXT:          %xj = memref.load %x
// CHECK-COUNT-4:       memref.load %a
// CHECK-COUNT-4:       arith.mulf %{{.*}}, %xj
// CHECK-COUNT-4:     memref.store

// The original loop takes the rows that are left over.
// CHECK:           scf.for %i = %[[JAMMED]] to %rows
