// RUN: xdsl-opt %s -p ad-vectorize | filecheck %s
// RUN: xdsl-opt %s -p 'ad-vectorize{threads=2}' | xdsl-opt | filecheck %s --check-prefix THREADS

// Without fast math, a dot product is one chain of additions, and lanes gain nothing.
// CHECK-LABEL: @dot
// CHECK-NOT: vector
func.func @dot(%x: memref<?xf64> {llvm.noalias}, %y: memref<?xf64> {llvm.noalias}, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %a = memref.load %x[%i] : memref<?xf64>
    %b = memref.load %y[%i] : memref<?xf64>
    %p = arith.mulf %a, %b : f64
    %t = arith.addf %s, %p : f64
    scf.yield %t : f64
  }
  func.return %sum : f64
}

// The terms are computed in lanes, and added in their order.
// CHECK-LABEL: @horner
// CHECK: arith.mulf {{.*}} : vector<16xf64>
// CHECK: vector.reduction <add>, %{{[0-9]+}}, %{{[0-9]+}} : vector<16xf64> into f64

// THREADS-LABEL: @horner
// THREADS: ad.fork 2 times @ad.thread.0
// THREADS: scf.for
// THREADS: arith.addf
// THREADS: func.func private @ad.thread.0
// THREADS: vector.store
func.func @horner(%c: memref<?xf64> {llvm.noalias}, %t: memref<?xf64> {llvm.noalias}, %m: index, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %x = memref.load %t[%i] : memref<?xf64>
    %value = scf.for %j = %c0 to %m step %c1 iter_args(%p = %zero) -> (f64) {
      %k = memref.load %c[%j] : memref<?xf64>
      %q = arith.mulf %p, %x : f64
      %r = arith.addf %q, %k : f64
      scf.yield %r : f64
    }
    %u = arith.addf %s, %value : f64
    scf.yield %u : f64
  }
  func.return %sum : f64
}
