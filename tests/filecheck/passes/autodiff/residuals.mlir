// RUN: xdsl-opt %s --split-input-file -p differentiation | filecheck %s

// A recurrence tapes one value an iteration: not the counter, the invariant or the load.
func.func @f(%x: f64, %m: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x) -> (f64) {
    %w = memref.load %m[%i] : memref<?xf64>
    %a = arith.mulf %p, %w : f64
    %b = arith.mulf %a, %x : f64
    scf.yield %b : f64
  }
  func.return %r : f64
}
func.func @main(%x: f64, %m: memref<?xf64>, %n: index) {
  %v, %g = ad.gradient @f(%x, %m, %n) wrt [0] : (f64, memref<?xf64>, index) -> (f64, f64)
  func.return
}
// CHECK-LABEL: func.func private @f_vjp
// CHECK:         ad.reserve
// CHECK-NOT:     ad.reserve
// CHECK:         scf.for
// CHECK:           ad.write
// CHECK-NOT:       ad.write
// CHECK:         scf.for
// CHECK:           ad.read
// CHECK:           memref.load %m
// CHECK:         ad.free_tape

// -----

// A sum is one loop, with no tape.
func.func @sum(%m: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> (f64) {
    %w = memref.load %m[%i] : memref<?xf64>
    %e = math.exp %w : f64
    %t = arith.addf %s, %e : f64
    scf.yield %t : f64
  }
  func.return %r : f64
}
ad.witness @sum wrt [0] of [0]
// CHECK-LABEL: func.func private @sum_vjp
// CHECK-NOT:     ad.tape
// CHECK:         scf.for
// CHECK:           math.exp
// CHECK:           memref.store
// CHECK:         } {ad.independent}
// CHECK-NOT:     scf.for
// CHECK:         func.return

// -----

// A load that is overwritten later is taped, and the store clears its shadow.
func.func @squares(%m: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %w = memref.load %m[%c0] : memref<?xf64>
    %s = arith.mulf %w, %w : f64
    memref.store %s, %m[%c0] : memref<?xf64>
  }
  %r = memref.load %m[%c0] : memref<?xf64>
  func.return %r : f64
}
ad.witness @squares wrt [0] of [0]
// CHECK-LABEL: func.func private @squares_vjp
// CHECK-SAME:    (%m: memref<?xf64>, %n: index, %[[SHADOW:[^:]*]]: memref<?xf64>
// CHECK:         ad.write
// CHECK:         scf.for
// CHECK-NOT:       memref.load %m
// CHECK:           %[[ZERO:.*]] = ad.zero
// CHECK-NEXT:      memref.store %[[ZERO]], %[[SHADOW]]

// -----

// Checkpoints: the forward sweep tapes a state per piece, and each piece is run again.
func.func @steps(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x) -> (f64) {
    %q = math.sin %p : f64
    scf.yield %q : f64
  } {ad.checkpoint}
  func.return %r : f64
}
ad.witness @steps wrt [0] of [0]
// CHECK-LABEL: func.func private @steps_vjp
// CHECK:         math.sqrt
// CHECK:         scf.for
// CHECK:           scf.for
// CHECK-NEXT:        math.sin
// CHECK-NEXT:        scf.yield
// CHECK:           ad.write
// CHECK:         scf.for
// CHECK:           ad.read
// CHECK:           memref.alloc
// CHECK:           math.cos
// CHECK:           memref.dealloc
