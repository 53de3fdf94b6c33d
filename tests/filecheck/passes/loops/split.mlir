// RUN: xdsl-opt %s -p 'ad-split{fastmath=true}' | filecheck %s
// RUN: xdsl-opt %s -p ad-split | filecheck %s --check-prefix STRICT

func.func @filter(%x: memref<?xf64>, %n: index, %start: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%state = %start) -> (f64) {
    %input = memref.load %x[%i] : memref<?xf64>
    %gain = math.exp %input : f64
    %scaled = arith.mulf %state, %gain : f64
    %next = arith.addf %scaled, %start : f64
    scf.yield %next : f64
  }
  func.return %end : f64
}

// The two parts take turns on strips of 64 iterations.
// CHECK:      %[[GAINS:.*]] = memref.alloc() : memref<64xf64>
// CHECK:      %end = scf.for

// The exponentials do not depend on each other, so this loop can be vectorized.
// CHECK:        scf.for
// CHECK:          %gain = math.exp %input
// CHECK-NEXT:     memref.store %gain, %[[GAINS]]

// The recurrence reads them back.
// CHECK:        scf.for {{.*}} iter_args
// CHECK:          %[[GAIN:.*]] = memref.load %[[GAINS]]
// CHECK-NEXT:     arith.mulf %{{.*}}, %[[GAIN]]
// CHECK:      memref.dealloc %[[GAINS]]

// A strict exponential is a call of the C library, which gains nothing from a loop of its own.
// STRICT-NOT: memref.alloc
