// RUN: xdsl-opt %s -p ad-unswitch | filecheck %s

// Each side gets a loop, and the row is loaded once, before the loop that reads it.
// CHECK-LABEL: @border
// CHECK:       scf.if %is_border
// CHECK-NEXT:    scf.for
// CHECK-NOT:     rt.load
// CHECK:       else
// CHECK:         rt.load %rows
// CHECK:         scf.for
// CHECK-NOT:       scf.if
// CHECK:           rt.store
func.func @border(%rows: !rt.ref, %out: !rt.ref, %n: i64, %is_border: i1, %edge: f64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  scf.for %j = %c0 to %n step %c1 : i64 {
    %at = arith.muli %j, %c8 : i64
    %v = scf.if %is_border -> (f64) {
      scf.yield %edge : f64
    } else {
      %row = rt.load %rows[%c8] : !rt.ref
      %above = rt.load %row[%at] : f64
      scf.yield %above : f64
    }
    rt.store %v, %out[%at] : f64
  }
  func.return
}
