// RUN: xdsl-opt %s -p ad-allow-speculation,ad-prefer-forward-mode | filecheck %s
// RUN: xdsl-opt %s -p ad-prefer-forward-mode | filecheck %s --check-prefix UNMARKED

// A recurrence on one number: reverse mode would tape every step.
func.func private @decay(%start: f64, %rate: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%x = %start) -> (f64) {
    %scaled = arith.mulf %x, %rate : f64
    %next = math.sin %scaled : f64
    scf.yield %next : f64
  }
  func.return %end : f64
}

func.func @main(%start: f64, %rate: f64, %n: index, %seed: f64) -> (f64, f64, f64) {
  %value, %by_start, %by_rate = ad.vjp @decay(%start, %rate, %n) wrt [0, 1] of [0]
    seeds(%seed : f64) : (f64, f64, index) -> (f64, f64, f64)
  func.return %value, %by_start, %by_rate : f64, f64, f64
}

// CHECK:       builtin.module attributes {ad.may_speculate, ad.speculative}

// The two directions are padded to the four lanes of a register. Each iteration seeds one of them.
// CHECK-LABEL: @main
// CHECK:       %[[VALUES:.*]] = memref.alloc() : memref<4xf64>
// CHECK-NEXT:  %[[SLOPES:.*]] = memref.alloc() : memref<4xf64>
// CHECK:       scf.for
// CHECK:         %[[START:.*]] = arith.select %{{.*}}, %seed
// CHECK:         %[[RATE:.*]] = arith.select %{{.*}}, %seed
// CHECK-NEXT:    ad.jvp @decay(%start, %rate, %n) {{.*}} tangents(%[[START]], %[[RATE]] : f64, f64)
// CHECK:       %value = memref.load %[[VALUES]]
// CHECK:       %by_start = memref.load %[[SLOPES]]
// CHECK:       %by_rate = memref.load %[[SLOPES]]

// Without leave to speculate, nothing changes.
// UNMARKED:    builtin.module {
// UNMARKED:    ad.vjp @decay
