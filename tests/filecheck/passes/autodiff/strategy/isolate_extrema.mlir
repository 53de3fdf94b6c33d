// RUN: xdsl-opt %s -p ad-isolate-extrema | filecheck %s

func.func @largest(%x: memref<?xf64>, %n: index, %floor: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %max = scf.for %i = %c0 to %n step %c1 iter_args(%best = %floor) -> (f64) {
    %element = memref.load %x[%i] : memref<?xf64>
    %better = arith.maximumf %best, %element : f64
    scf.yield %better : f64
  }
  func.return %max : f64
}

// The maximum itself has no derivative. It is found block by block, with the range of blocks in
// which elements attain it.
// CHECK:      %[[BEST:.*]], %[[FIRST:.*]], %[[END:.*]] = scf.for
// CHECK:        scf.for
// CHECK:          ad.stop_gradient %element
// CHECK-NEXT:     arith.maximumf

// Those elements are summed and counted.
// CHECK:      %[[SUM:.*]] = scf.for %{{.*}} = %[[FIRST]] to %[[END]]
// CHECK:      %[[COUNT:.*]] = scf.for %{{.*}} = %[[FIRST]] to %[[END]]

// The result has the value of the maximum, and the slope of their mean.
// CHECK:      %[[SHARE:.*]] = arith.divf %{{.*}}, %[[COUNT]]
// CHECK-NEXT: %[[MEAN:.*]] = arith.mulf %[[SUM]], %[[SHARE]]
// CHECK-NEXT: %max = ad.with_slope %[[BEST]] of %[[MEAN]]
