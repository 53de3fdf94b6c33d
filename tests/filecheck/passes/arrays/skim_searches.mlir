// RUN: xdsl-opt %s -p ad-skim-searches | filecheck %s

// Each block is first compared with the best so far, and searched only if something beats that.
// CHECK-LABEL: @greatest
// CHECK:       scf.for {{.*}} iter_args(%[[BEST:.*]] = %start)
// CHECK:         scf.for {{.*}} -> (i64)
// CHECK:           arith.cmpf olt, %[[BEST]],
// CHECK:         scf.if
// CHECK-NEXT:      scf.for {{.*}} = %[[BEST]]) -> (f64)
// CHECK:         else
// CHECK-NEXT:      scf.yield %[[BEST]]
func.func @greatest(%x: !rt.ref, %n: i64, %start: f64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %found = scf.for %i = %c0 to %n step %c1 iter_args(%best = %start) -> (f64) : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %x[%at] : f64
    %wins = arith.cmpf olt, %best, %v : f64
    %next = arith.select %wins, %v, %best : f64
    scf.yield %next : f64
  }
  func.return %found : f64
}

// Every iteration changes the sum.
// CHECK-LABEL: @with_a_sum
// CHECK-NOT:   scf.if
func.func @with_a_sum(%x: !rt.ref, %n: i64, %start: f64) -> (f64, f64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %a, %b = scf.for %i = %c0 to %n step %c1 iter_args(%best = %start, %sum = %start) -> (f64, f64) : i64 {
    %at = arith.muli %i, %c8 : i64
    %v = rt.load %x[%at] : f64
    %wins = arith.cmpf olt, %best, %v : f64
    %next = arith.select %wins, %v, %best : f64
    %more = arith.addf %sum, %v : f64
    scf.yield %next, %more : f64, f64
  }
  func.return %a, %b : f64, f64
}
