// RUN: xdsl-opt %s -p 'ad-vectorize{most_plain_loops=0}' | filecheck %s
// RUN: xdsl-opt %s -p 'ad-vectorize{most_plain_loops=0 fastmath=true}' | filecheck %s --check-prefix FAST

// Among too many, a single strict loop of unknown length is left to LLVM.
func.func @unknown(%a: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<?xf64>
    %y = arith.mulf %x, %x : f64
    memref.store %y, %a[%i] : memref<?xf64>
  }
  func.return
}
// CHECK-LABEL: @unknown
// CHECK-NOT:   vector.load
// FAST-LABEL:  @unknown
// FAST:        vector.load

func.func @known(%a: memref<1024xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1024 : index
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<1024xf64>
    %y = arith.mulf %x, %x : f64
    memref.store %y, %a[%i] : memref<1024xf64>
  }
  func.return
}
// CHECK-LABEL: @known
// CHECK:       vector.load
// FAST-LABEL:  @known
