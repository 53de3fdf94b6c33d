// RUN: xdsl-opt %s -p 'ad-threads{threads=3}' | filecheck %s

// Each thread leaves its sum in a cell of its own, and the caller adds those in order.
// CHECK-LABEL: @sum_of_sines
// CHECK:       %[[SUMS:.*]] = memref.alloc
// CHECK:       ad.fork 3 times @ad.thread.0({{.*}}%x, %[[SUMS]])
// CHECK:       %total = scf.for
// CHECK-NEXT:    memref.load %[[SUMS]]
// CHECK-NEXT:    ad.add
func.func @sum_of_sines(%x: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (f64) {
    %angle = memref.load %x[%i] : memref<?xf64>
    %sine = math.sin %angle : f64
    %next = arith.addf %sum, %sine fastmath<reassoc> : f64
    scf.yield %next : f64
  }
  func.return %total : f64
}

// Each step needs the one before it.
// CHECK-LABEL: @recurrence
// CHECK-NOT:   ad.fork
// CHECK:       func.return
func.func @recurrence(%start: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%x = %start) -> (f64) {
    %next = math.sin %x : f64
    scf.yield %next : f64
  }
  func.return %end : f64
}

// A thread is given its number, and takes every third strip of the iterations.
// CHECK:       func.func private @ad.thread.0(%[[THREAD:[0-9]+]]: index
// CHECK:       %[[SUM:.*]] = scf.for
// CHECK:         scf.for
// CHECK:           math.sin
// CHECK:       memref.store %[[SUM]], %{{.*}}[%[[THREAD]]]
