// RUN: xdsl-opt %s -p ad-split-fields | filecheck %s

// CHECK-LABEL: @pairs
// CHECK:       %[[FIRST:.*]] = rt.alloc
// CHECK:       %[[SECOND:.*]] = rt.alloc
// CHECK-NOT:   rt.alloc
// CHECK-DAG:   rt.store %a, %{{.*}} : f64
// CHECK-DAG:   rt.store %b, %{{.*}} : f32
// CHECK-DAG:   rt.release %[[FIRST]]
// CHECK-DAG:   rt.release %[[SECOND]]
func.func @pairs(%n: i64, %k: i64, %a: f64, %b: f32) -> (f64, f32) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %c16 = arith.constant 16 : i64
  %size = arith.muli %n, %c16 : i64
  %t = rt.alloc %size
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at = arith.muli %i, %c16 : i64
    %next = arith.addi %at, %c8 : i64
    rt.store %a, %t[%at] : f64
    rt.store %b, %t[%next] : f32
  }
  %at = arith.muli %k, %c16 : i64
  %next = arith.addi %at, %c8 : i64
  %x = rt.load %t[%at] : f64
  %y = rt.load %t[%next] : f32
  rt.release %t
  func.return %x, %y : f64, f32
}

// The caller expects the layout that it knows.
// CHECK-LABEL: @returned
// CHECK:       rt.alloc
// CHECK-NOT:   rt.alloc
func.func @returned(%n: i64, %a: f64) -> !rt.ref {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %c16 = arith.constant 16 : i64
  %size = arith.muli %n, %c16 : i64
  %t = rt.alloc %size
  scf.for %i = %c0 to %n step %c1 : i64 {
    %at = arith.muli %i, %c16 : i64
    %next = arith.addi %at, %c8 : i64
    rt.store %a, %t[%at] : f64
    rt.store %a, %t[%next] : f64
  }
  func.return %t : !rt.ref
}
